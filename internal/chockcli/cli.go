// Package chockcli is the commands of the chock program.
package chockcli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/console"
	"chock/internal/session"
	"chock/internal/shelf"
	"chock/internal/text"
)

// app is what every command shares.
type app struct {
	ctx     context.Context
	console *console.Console
	dirs    config.Dirs
	// json is a listing's --json.
	json bool
	// bundles and signers are the files of --org-bundle and --allowed-signers.
	bundles, signers []string
	// entered says that the command line was understood.
	entered bool
}

func misuse(err error) error {
	if err == nil {
		return nil
	}
	return session.Misuse{Err: err}
}

func misusef(format string, args ...any) error { return misuse(fmt.Errorf(format, args...)) }

// Main runs a command line and returns the exit code.
func Main(args []string) int {
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	a := &app{ctx: ctx, console: console.New("chock", os.Stdout, os.Stderr)}
	a.console.Broken = func(err error) { stop(cli.OutputFault(err)) }
	cli.WatchSignals(stop)
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	a.console.Doing("")
	if code, ok := errors.AsType[cli.Exit](err); ok || err == nil {
		return int(code)
	}
	if signal, ok := errors.AsType[session.Signal](err); ok {
		return signal.Code()
	}
	if !a.entered {
		err = misusef("%w\nsee `%s --help`", err, cmd.CommandPath())
	}
	a.console.Fail(err.Error())
	if _, ok := errors.AsType[session.Misuse](err); ok {
		return 1
	}
	return 2
}

func (a *app) root() *cobra.Command {
	root := a.runCommand(true)
	root.Use, root.Short = "chock", "Hand work to a coding agent, and walk away"
	root.Long = "Chock runs a coding agent in a kernel sandbox, on a throwaway copy of your project.\n" +
		"A tamper-evident log records it all. Only a commit that you approve comes back.\n" +
		"With no command, it opens a conversation on the full screen."
	root.Example = "  chock\n  chock demo\n  chock run \"fix the failing test\"\n  chock -- fix the failing test\n  chock run --continue"
	root.Args, root.Version = commandFirst, cli.Version()
	root.SilenceErrors, root.SilenceUsage = true, true
	cli.OutputFlags(root, &a.console.Options)
	root.AddCommand(a.runCommand(false), a.demoCommand(), a.loginCommand(), a.modelsCommand(), a.doctorCommand(),
		a.sessionsCommand(), a.usageCommand(), a.workspaceCommand(), a.cacheCommand(), a.initCommand(), a.trustCommand(),
		a.shelfCommand(shelf.Commands), a.shelfCommand(shelf.Skills), a.memoryCommand(), a.planCommand(), a.policyCommand(), a.migrateCommand(), a.versionCommand(),
		a.daemonCommand(), a.detachCommand(), a.attachCommand(), a.approveCommand(), a.stopCommand(), a.serveCommand(), a.acpCommand())
	return root
}

// does makes run a command's work.
func (a *app) does(run func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) (err error) {
		a.entered = true
		if a.dirs, err = config.FindDirs(); err != nil {
			return misuse(err)
		}
		return run(args)
	}
}

// commandFirst refuses a first word that is no command, unless -- stands before it.
func commandFirst(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
		return nil
	}
	return fmt.Errorf("%w\nto give it as a task: chock -- %s", cli.SubcommandsOnly(cmd, args), text.Brief(text.ShellWords(args), 200))
}
