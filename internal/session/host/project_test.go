package host

import (
	"path/filepath"
	"testing"

	"chock/internal/protocol"
	_ "chock/internal/sandbox/reexec"
	"chock/internal/session"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/testhome"
)

// The test is a client that knows only the protocol, as the full screen and an editor are.
func TestAClientAppliesSyncsAndUndoes(t *testing.T) {
	h := testhome.New(t)
	var project protocol.Project = NewProject(ProjectConfig{
		Options: session.Options{Dirs: h.Dirs, Operator: h.Operator, Project: h.Project()},
		Warn:    func(string) {},
	})
	model, err := project.ChooseModel(t.Context(), protocol.ModelRequest{})
	h.Check(err)
	id := project.NewSessionID()
	updates := make(chan protocol.Update, 1000)
	conn, err := project.Open(t.Context(), protocol.OpenRequest{Session: id, Model: model},
		func(u protocol.Update) { updates <- u })
	h.Check(err)
	// send says yes to every question until the input has been handled.
	send := func(typed string) {
		t.Helper()
		input, err := protocol.ParseInput(typed)
		h.Check(err)
		h.Check(conn.Send(input))
		for update := range updates {
			switch u := update.(type) {
			case protocol.Question:
				conn.Answer(protocol.Reply{
					Question: u.ID,
					Answer:   protocol.Answer{Name: protocol.Yes.Name, By: "terminal"},
				})
			case protocol.InputFailed, protocol.Ended:
				t.Fatalf("%s: %+v", typed, u)
			case protocol.Idle:
				if waiting, busy := conn.Queued(); len(waiting) == 0 && !busy {
					return
				}
			}
		}
	}
	listWorkspace := "ls " + filepath.Join(h.Dirs.Workspaces(), id, "work") + " | xargs"

	h.Sh("echo mine >mine.txt; git add .; git commit -qm mine")
	send("/sync")
	h.Model.Play(fakemodel.Shell("echo b >b.txt"), fakemodel.Say("Done."), fakemodel.Shell("echo c >c.txt"),
		fakemodel.Say("Done."))
	send("write b")
	send("write c")
	h.Expect(listWorkspace, "a.txt b.txt c.txt mine.txt")
	send("/undo")
	h.Expect(listWorkspace, "a.txt b.txt mine.txt")
	send("/apply Add b")
	h.Expect("git log -1 --format=%s; ls | xargs", "Add b\na.txt b.txt mine.txt")

	h.Check(conn.Send(protocol.Input{Kind: protocol.QuitInput}))
	for update := range updates {
		if end, ok := update.(protocol.Ended); ok {
			if end.Reason != sessionlog.Finished {
				t.Errorf("the run ended with %+v", end)
			}
			return
		}
	}
}
