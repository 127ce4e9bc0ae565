package chock

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/policy"
	"chock/internal/session/daemon"
	"chock/internal/session/host"
	"chock/internal/session/laptop"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
)

func (a remoteCommands) daemonCommand() *cobra.Command {
	var child bool
	cmd := &cobra.Command{
		Use: "daemon", Short: "Keep detached sessions running, each in a process of its own", Args: cobra.NoArgs,
		Long: "Keep detached sessions running, each in a process of its own. " +
			"`chock detach` starts one if there is none.\nStopping it stops no session.",
		RunE: a.RunE(func([]string) error {
			if child {
				return exitWith(host.Adopt(a.Ctx, unattended{a.Console}))
			}
			return exit.Misused(daemon.Serve(a.Ctx, a.Dirs, a.Console.Info))
		}),
	}
	cmd.Flags().BoolVar(&child, daemon.ChildFlag, false, "")
	_ = cmd.Flags().MarkHidden(daemon.ChildFlag) // it exists
	return cmd
}

// unattended is the screen of a session with no terminal. Only what its log may lack reaches the daemon's.
type unattended struct{ *console.Console }

func (unattended) Text(string)                       {}
func (unattended) Activity(string)                   {}
func (unattended) Show([]string)                     {}
func (unattended) Event(sessionlog.Event)            {}
func (unattended) Subagent(string, sessionlog.Event) {}

// findLive returns the session that args name. With no arguments, it returns the project's newest running session, or
// its newest if none is running.
func (a remoteCommands) findLive(args []string) (sessionlog.Ref, error) {
	key, err := a.Scope(false)
	if err != nil {
		return sessionlog.Ref{}, err
	}
	if ref, ok := a.findUnarrived(key, strings.Join(args, "")); ok {
		return ref, nil
	}
	if len(args) > 0 {
		return a.Find(args)
	}
	refs, _ := a.Store().List(key) // find reports an error
	for _, ref := range slices.Backward(refs) {
		if start, _ := ref.Started(); start.Parent == "" && (ref.Running() || laptop.MayBeRunning(ref)) {
			return ref, nil
		}
	}
	return a.Find(nil)
}

// ownerCommand makes a command that sends a request to the process that runs a session.
func (a remoteCommands) ownerCommand(
	use, short, long string, ask func(sessionlog.Ref, *remote.Client) error,
) *cobra.Command {
	return &cobra.Command{
		Use:   use + " [ID]",
		Short: short,
		Long:  short + ".\n" + long,
		Args:  cobra.MaximumNArgs(1),
		RunE: a.RunE(func(args []string) error {
			ref, err := a.findLive(args)
			if err != nil {
				return err
			}
			if err = ask(ref, remote.NewClient(a.Dirs, ref)); errors.Is(err, remote.ErrNotRunning) {
				return exit.Misusef("%s: %w", ref.ID, err)
			}
			return err
		}),
	}
}

func (a remoteCommands) detachCommand() *cobra.Command {
	return a.ownerCommand("detach", "Move a running session to the daemon",
		"It moves between two turns, once its subagents have ended. Ctrl-C here leaves it where it is.",
		func(ref sessionlog.Ref, owner *remote.Client) error {
			if host := ref.Host(); host != "" {
				a.Console.Info("a session on " + host + " needs no daemon: close its terminal, and it goes on there")
				return nil
			}
			state, err := owner.State(a.Ctx)
			if err != nil {
				return err
			}
			if q := state.Question; q != nil && q.Action != policy.WorkspaceApply && !state.Detached {
				a.Console.Info("the session's turn cannot end until its question is answered; run: chock approve " +
					ref.ID)
			}
			a.Console.Activity("waiting for the turn to end")
			message, err := owner.Detach(a.Ctx)
			if err == nil {
				a.Console.Info(message)
			}
			return err
		})
}

func (a remoteCommands) stopCommand() *cobra.Command {
	return a.ownerCommand("stop", "Stop a running session, wherever it runs", "Its workspace is kept, as after Ctrl-C.",
		func(ref sessionlog.Ref, owner *remote.Client) error {
			if ref.Host() != "" {
				return a.stopOn(ref)
			}
			a.Console.Activity("waiting for the session to stop")
			if err := owner.Stop(a.Ctx); err != nil {
				return err
			}
			a.Console.Info("stopped; to go on: chock run --session " + ref.ID)
			return nil
		})
}
