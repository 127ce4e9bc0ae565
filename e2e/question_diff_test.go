package e2e

import (
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/testutil/fakemodel"
)

// partlyCommitted leaves one file committed and another not.
var partlyCommitted = fakemodel.Shell("echo commit''ted >b.txt; " + commitAll + "; echo lo''ose >c.txt")

func TestAnOpenApplyQuestionShowsOnlyWhatAYesApplies(t *testing.T) {
	w := newWorld(t)
	w.model.Play(partlyCommitted, gated)
	run := w.onTerminal(binary(), "run", "--policy-rule=workspace.integrate=ask", "task")
	w.awaitGate()
	s := w.servePage()
	b := w.browse(s.link + "#" + w.newest().ID)
	b.taps("#changes").shows("+committed", "+loose") // with no question, it is all the work
	w.openGate()
	for _, prompt := range []string{"Apply?", "Move the branch too?"} {
		b.shows(prompt).taps("#changes").finds("#patch .gutter")
		for _, shown := range []string{
			b.value(`$("patch").innerText`),
			s.ask(s.session("/diff"), ""),
			w.chock("approve", "--diff").want(0).stdout.String(),
		} {
			w.has(shown, "+committed")
			w.lacks(shown, "+loose")
		}
		b.taps("button[name=yes]")
	}
	run.end()
	same(w, "what arrived", w.sh("ls"), "a.txt\nb.txt")
}

func TestAnEditorIsAskedAboutOnlyWhatAYesApplies(t *testing.T) {
	w := newWorld(t)
	w.model.Play(partlyCommitted)
	e := w.startEditor()
	e.declines = "Commit first?"
	e.prompt(string(resultOf[sdk.NewSessionResponse](w, e.newSession()).SessionId), "go")
	w.has(e.output(), "Apply?", "+committed")
	w.lacks(e.output(), "+loose")
	same(w, "what arrived", w.sh("ls"), "a.txt\nb.txt")
}

func TestTheFullScreenAsksAboutOnlyWhatAYesApplies(t *testing.T) {
	w := newWorld(t)
	w.model.Play(partlyCommitted)
	s := w.fullScreen().says("go", "Done.").keys("/apply\r").shows("Commit first?")
	s.keys("n").shows("Apply?", "+ committed")
	w.lacks(s.Text(), "+ loose")
}
