// Package chockcli is the commands of the chock program.
package chockcli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"chock/internal/config"
	"chock/internal/console"
	"chock/internal/session"
	"chock/internal/text"
)

// app is what every command shares.
type app struct {
	ctx     context.Context
	console *console.Console
	dirs    config.Dirs
	// json is a listing's --json.
	json bool
	// entered says that the command line was understood.
	entered bool
}

// exit ends the program with a code, its reason having been told already.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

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
	a := &app{ctx: ctx, console: console.New(os.Stdout, os.Stderr)}
	a.console.Broken = func(err error) { stop(outputFault(err)) }
	watchSignals(stop)
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	a.console.Doing("")
	if code, ok := errors.AsType[exit](err); ok || err == nil {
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

func outputFault(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return session.Signal(syscall.SIGPIPE)
	}
	return fmt.Errorf("the output cannot be written: %w", err)
}

// watchSignals makes the first signal an orderly stop, and the second an immediate one.
func watchSignals(stop context.CancelCauseFunc) {
	// Any closed pipe raises this one, so the write's own error is the better witness.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as nohup asks
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		stop(session.Signal((<-signals).(syscall.Signal)))
		first := time.Now()
		for again := range signals {
			// A closing terminal sends several, and timeout(1) sends its one twice.
			if again != syscall.SIGHUP && time.Since(first) > 200*time.Millisecond {
				os.Exit(session.Signal(again.(syscall.Signal)).Code())
			}
		}
	}()
}

func (a *app) root() *cobra.Command {
	root := a.runCommand()
	root.Use, root.Short = "chock", "Hand work to a coding agent, and walk away"
	root.Long = "Chock runs a coding agent in a kernel sandbox, on a throwaway copy of your project.\n" +
		"A tamper-evident log records it all. Only a commit that you approve comes back."
	root.Example = "  chock demo\n  chock run \"fix the failing test\"\n  chock -- fix the failing test\n  chock run --continue"
	root.Args, root.Version = commandFirst, version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().BoolVar(&a.console.Verbose, "verbose", false, "say more: paths, usage and notices")
	a.console.Color = "auto"
	root.PersistentFlags().Var(oneOf(&a.console.Color, "auto", "always", "never"), "color", "when to use colour")
	root.AddCommand(a.runCommand(), a.demoCommand(), a.loginCommand(), a.modelsCommand(), a.doctorCommand(),
		a.sessionsCommand(), a.usageCommand(), a.workspaceCommand(), a.cacheCommand(), a.initCommand(), a.trustCommand(), a.versionCommand())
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
	return fmt.Errorf("%w\nto give it as a task: chock -- %s", subcommandsOnly(cmd, args), text.Brief(text.ShellWords(args), 200))
}

func subcommandsOnly(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	word := text.Brief(args[0], 60)
	return fmt.Errorf("%q is not a command; the nearest is `%s %s`", word, cmd.CommandPath(), text.Nearest(word, names))
}

// choice is a flag with a closed set of values.
type choice[T ~string] struct {
	value *T
	names []string
}

func oneOf[T ~string](value *T, names ...string) choice[T] { return choice[T]{value, names} }

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return strings.Join(c.names, "|") }

func (c choice[T]) Set(s string) error {
	if !slices.Contains(c.names, s) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.names, ", "))
	}
	*c.value = T(s)
	return nil
}
