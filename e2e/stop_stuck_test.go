package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func TestStopWakesASuspendedSession(t *testing.T) {
	w := newWorld(t)
	w.model.Play(gated)
	run := w.launch("run", "task")
	w.awaitGate()
	w.check(syscall.Kill(-run.cmd.Process.Pid, syscall.SIGSTOP)) // the whole job, as Ctrl-Z does
	w.await("the suspension", func() bool {
		return strings.Contains(w.read(fmt.Sprintf("/proc/%d/stat", run.cmd.Process.Pid)), ") T ")
	})
	w.chock("stop").want(0)
	run.wait().want(143)
	same(w, "the reason", logged[sessionlog.SessionEnd](w)[0].Reason, sessionlog.Signalled)
}

func TestStopEndsASessionWhoseOutputNobodyReads(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Say(strings.Repeat("words ", 20_000)))
	unread, output, err := os.Pipe()
	w.check(err)
	defer unread.Close()
	defer output.Close()
	cmd := w.command(binary(), "run", "task")
	cmd.Stdout = output
	cmd.Stderr = output
	run := w.start(cmd)
	w.await("the pipe to fill", func() bool {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(output.Fd()), Events: unix.POLLOUT}}, 0)
		return ready == 0 && err == nil
	})
	w.chock("stop").want(0)
	run.wait()
	same(w, "ends in the log", len(logged[sessionlog.SessionEnd](w)), 1)
	w.chock("sessions", "verify").want(0)
}
