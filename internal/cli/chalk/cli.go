// Package chalk defines the commands of the chalk program.
//
// A command parses its flags, calls package ticket or fleet, and prints the result. This is the only package that
// connects those to a terminal.
package chalk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/chalk/ticket"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/ui/console"
	"chock/internal/workspace"
)

// app is what every command shares.
type app struct {
	ctx context.Context
	// out tells of the work, on stdout, and errOut says why a command failed, on stderr.
	out, errOut *console.Console
	dirs        config.Dirs
	json        bool
	// entered is set if the command line was understood.
	entered bool
	// detached is set if another process goes on with the ticket.
	detached bool
}

// usage is an error in the command line that only the command itself can see.
type usage struct{ error }

// Main runs a command line and returns the exit code.
func Main(args []string) int {
	if os.Getenv("GOGC") == "" { // the heap is a few megabytes, so by default it would be collected at every step
		debug.SetGCPercent(300)
	}
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	a := &app{
		ctx:    ctx,
		out:    console.New("chalk", os.Stdout, os.Stdout),
		errOut: console.New("chalk", os.Stdout, os.Stderr),
	}
	cli.WatchSignals(stop)
	root := a.root()
	cli.Offers{
		"TICKET": a.offer((*ticket.Repo).Names),
		"EPIC":   a.offer(func(r *ticket.Repo) []ticket.Name { return r.Epics().Names() }),
	}.Complete(root)
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	a.out.Activity("")
	a.errOut.Activity("")
	if code, ok := errors.AsType[exit.Code](err); ok || err == nil {
		return int(code)
	}
	if _, misused := errors.AsType[usage](err); misused || !a.entered {
		a.errOut.Fail(fmt.Sprintf("%v\nsee `%s --help`", err, cmd.CommandPath()))
		return ticket.ExitUsage
	}
	code := ticket.ExitCode(err)
	if code < 128 {
		a.errOut.Fail(err.Error())
	}
	return code
}

// Commands is the tree of commands, to write manuals from.
func Commands() *cobra.Command { return (&app{errOut: &console.Console{}}).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use: "chalk", Short: "Hand a ticket to a coding agent, and come back to a pull request",
		Long: "Chalk drives sandboxed Chock sessions through a ticket's checkpoints, runs the tests itself, " +
			"and opens the pull request.\n" +
			"When it is stuck it parks the work for you, and turns your fix into a lesson for later runs.",
		Example: "  chalk demo\n  chalk init\n  chalk new PROJ-12 \"Retry failed uploads\"\n  chalk run --detach",
		Args:    cli.SubcommandsOnly, Version: cli.Version(), SilenceErrors: true, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cli.OutputFlags(root, &a.errOut.Options)
	root.AddCommand(a.forTickets().initCommand(), a.forTickets().newCommand(), a.forTickets().checkCommand(),
		a.forTickets().runCommand(), a.statusCommand(), a.logsCommand(), a.forFleets().stopCommand(),
		a.forTickets().submitCommand(), a.forTickets().followCommand(),
		a.forTickets().officeHoursCommand(), a.lessonsCommand(), a.cleanupCommand(), a.doctorCommand(),
		a.demoCommand(), a.gateCommand(),
		a.dashboardCommand(), a.forFleets().fleetCommand(), a.forFleets().workerCommand(),
		a.forFleets().watchCommand(), cli.VersionCommand("chalk", a.does))
	return root
}

// does makes run a command's work.
func (a *app) does(run func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) (err error) {
		a.entered = true
		a.out.Options = a.errOut.Options
		if a.dirs, err = config.FindDirs(); err != nil {
			return ticket.NotReady{Err: err}
		}
		return run(args)
	}
}

// inRepo is does for a command that needs a repository.
func (a *app) inRepo(run func(*ticket.Repo, []string) error) func(*cobra.Command, []string) error {
	return a.does(func(args []string) error {
		repo, err := a.repo()
		if err != nil {
			return err
		}
		return run(repo, args)
	})
}

// repo first parks the work of any run that was killed.
func (a *app) repo() (*ticket.Repo, error) {
	dir, err := workspace.WorkingDir()
	if err != nil {
		return nil, ticket.NotReady{Err: err}
	}
	out := a.out
	if a.json { // stdout is for the JSON alone
		out = a.errOut
	}
	repo, err := ticket.OpenRepo(a.dirs, dir, out)
	if err == nil {
		if person := a.errOut.Terminal(os.Stdin); person != nil {
			repo.Approver = person
		}
		repo.Recover(a.ctx)
	}
	return repo, err
}

// offer is for a shell's completion, which parks no work and has no place to show an error.
func (a *app) offer(names func(*ticket.Repo) []ticket.Name) func() []cobra.Completion {
	return func() (found []cobra.Completion) {
		dirs, dirsErr := config.FindDirs()
		dir, err := workspace.WorkingDir()
		if dirsErr != nil || err != nil {
			return nil
		}
		if repo, err := ticket.OpenRepo(dirs, dir, a.errOut); err == nil {
			for _, name := range names(repo) {
				found = append(found, string(name))
			}
		}
		return found
	}
}

// listing gives a command --json.
func (a *app) listing(cmd *cobra.Command) *cobra.Command { return cli.JSONFlag(cmd, &a.json) }

// ticketFirst is a command line that starts with a ticket's name.
func ticketFirst(count cobra.PositionalArgs) cobra.PositionalArgs {
	return cobra.MatchAll(count, func(_ *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			_, err = ticket.ParseName(args[0])
		}
		return err
	})
}

// confirm asks the person. Done is what becomes of things after a yes.
func (a *app) confirm(question, done string) error {
	person := a.errOut.Terminal(os.Stdin)
	if person == nil {
		return unready(fmt.Errorf("nobody is at a terminal to ask, so nothing was %s; pass --yes", done))
	}
	answer, err := person.Choose(a.ctx,
		protocol.Question{Prompt: question, Choices: []protocol.Choice{protocol.No, protocol.Yes}})
	if err == nil && answer != protocol.Yes.Name {
		return unready(errors.New("nothing was " + done))
	}
	return err
}

// formatArgs checks text that a person typed.
func formatArgs(what, typed string, limit int) (string, error) {
	typed = strings.TrimSpace(text.Clean([]byte(typed)))
	switch {
	case typed == "":
		return "", usage{fmt.Errorf("%s is empty", what)}
	case len(typed) > limit:
		return "", usage{fmt.Errorf("%s is longer than the limit of %s", what, text.Size(int64(limit)))}
	case !utf8.ValidString(typed):
		return "", usage{fmt.Errorf("%s is not UTF-8 text", what)}
	}
	return typed, nil
}
