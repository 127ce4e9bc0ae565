// Package logs defines the commands of chock that read logs and proofs. They need no sandbox, so they build on every
// system.
package logs

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
)

// App is what every command of chock shares.
type App struct {
	Ctx     context.Context
	Console *console.Console
	Dirs    config.Dirs
	// JSON is a listing's --json.
	JSON bool
	// Project finds the root of the project that the person is in. Without it, every project is in scope.
	Project func() (string, error)
	// AddWait, if set, adds to a running session's summary what it waits for.
	AddWait func(sessionlog.Ref, *sessionlog.Summary)

	// entered is set if the command line was understood.
	entered bool
}

// Run runs a command line and returns the exit code. Root builds the commands.
func (a *App) Run(root func() *cobra.Command, args []string) int {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	a.Ctx = ctx
	a.Console = console.New("chock", os.Stdout, os.Stderr)
	a.Console.Broken = func(err error) { stop(cli.OutputFault(err)) }
	cli.WatchSignals(stop)
	cmd := root()
	cli.Offers{"ID": a.offerIDs, "--session": a.offerIDs}.Complete(cmd)
	cmd.SetArgs(args)
	cmd, err := cmd.ExecuteC()
	a.Console.Activity("")
	if code, ok := errors.AsType[exit.Code](err); ok || err == nil {
		return int(code)
	}
	if signal, ok := errors.AsType[exit.Signal](err); ok {
		return signal.Code()
	}
	if !a.entered {
		err = exit.Misusef("%w\nsee `%s --help`", err, cmd.CommandPath())
	}
	a.Console.Fail(err.Error())
	return exit.CodeOf(err)
}

// SetUpRoot makes a command the root of chock, with the commands that read logs. More go under `sessions`.
func (a *App) SetUpRoot(root *cobra.Command, more ...*cobra.Command) {
	root.Use = "chock"
	root.Short = "Hand work to a coding agent, and walk away"
	root.Version = cli.Version()
	root.SilenceErrors = true
	root.SilenceUsage = true
	cli.OutputFlags(root, &a.Console.Options)
	root.AddCommand(a.sessionsCommand(more), a.usageCommand(), a.planCommand(), a.proofCommand(), a.auditCommand(),
		cli.VersionCommand("chock", a.RunE))
}

// RunE makes run a command's work.
func (a *App) RunE(run func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) (err error) {
		a.entered = true
		if a.Dirs, err = config.FindDirs(); err != nil {
			return exit.Misused(err)
		}
		return run(args)
	}
}

// Listing gives a command --json.
func (a *App) Listing(cmd *cobra.Command) *cobra.Command { return cli.JSONFlag(cmd, &a.JSON) }
