package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"chock/internal/testutil/fakemodel"
)

// timesTold counts a phrase in the conversation that the model last got.
func (w *world) timesTold(phrase string) int { return strings.Count(w.lastRequest().Told(), phrase) }

func TestAQueuedMessageOutlastsItsRun(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*world, *process){
		"stop": func(w *world, run *process) {
			w.chock("stop").want(0)
			run.wait().want(143, "1 queued message")
		},
		"kill": func(w *world, run *process) {
			w.check(run.cmd.Process.Signal(syscall.SIGKILL))
			run.wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.model.Play(gated)
			run := w.launch("run", "task")
			w.awaitGate()
			s := w.servePage()
			w.has(s.ask(s.session("/message"), `{"text":"use tabs"}`), "200")
			end(w, run)
			w.chock("sessions", "show").want(0, "use tabs")
			w.chock("run", "--continue", "and test it").want(0)
			w.inOrder(w.lastRequest().Told(), "task", "use tabs", "and test it")
			w.chock("run", "--continue", "once more").want(0)
			same(w, "times that it was delivered", w.timesTold("use tabs"), 1)
			w.chock("sessions", "verify").want(0)
		})
	}
}

// A session whose very first request is refused is removed, unless that would take a message along.
func TestAQueuedMessageOutlastsARefusedKey(t *testing.T) {
	w := newWorld(t)
	asked := make(chan struct{})
	release := make(chan struct{})
	w.model.Answer(func(*fakemodel.Request) fakemodel.Step {
		close(asked)
		<-release
		return fakemodel.Fail(401, "authentication_error", "bad key")
	})
	run := w.launch("run", "task")
	s := w.servePage()
	<-asked
	accepted := s.ask(s.session("/message"), `{"text":"use tabs"}`)
	close(release)
	w.has(accepted, "200")
	run.wait().want(2, "bad key")
	w.model.Play()
	w.chock("run", "--continue").want(0)
	same(w, "times that it was delivered", w.timesTold("use tabs"), 1)
}

func TestAQuitKeepsWhatIsQueuedButNotWhatWasTakenBack(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Step{Delay: time.Hour})
	s := w.fullScreen().keys("start\r")
	w.await("the request", func() bool { return len(w.model.Requests()) == 1 })
	s.keys("use tabs\r").shows("queued: use tabs").keys("a mistake\r").shows("queued: a mistake")
	s.keys(up+ctrlU+"/plan think first\r").shows("queued: /plan think first").keys(ctrlD).ends(0, "2 queued messages")

	w.model.Play(fakemodel.Say("Here is a plan."))
	w.fullScreen("--continue").shows("Accept the plan?").keys("n").shows(atRest).keys(ctrlD).ends(0)
	w.inOrder(w.lastRequest().Told(), "start", "use tabs", "plan mode on", "think first")
	w.chock("run", "--continue", "once more").want(0)
	same(w, "times that it was delivered", w.timesTold("use tabs"), 1)
	same(w, "times that the withdrawn one was", w.timesTold("a mistake"), 0)
}

func TestACommandFromThePageIsExpanded(t *testing.T) {
	w := newWorld(t)
	w.write(configDir+"commands/review.md", described("Review a file", "Look hard at $1."))
	w.model.Play(gated)
	run := w.launch("run", "task")
	w.awaitGate()
	s := w.servePage()
	w.has(s.ask(s.session("/message"), `{"text":"/unheard-of a.txt"}`), "409", "review")
	w.has(s.ask(s.session("/message"), `{"text":"/review a.txt"}`), "200")
	w.openGate()
	run.wait().want(0)
	same(w, "times that the command's text was sent", w.timesTold("Look hard at a.txt."), 1)
	w.lacks(w.lastRequest().Told(), "unheard-of")
}
