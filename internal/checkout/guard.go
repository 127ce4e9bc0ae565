package checkout

import (
	"context"
	"os"
	"os/exec"

	"chock/internal/base/git"
)

// guardFlag has this program run as a guard.
const guardFlag = "--chock-checkout-guard"

// guardScript waits for its input to close, which means that the process making the move has died. A shell does the
// waiting because it starts far sooner than this program, which is nearly never needed.
const guardScript = `read -r _; exec "$0" "$@"`

// A guard finishes the move, or rolls it back.
func init() {
	if len(os.Args) != 3 || os.Args[1] != guardFlag {
		return
	}
	c, err := Find(os.Args[2])
	if err == nil {
		err = c.Recover(context.Background())
	}
	if err != nil {
		os.Exit(1) // the next run tries again, and reports it
	}
	os.Exit(0)
}

// startGuard starts a process that recovers the move at once if this one is killed. If the guard cannot start, the
// next run recovers it.
func (wr writer) startGuard() (stop func()) {
	self, err := os.Executable()
	if err != nil {
		return func() {}
	}
	guard := exec.Command("/bin/sh", "-c", guardScript, self, guardFlag, wr.c.Dir)
	guard.SysProcAttr = git.Detached()
	if _, err := guard.StdinPipe(); err != nil {
		return func() {}
	}
	if err := guard.Start(); err != nil {
		return func() {}
	}
	return func() {
		_ = guard.Process.Kill()
		_ = guard.Wait()
	}
}
