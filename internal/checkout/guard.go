package checkout

import (
	"context"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// guardName is the name under which this program runs as a guard.
const guardName = "chock-checkout-guard"

// A guard waits for its input to end, which means that the mover has died, and then settles the move.
func init() {
	if len(os.Args) != 2 || os.Args[0] != guardName {
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	c, err := Find(os.Args[1])
	if err == nil {
		err = c.Recover(context.Background())
	}
	if err != nil {
		os.Exit(1) // the next run tries again, and reports it
	}
	os.Exit(0)
}

// startGuard has the move settled at once if this process is killed. If no guard can start, the next run settles it.
func (wr writer) startGuard() (stop func()) {
	self, err := os.Executable()
	if err != nil {
		return func() {}
	}
	guard := &exec.Cmd{Path: self, Args: []string{guardName, wr.c.Dir}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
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
