package e2e

import (
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func TestAttachSyncsAndApplies(t *testing.T) {
	w := newWorld(t)
	w.model.Play(gated, change("b.txt", "b"), fakemodel.Say("Done."))
	run := w.launch("run", "the task")
	w.awaitGate()
	joined := w.onTerminal(binary(), "attach").answer("the task", "a stray line\n").answer("only /apply", "/sync\n").
		answer("/sync is queued", "/apply\n")
	w.commit("mine.txt", "mine\n")
	joined.answer("/apply is queued", "")
	w.openGate()
	joined.answer("Apply?", "y\n").end().want(0)
	run.wait().applied()
	same(w, "syncs", len(logged[sessionlog.WorkspaceSync](w)), 1)
	same(w, "messages", len(logged[sessionlog.UserMessage](w)), 1)
	same(w, "the files", w.sh("ls | xargs"), "a.txt b.txt mine.txt")
}

func TestThePageUndoesAndAppliesInASessionThatHasEnded(t *testing.T) {
	w := newDaemonWorld(t)
	w.model.Play(change("b.txt", "b"), fakemodel.Say("Done."))
	w.chock("run", "add b").want(3)
	w.model.Play(change("c.txt", "c"), fakemodel.Say("Done."))
	w.chock("run", "--continue", "add c").want(3)
	requests := len(w.model.Requests())

	page := w.servePage()
	page.ask(page.session("/message"), `{"text":"/undo"}`)
	w.awaitEnd()
	same(w, "c.txt is in the workspace", w.exists(w.work("c.txt")), false)
	page.ask(page.session("/message"), `{"text":"/apply"}`)
	w.awaitApplyQuestion()
	w.chock("approve", "--yes").want(0)
	w.awaitEnd()
	same(w, "the files", w.sh("ls | xargs"), "a.txt b.txt")
	same(w, "the state", w.newest().Summarize().State, string(sessionlog.Finished))
	same(w, "requests", len(w.model.Requests()), requests)
}
