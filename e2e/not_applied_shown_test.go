package e2e

import (
	"encoding/json"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// inTheWay has the agent commit a file that the person is editing, so that the branch cannot move.
func (w *world) inTheWay(steps ...fakemodel.Step) {
	w.write("a.txt", "the person's edit\n")
	w.model.Play(append(steps, change("a.txt", "four"))...)
}

func TestWorkThatDidNotArriveIsNeverShownAsFinished(t *testing.T) {
	w := newWorld(t)
	w.inTheWay(gated)
	run := w.launch("run", approve, "--json", "task")
	w.awaitGate()
	attach := w.launch("attach")
	b := w.browse(w.servePage().link + "#" + w.newest().ID).shows("running")
	w.openGate()

	const reason = `"reason":"not_applied"`
	ref := "refs/chock/" + w.newest().ID
	w.has(run.wait().want(4).stdout.String(), reason, `"exit_code":4`)
	w.lacks(attach.wait().want(4, "not applied", ref).output(), "finished")
	w.has(w.chock("attach", "--json").want(4).stdout.String(), reason)
	w.lacks(w.chock("sessions").want(0, "not applied").output(), "finished")
	var listed []sessionlog.Summary
	w.check(json.Unmarshal([]byte(w.chock("sessions", "--json").want(0).stdout.String()), &listed))
	same(w, "the state", listed[0].State, string(sessionlog.NotApplied))
	w.has(listed[0].Detail, "a.txt")

	w.lacks(b.shows("not applied", ref, "a.txt").value("document.body.innerText"), "finished", "Applied to")
	w.lacks(b.taps("#back").shows("task", "not applied").value("document.body.innerText"), "finished")
}

func TestTheFullScreenSaysThatWorkDidNotArrive(t *testing.T) {
	w := newWorld(t)
	w.inTheWay()
	s := w.fullScreen(approve).says("go", "Done.").says("/apply", "refs/chock/")
	w.lacks(s.Text(), "applied to main")
	s.keys(ctrlD).ends(4, "refs/chock/")
	w.fullScreen("--resume").shows("not applied").keys("\r").shows("not applied", "refs/chock/")
}

func TestAnEditorHearsThatWorkDidNotArrive(t *testing.T) {
	w := newWorld(t)
	w.inTheWay()
	e := w.startEditor(approve)
	id := string(resultOf[sdk.NewSessionResponse](w, e.newSession()).SessionId)
	w.has(e.prompt(id, "go"), `"error"`, "refs/chock/"+id)
	w.lacks(e.output(), "applied to main", "end_turn")
	e.call("session/close", `{"sessionId":%q}`, id)
	same(w, "the state", w.newest().Summarize().State, string(sessionlog.NotApplied))

	e = w.startEditor()
	e.call("session/load", `{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, id, w.project)
	w.has(e.output(), "not applied", "refs/chock/"+id)

	w.sh("rm -rf .git")
	w.model.Play(fakemodel.Shell("echo b >b.txt"))
	id = string(resultOf[sdk.NewSessionResponse](w, e.newSession()).SessionId)
	e.prompt(id, "go")
	w.has(e.output(), "chock workspace adopt "+id)
}
