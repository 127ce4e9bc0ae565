package chock

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"chock/internal/base/exit"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session"
	"chock/internal/session/laptop"
	"chock/internal/sessionlog"
	"chock/internal/ui/attach"
	"chock/internal/ui/console"
	"chock/internal/workspace"
)

// This file has attach, approve and stop for a session that runs on another machine.

// optionsAtHome finds the settings and the checkout of such a session, from any folder.
func (a *app) optionsAtHome(ref sessionlog.Ref) (o session.Options, err error) {
	o.Dirs = a.Dirs
	if start, _ := ref.Started(); start.Parent != "" {
		return o, exit.Misusef("session %s is a subagent's; name its parent, %s", ref.ID, start.Parent)
	}
	root, err := laptop.RootOf(ref)
	if err != nil {
		return o, err
	}
	if o.Project, _, err = workspace.At(root); err != nil {
		return o, exit.Misusef("the project of session %s cannot be opened: %w", ref.ID, err)
	}
	o.Operator, err = config.LoadOperator(a.Dirs)
	return o, exit.Misused(err)
}

func (a remoteCommands) join(request laptop.Request) (*laptop.Joined, error) {
	o, err := a.optionsAtHome(request.Ref)
	if err != nil {
		return nil, err
	}
	client, err := a.dial(o, config.Host(request.Ref.Host()))
	if err != nil {
		return nil, err
	}
	return client.Join(a.Ctx, request), nil
}

// explain turns the end of a joined session into this command's own.
func (a remoteCommands) explain(ref sessionlog.Ref, err error) error {
	if left, ok := errors.AsType[laptop.LeftRunning](err); ok {
		return a.leftRunning(left)
	}
	if errors.Is(err, laptop.ErrNotRunning) {
		return exit.Misusef("%s: %w", ref.ID, err)
	}
	return err
}

func (a remoteCommands) followOn(ref sessionlog.Ref, showAll bool) error {
	joined, err := a.join(laptop.Request{Ref: ref, Attends: a.Console.Terminal(os.Stdin) != nil, Brief: !showAll})
	if err != nil {
		return err
	}
	followErr := attach.Follow(a.Ctx, attach.Options{Session: joined, Console: a.Console, ShowAll: showAll})
	if err := joined.Leave(); followErr == nil && err != nil && !errors.Is(err, laptop.ErrNotRunning) {
		return a.explain(ref, err)
	}
	if followErr != nil {
		return followErr
	}
	if err := a.reportEnd(ref); err != nil {
		return err
	}
	// The command that started the run never learned how it ended, so this one says.
	end, _ := sessionlog.Last[sessionlog.SessionEnd](ref)
	if state := ref.Summarize().State; state != string(end.Reason) {
		return fmt.Errorf("session %s has stopped without an end; to go on: chock run --session %[1]s", ref.ID)
	}
	return exitWith(session.Outcome{Code: end.ExitCode}, nil)
}

// approveOn does one thing about the open question. With no flag it shows the question.
func (a remoteCommands) approveOn(ref sessionlog.Ref, yes, no, diff bool) error {
	if !yes && !no && !diff && a.Console.Terminal(os.Stdin) != nil {
		return a.followOn(ref, false)
	}
	joined, err := a.join(laptop.Request{Ref: ref, Brief: true})
	if err != nil {
		return err
	}
	q, err := joined.Question(a.Ctx)
	switch {
	case err != nil:
	case diff:
		err = printDiff(q)
	case yes || no:
		err = a.settleAnswer(joined, q, yes)
	default:
		if q != nil {
			a.Console.Show(append(slices.Clip(q.Detail), q.Prompt))
		}
		err = errNoTerminal
	}
	if ended := joined.Leave(); ended != nil {
		return a.explain(ref, ended)
	}
	return err
}

// settleAnswer stays for what an answer sets off at this machine, and prints what is said of it.
func (a remoteCommands) settleAnswer(joined *laptop.Joined, q *protocol.Question, yes bool) error {
	reply, err := a.replyTo(q, yes)
	if err != nil {
		return err
	}
	notices, err := joined.Settle(a.Ctx, reply)
	for _, notice := range notices {
		a.Console.Notice(notice)
	}
	return err
}

func printDiff(q *protocol.Question) error {
	if q == nil || !q.HasDiff {
		return exit.Misusef("the session has no open question about a change")
	}
	var out io.Writer = os.Stdout // a patch for a program must stay exact
	if console.IsTerminal(os.Stdout) {
		out = &escaped{}
	}
	_, err := io.WriteString(out, q.Diff)
	return err
}

func (a remoteCommands) stopOn(ref sessionlog.Ref) error {
	joined, err := a.join(laptop.Request{Ref: ref, Brief: true, Stops: true})
	if err != nil {
		return err
	}
	a.Console.Activity("waiting for the session to stop")
	err = joined.Wait()
	if _, neverBegan := errors.AsType[exit.Signal](err); neverBegan && a.Ctx.Err() == nil {
		a.Console.Info("stopped before it had begun")
		return nil
	}
	if err == nil {
		a.Console.Info("stopped; to go on: chock run --session " + ref.ID)
	}
	return a.explain(ref, err)
}
