package e2e

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// terminal is a process on a pty. What it shows is in stdout.
type terminal struct {
	*process
	keyboard *os.File
	seen     int
	drained  chan struct{}
}

func (w *world) onTerminal(argv ...string) *terminal {
	w.Helper()
	ours, theirs, err := pty.Open()
	w.check(err)
	w.Cleanup(func() { _ = ours.Close() })
	defer theirs.Close()
	w.check(theirs.Chown(w.uid, -1))
	cmd := w.command(argv...)
	cmd.Stdin = theirs
	cmd.Stdout = theirs
	cmd.Stderr = theirs
	cmd.SysProcAttr.Setctty = true
	t := &terminal{process: w.start(cmd), keyboard: ours, drained: make(chan struct{})}
	go func() {
		_, _ = io.Copy(&t.stdout, ours)
		close(t.drained)
	}()
	return t
}

// answer waits for a prompt that has not been seen before, and types.
func (t *terminal) answer(prompt, keys string) *terminal {
	t.w.Helper()
	defer func() {
		if t.w.Failed() {
			t.w.Log(t.output())
		}
	}()
	t.w.await(prompt, func() bool { return strings.Contains(t.stdout.String()[t.seen:], prompt) })
	t.seen += strings.Index(t.stdout.String()[t.seen:], prompt) + len(prompt)
	must(t.keyboard.WriteString(keys))
	return t
}

func (t *terminal) end() *process {
	t.wait()
	<-t.drained
	return t.process
}

const applyPrompt = "Apply? [N/y/a/s]"

func TestAPersonLooksAndThenApproves(t *testing.T) {
	w := newWorld(t)
	w.model.Play(change(".github/workflows/ci.yml", "on push"))
	run := w.onTerminal(binary(), "run", "task").answer(applyPrompt, "")
	w.has(run.output(), "1 commit to merge into main", "Add on push", "1 file changed",
		"in CI: .github/workflows/ci.yml")

	id := w.newest().ID
	w.chock("workspace", "diff", id[:12]).want(0, "+on push")
	w.chock("workspace", "path", strings.ToLower(id)).want(0, w.work(""))
	w.onTerminal(binary(), "workspace", "shell", id).
		answer("$ ", "test -t 0 && pwd && cat .github/*/*; ls ~/.gitconfig; exit 7\n").
		end().want(7, w.project, "on push", "No such file")
	w.chock("workspace", "clear", "--yes").want(0, "in use")
	w.chock("run", "--continue").want(1, "running in another process")
	w.chock("sessions").want(0, "needs you")

	run.answer("", "maybe\n").answer(applyPrompt, "y\n").end().applied()
	same(w, "the file", w.read(".github/workflows/ci.yml"), "on push\n")
	same(w, "the answer", logged[sessionlog.ApprovalAnswer](w)[0],
		sessionlog.ApprovalAnswer{
			Action:  "workspace.apply",
			Allowed: true,
			Answer:  "yes",
			By:      "terminal",
			Who:     "tester",
		})
}

func TestAnythingButAYesRefuses(t *testing.T) {
	w := newWorld(t)
	for keys, code := range map[string]int{"n\n": 3, "\n": 3, "\x04": 3, "\x03": 130} {
		w.model.Play(change("a.txt", "four"))
		w.onTerminal(binary(), "run", "task").answer(applyPrompt, keys).end().want(code, "chock workspace apply")
	}
	same(w, "the project", w.sh("git log --format=%s; git for-each-ref refs/chock"), "first")
	w.onTerminal(binary(), "workspace", "apply").answer(applyPrompt, "y\n").end().want(0)
	w.has(w.read("a.txt"), "four")
}

func TestKeysTypedEarlyDoNotAnswer(t *testing.T) {
	w := newWorld(t)
	w.onTerminal("sh", "-c", "sleep 0.1; read early; echo got $early").answer("", "y\n").end().want(0, "got y")
	w.model.Play(fakemodel.Shell("touch started; until [ -e go ]; do sleep 0.01; done; rm started go"),
		change("a.txt", "four"))
	run := w.onTerminal(binary(), "run", "task").answer("session ", "y\ny\n").answer("y\r\ny", "")
	w.await("the call", func() bool { return w.exists(w.work("started")) })
	w.cue(w.work("go"))
	run.answer(applyPrompt, "n\n").end().want(3)
}

func TestAnswersForTheSessionAndSavedOnes(t *testing.T) {
	w := newWorld(t)
	w.commit("chock.zon", `.{ .policy = .{ .rules = .{ .{ .action = "exec.path.*", .decision = .ask } } } }`)
	w.model.Play(fakemodel.Run("echo", "1"), fakemodel.Run("echo", "2"), fakemodel.Run("true"), fakemodel.Run("false"))
	w.onTerminal(binary(), "run", "task").answer("Allow exec.path.echo?", "a\n").answer("Allow exec.path.true?", "s\n").
		answer("Allow exec.path.false?", "n\n").end().want(0, "saved in")
	w.has(strings.Join(w.results(), "|"),
		"0.\n1\n|Exit status 0.\n2\n|Exit status 0.\n(no output)|exec.path.false was refused: the person said no")

	w.model.Play(fakemodel.Run("echo", "3"))
	w.chock("run", "--continue", "more").want(0)
	w.has(w.results()[4], "exec.path.echo was refused") // a resume inherits no grant
	w.run(fakemodel.Run("echo", "4"), fakemodel.Run("true")).want(0)
	w.has(strings.Join(w.results(), "|"), "--policy-rule exec.path.echo=allow|Exit status 0")
	same(w, "the project's files", w.sh("git status --short"), "")
}

func TestAChangeOfPolicyNeedsAPerson(t *testing.T) {
	w := newWorld(t)
	w.run(change("chock.zon", ".{}")).want(3, "needs a person's yes")
	w.onTerminal(binary(), "workspace", "apply", approve).answer("Apply? [N/y]", "y\n").end().
		want(0, "changes chock.zon")
	same(w, "the file", w.read("chock.zon"), ".{}\n")
}

func TestAPipedTaskStillAsksAtTheTerminal(t *testing.T) {
	w := newWorld(t)
	w.commit("chock.zon", ".{ .apply = .{ .mode = .ask } }")
	w.model.Play(change("a.txt", "four"), change("a.txt", "five"))
	w.onTerminal("sh", "-c", "echo the piped task | chock").answer(applyPrompt, "y\n").
		answer("[L/m/r/s]", "s\n").end().want(0)
	same(w, "the commit", w.sh("git log --format=%s -2"), "the piped task\nby the user")
}

func TestWithNoFullScreenChockAsksForATask(t *testing.T) {
	w := newWorld(t)
	w.onTerminal(binary(), "run").answer("What should the agent do?", "the typed task\n").end().want(0, "\x1b[")
	same(w, "the task", w.lastRequest().Texts(fakemodel.User)[0], "the typed task")
	w.setenv("TERM=dumb")
	w.lacks(w.onTerminal(binary()).answer("What should the agent do?", "another\n").end().want(0, "Done.").output(),
		"\x1b[")
}

func TestOutsideTextStaysText(t *testing.T) {
	w := newWorld(t)
	const hostile = "\x1b]0;owned\x07\x1b[2J\r\u202e\u009b"
	w.setenv("NO_COLOR=1")
	step := fakemodel.Run("sh", "-c", `echo x >"$0"; git add -A; git commit -qm "$0"`, "name"+hostile+"\nApply? ok")
	step.Text = "words" + hostile
	w.model.Play(step, fakemodel.Use("tool"+hostile, "{}"))
	shown := w.onTerminal(binary(), "run", "--policy-rule=exec.*=ask", "task"+hostile).
		answer("Allow exec.path.sh?", "y\n").
		answer(applyPrompt, "n\n").end().want(3, `words\x1b]0;owned\x07\x1b[2J\x0d\u202e\u009b`).output()
	for _, args := range [][]string{{"sessions"}, {"sessions", "--json"}, {"workspace"}, {"workspace", "diff"}} {
		shown += w.onTerminal(append([]string{binary()}, args...)...).end().want(0).output()
	}
	w.lacks(strings.ReplaceAll(shown, "\r\x1b[K", ""), "\x1b", "\x07", "\u202e", "\u009b", "\nApply? ok")
}

func TestLoginTriesAKeyAndStoresIt(t *testing.T) {
	w := newWorld(t)
	w.operator("")
	w.setenv("ANTHROPIC_BASE_URL=" + w.model.URL)
	w.model.Play()
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if r.Header.Get("X-Api-Key") != apiKey {
			return fakemodel.Fail(401, "authentication_error", "invalid x-api-key")
		}
		return fakemodel.Say("OK")
	})
	w.pipe("wrong\n", "login").want(1, "not stored")
	w.chock("run", "task").want(1, "no model provider")
	w.lacks(w.onTerminal(binary(), "login").answer("API key", apiKey+"\n").end().want(0, "stored in").output(), apiKey)
	same(w, "the mode", w.sh("stat -c %a ~/.config/chock/keys/*"), "600")
	w.chock("run", "task").want(0, "OK")
	w.pipe("\ufeff"+apiKey+"\r\n", "login", "anthropic").want(0, "stored in")
}

func TestTheDemoNeedsNothing(t *testing.T) {
	eachUser(t, func(w *world) {
		w.dir = w.home
		w.env = w.env[:5]
		w.sh("rm -r .gitconfig .config")
		w.chock("demo").want(0, "script plays the model", "applied to main", "intact, and sealed")
		same(w, "the test", w.sh("cd tmp/chock-demo-*; sh test.sh"), "PASS")
		w.onTerminal(binary(), "demo").answer(applyPrompt, "y\n").end().want(0, "applied to main")
	})
}
