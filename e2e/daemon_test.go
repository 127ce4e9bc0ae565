package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"chock/internal/testutil/fakemodel"
)

// gated is a command that runs until the test opens it.
var gated = fakemodel.Shell("touch /tmp/waiting; until [ -e /tmp/open ]; do sleep 0.01; done; " +
	"rm /tmp/waiting /tmp/open")

func (w *world) scratchFile(name string) string { return filepath.Join(w.work(""), "..", "tmp", name) }

func (w *world) awaitGate() {
	w.Helper()
	w.await("the gated command",
		func() bool { return len(w.model.Requests()) > 0 && w.exists(w.scratchFile("waiting")) })
}

func (w *world) openGate() { w.cue(w.scratchFile("open")) }

// daemons lists this world's own, by the log that they write. Children are among them.
func (w *world) daemons(args string) (pids []int) {
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		line, _ := os.ReadFile(dir + "/cmdline")
		if log, _ := os.Readlink(dir + "/fd/2"); log == w.state("daemon.log") &&
			string(line) == "chock\x00daemon\x00"+args {
			pids = append(pids, must(strconv.Atoi(filepath.Base(dir))))
		}
	}
	return pids
}

const child = "--child\x00"

func (w *world) kill(pids []int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func newDaemonWorld(t *testing.T) *world {
	w := newWorld(t)
	w.Cleanup(func() { w.kill(append(w.daemons(""), w.daemons(child)...)) })
	return w
}

// detachAtGate asks for a handover while a command runs, and lets that end once the daemon is ready.
func (w *world) detachAtGate(meanwhile func()) *process {
	w.Helper()
	w.awaitGate()
	detach := w.launch("detach")
	w.await("the daemon's child", func() bool {
		return len(w.daemons(child)) > 0 && strings.Contains(detach.output(), "waiting for the turn")
	})
	meanwhile()
	w.openGate()
	return detach.wait()
}

func (w *world) awaitApplyQuestion() {
	w.Helper()
	w.await("the question", func() bool {
		return len(w.model.Requests()) > 0 && strings.Contains(w.chock("approve").output(), "Apply?")
	})
}

func (w *world) awaitEnd() { w.await("the end", func() bool { return !w.newest().Running() }) }

func TestAHandoverCarriesAllOverAndOutlastsTheDaemon(t *testing.T) {
	w := newDaemonWorld(t)
	w.dollarARequest("100.0")
	w.setenv("WANTED=given")
	w.commit("chock.zon", `.{ .env = .{ "WANTED" } }`)
	mark := fmt.Sprint("950.", os.Getpid())
	w.play(cast{
		"root": {fakemodel.Use("update_plan", `{"steps":[{"id":"1","text":"Carry on","status":"pending"}]}`),
			restrict("exec.path.id", "deny"),
			fakemodel.Use("run_command", `{"argv":["sleep",%s],"background":true}`, mark),
			fakemodel.Shell("echo loose >b.txt"), aside("slow"), gated,
			fakemodel.Run("id"), fakemodel.Run("pwd"), fakemodel.Shell("echo $WANTED >>b.txt; " + commitAll), mergeAll},
		"slow": {{Delay: 2500 * time.Millisecond, Calls: change("c.txt", "c").Calls},
			fakemodel.Shell("git rm -q b.txt; git commit -q --amend --no-edit")},
	})
	run := w.onTerminal(binary(), "run", "--policy-rule=exec.path.pwd=deny", "root").answer("Allow env.WANTED?", "y\n")
	var unlocked atomic.Bool
	w.detachAtGate(func() {
		ref := w.newest()
		go func() {
			for t.Context().Err() == nil && !unlocked.Load() {
				unlocked.Store(!ref.Running())
				time.Sleep(100 * time.Microsecond)
			}
		}()
	}).want(0, "ends its background commands: sleep "+mark, "chock attach")
	run.end().want(8, "handed over to the daemon")
	same(w, "the background command lives", running(mark), false)
	w.chock("detach").want(2, "has this session already")
	w.chock("run", "--continue").want(1, "running in another process")

	w.kill(w.daemons(""))
	w.awaitApplyQuestion()
	same(w, "the lock was let go", unlocked.Load(), false)
	w.inOrder(w.heard("root"), "own promises", "exec.path.pwd was refused", "outcome finished")
	attach := w.launch("attach")
	w.await("the question", func() bool { return strings.Contains(attach.output(), "to answer: chock approve") })
	w.chock("approve", "--yes").want(0, "Apply? yes")
	attach.wait().want(0, "> root", "plan: 1. [pending] Carry on", "workspace.apply: yes, by terminal tester",
		"was applied to main", "finished")
	same(w, "the files", w.sh("cat b.txt c.txt"), "loose\ngiven\nc")
	w.chock("sessions", "verify").want(0)
	same(w, "the turns", w.tree().Total.Turns, len(w.model.Requests()))
	w.chock("approve", "--yes").want(1, "not running")
}

func TestAFailedHandoverLeavesTheSessionRunning(t *testing.T) {
	w := newDaemonWorld(t)
	w.model.Play(gated, gated, change("b.txt", "b"))
	run := w.launch("run", approve, "task")
	w.awaitGate()
	settings := w.read(operatorFile)
	w.write(operatorFile, ".{ .oops")
	w.chock("detach").want(2, "stays where it is", "config.zon")
	w.write(operatorFile, settings)

	// The child is lost only after it has said that it is ready.
	w.await("the first child to go", func() bool { return len(w.daemons(child)) == 0 })
	w.detachAtGate(func() { w.kill(w.daemons(child)) }).want(2, "stays where it is", "went away")
	w.await("the next turn", func() bool { return len(w.model.Requests()) == 2 })
	w.awaitGate()
	detach := w.launch("detach")
	w.await("the wait", func() bool { return strings.Contains(detach.output(), "waiting for the turn") })
	w.check(detach.cmd.Process.Signal(syscall.SIGINT))
	detach.wait().want(130)
	w.await("the child to go", func() bool { return len(w.daemons(child)) == 0 })
	w.openGate()
	run.wait().want(0, "so it goes on here", "applied to main")
	w.chock("sessions", "verify").want(0)
}

func TestTheLastQuestionMovesWithItsSession(t *testing.T) {
	w := newDaemonWorld(t)
	w.model.Play(change("b.txt", "b"))
	run := w.onTerminal(binary(), "run", "task").answer(applyPrompt, "")
	w.chock("detach").want(0)
	run.end().want(8)
	w.awaitApplyQuestion()
	w.chock("stop").want(0, "stopped")
	w.chock("workspace", "apply", approve).want(0, "applied")
	same(w, "requests", len(w.model.Requests()), 2)
}

func TestAnOverlayIsDetachedFromTheFullScreen(t *testing.T) {
	w := newDaemonWorld(t)
	w.sh("rm -rf .git")
	w.model.Play(fakemodel.Shell("echo before >b.txt"), gated, fakemodel.Shell("echo after >>b.txt"))
	s := w.fullScreen().keys("go\r")
	w.awaitGate()
	s.keys("/detach\r").shows("handing over")
	w.await("the daemon's child", func() bool { return len(w.daemons(child)) > 0 })
	time.Sleep(time.Second) // nothing shows when the child is ready
	w.openGate()
	s.ends(8, "chock attach")
	w.awaitEnd()
	w.chock("workspace", "diff").want(0, "+before\n+after")
}

func TestTwoTerminalsGetOneDecision(t *testing.T) {
	w := newDaemonWorld(t)
	w.model.Play(fakemodel.Run("git", "fetch"), fakemodel.Use("ask_user", `{"question":"Which colour?"}`),
		change("b.txt", "b"))
	owner := w.onTerminal(binary(), "run", "task").answer("Allow git.fetch?", "")
	other := w.onTerminal(binary(), "approve").answer("Allow git.fetch?", "n\n").answer("Your answer:", "blue\n").
		answer(applyPrompt, "")
	owner.answer("answered elsewhere, in a terminal: no", "").answer(applyPrompt, "y\n").end().want(0)
	other.end().want(0, "workspace.apply: yes, by terminal", "was applied to main")
	w.inOrder(strings.Join(w.results(), ""), "the person said no", "blue")

	// A run with no terminal asks only while a client is there.
	w.model.Play(gated, fakemodel.Run("git", "fetch"), fakemodel.Run("git", "pull"))
	run := w.launch("run", "task")
	w.awaitGate()
	client := w.onTerminal(binary(), "attach").answer("run_command", "")
	w.openGate()
	client.answer("Allow git.fetch?", "y\n").answer("Allow git.pull?", "\x03").end().want(130)
	run.wait().want(0)
	w.inOrder(strings.Join(w.results()[1:], ""), "Exit status", "git.pull was refused: it needs a yes and nobody")
}

func TestAPeerWithAnotherUIDIsRefused(t *testing.T) {
	w := newDaemonWorld(t)
	w.need("curl")
	if w.uid == os.Geteuid() {
		skip(t, "the tests were not started by root")
	}
	daemon := w.launch("daemon")
	w.model.Play(gated)
	w.launch("run", "task")
	w.awaitGate()
	w.await("the daemon", func() bool { return strings.Contains(daemon.output(), "listens on") })
	w.chock("daemon").want(1, "running already")
	// No file mode keeps root out, so only the check of the peer does.
	state := "cd " + w.state("sockets") + "; curl -sf -XPOST --unix-socket " + w.newest().ID +
		".sock http://session/state"
	w.has(w.sh(state), `"running":true`)
	out, err := exec.Command("sh", "-c", state).Output()
	same(w, "root is refused", err != nil && len(out) == 0, true)
	conn := must(net.Dial("unix", w.state("sockets/daemon.sock")))
	defer conn.Close()
	w.await("the refusal", func() bool { return strings.Contains(daemon.output(), "refused a peer with uid 0") })
}
