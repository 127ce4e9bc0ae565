package chock

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli/logs"
	"chock/internal/protocol"
	"chock/internal/session/host"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
	"chock/internal/ui/attach"
	"chock/internal/ui/console"
)

// remoteCommands are the commands that reach a running session.
type remoteCommands struct{ *app }

func (a *app) forRemote() remoteCommands { return remoteCommands{a} }

func (a remoteCommands) attachCommand() *cobra.Command {
	cmd := a.ownerCommand("attach", "Follow a session, and answer its questions",
		"At a terminal you can also type /check, /apply, /sync or /undo. Ctrl-C leaves the session running.",
		func(ref sessionlog.Ref, _ *remote.Client) error {
			if ref.Host() != "" {
				return a.followOn(ref, true)
			}
			return a.follow(ref, true)
		})
	cmd.Flags().BoolVar(&a.Console.JSON, "json", false, "print log events on stdout, one a line")
	return cmd
}

var errNoTerminal = exit.Misusef("there is no terminal to ask at; answer the open question with --yes or --no")

func (a remoteCommands) approveCommand() *cobra.Command {
	var yes, no, diff bool
	cmd := a.ownerCommand("approve", "Answer a running session's questions",
		"At a terminal it asks each as it comes, until the session ends.",
		func(ref sessionlog.Ref, owner *remote.Client) error {
			if ref.Host() != "" {
				return a.approveOn(ref, yes, no, diff)
			}
			state, err := owner.State(a.Ctx)
			switch {
			case err != nil:
				return err
			case diff:
				return a.printQuestionDiff(ref, state.Question)
			case yes || no:
				return a.answerOnce(owner, state.Question, yes)
			case a.Console.Terminal(os.Stdin) == nil:
				if q := state.Question; q != nil {
					a.Console.Show(append(slices.Clip(q.Detail), q.Prompt))
				}
				return errNoTerminal
			case state.Question == nil:
				a.Console.Info("the session has no question now; waiting for one")
			}
			return a.follow(ref, false)
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "say yes to the question that is open now")
	cmd.Flags().BoolVar(&no, "no", false, "say no to the question that is open now")
	cmd.Flags().BoolVar(&diff, "diff", false,
		"print exactly what a yes to the open question would change, and answer nothing")
	cmd.MarkFlagsMutuallyExclusive("yes", "no", "diff")
	return cmd
}

func (a remoteCommands) printQuestionDiff(ref sessionlog.Ref, q *protocol.Question) error {
	if q == nil || !q.HasDiff && !host.IsAboutApplying(q) {
		return exit.Misusef("the session has no open question about a change; "+
			"for all its work: chock workspace diff %s",
			ref.ID)
	}
	var out io.Writer = os.Stdout // a patch for a program must stay exact
	if console.IsTerminal(os.Stdout) {
		out = &escaped{}
	}
	return a.directory().JoinRef(ref).WriteDiff(a.Ctx, q, out)
}

func (a remoteCommands) answerOnce(owner *remote.Client, q *protocol.Question, yes bool) error {
	reply, err := a.replyTo(q, yes)
	if err != nil {
		return err
	}
	return owner.Answer(a.Ctx, reply)
}

// replyTo shows a question with the answer that a flag gives it.
func (a remoteCommands) replyTo(q *protocol.Question, yes bool) (none protocol.Reply, _ error) {
	switch {
	case q == nil:
		return none, exit.Misusef("the session has no open question")
	case yes && !q.Offers(protocol.Yes.Name):
		return none, exit.Misusef("%q takes more than a yes; run `chock approve` at a terminal",
			text.Truncate(q.Prompt, 200))
	}
	answer := protocol.Answer{By: "terminal", Who: protocol.UserName()}
	if yes {
		answer.Name = protocol.Yes.Name
	} else if q.Choices != nil {
		answer.Name = q.Choices[0].Name
	}
	a.Console.Show(append(slices.Clip(q.Detail), q.Prompt+" "+answer.Name))
	return protocol.Reply{Question: q.ID, Answer: answer}, nil
}

// follow prints a session until it ends, and returns the exit code for how it ended.
func (a remoteCommands) follow(ref sessionlog.Ref, showAll bool) error {
	options := attach.Options{Session: a.directory().JoinRef(ref), Console: a.Console, ShowAll: showAll}
	if err := attach.Follow(a.Ctx, options); err != nil {
		return err
	}
	return a.reportEnd(ref)
}

func (a remoteCommands) reportEnd(ref sessionlog.Ref) error {
	summary := ref.Summarize()
	a.Console.Info(fmt.Sprintf("session %s: %s, cost: %s", ref.ID, summary.StateText(), logs.CostOf(summary)))
	switch sessionlog.Reason(summary.State) { // an answer given here must not pass for an apply
	case sessionlog.NotApplied:
		return exit.Code(4)
	case sessionlog.CheckFailed:
		return exit.Code(13)
	}
	return nil
}

func (a *app) directory() *host.Directory { return &host.Directory{Dirs: a.Dirs, Load: a.optionsFor} }
