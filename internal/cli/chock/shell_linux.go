package chock

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/term"

	"chock/internal/base/exit"
	"chock/internal/sandbox"
	"chock/internal/session/history"
	"chock/internal/ui/console"
)

// startShell falls back on sh where the person's own shell is not in the sandbox.
const startShell = `if [ -x "$SHELL" ]; then exec "$SHELL"; fi; exec sh`

// workspaceCommands are the commands under `chock workspace`.
type workspaceCommands struct{ *app }

func (a *app) forWorkspaces() workspaceCommands { return workspaceCommands{a} }

func (a workspaceCommands) shell(args []string) error {
	visit, err := a.visit(args)
	if err != nil {
		return err
	}
	defer visit.Close()
	a.Console.Activity("loading the dev shell")
	if err := visit.EnterShell(a.Ctx, a.Console.Warn); err != nil {
		return err
	}
	a.Console.Activity("")
	cmd := sandbox.Command{
		Argv:   []string{"sh", "-c", startShell},
		Stdin:  os.Stdin,
		Stdout: os.Stdout,
		Stderr: os.Stderr,
	}
	var status sandbox.Status
	if console.IsTerminal(os.Stdin) && console.IsTerminal(os.Stdout) {
		a.Console.Info("This shell is in the sandbox, on the agent's copy. Leave it with exit.")
		status, err = a.runOnTerminal(visit, cmd.Argv)
	} else {
		status, err = visit.Run(a.Ctx, cmd)
	}
	switch {
	case err != nil:
		return err
	case status.NotStarted != "":
		return errors.New(status.NotStarted)
	case status.Signal != 0:
		return exit.Signal(status.Signal)
	}
	return exit.Code(status.Code)
}

// runOnTerminal relays a pty of its own, so that nothing in the sandbox holds the person's terminal.
func (a workspaceCommands) runOnTerminal(visit *history.Visit, argv []string) (sandbox.Status, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return sandbox.Status{}, err
	}
	defer ours.Close()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	_ = pty.InheritSize(os.Stdin, ours) // a terminal need not have a size
	go func() {
		for range resized {
			_ = pty.InheritSize(os.Stdin, ours)
		}
	}()
	modes, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return sandbox.Status{}, errors.Join(err, theirs.Close())
	}
	shown := make(chan struct{})
	go func() { _, _ = io.Copy(ours, os.Stdin) }()
	go func() {
		_, _ = io.Copy(os.Stdout, ours) // it ends with an error when the other side closes
		close(shown)
	}()
	status, err := visit.Run(a.Ctx, sandbox.Command{
		Argv:     argv,
		Terminal: theirs,
		Env:      []string{"TERM=" + cmp.Or(os.Getenv("TERM"), "dumb"), "EDITOR=vi", "VISUAL=vi", "GIT_EDITOR=vi"},
	})
	err = errors.Join(err, theirs.Close())
	<-shown
	return status, errors.Join(err, term.Restore(int(os.Stdin.Fd()), modes))
}
