package chock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/cli/logs"
	"chock/internal/policy/approval"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
)

func (a *app) attachCommand() *cobra.Command {
	cmd := a.ownerCommand("attach", "Follow a session, and answer its questions", "Ctrl-C leaves it running.", func(ref sessionlog.Ref, owner *remote.Client) error {
		return (&follower{app: a, owner: owner, shows: true}).follow(ref)
	})
	cmd.Flags().BoolVar(&a.Console.JSON, "json", false, "print log events on stdout, one a line")
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	var yes, no, diff bool
	cmd := a.ownerCommand("approve", "Answer a running session's questions", "At a terminal it asks each as it comes, until the session ends.",
		func(ref sessionlog.Ref, owner *remote.Client) error {
			state, err := owner.State(a.Ctx)
			switch {
			case err != nil:
				return err
			case diff:
				return a.printQuestionDiff(ref, owner, state.Question)
			case yes || no:
				return a.answerOnce(owner, state.Question, yes)
			case a.Console.Terminal(os.Stdin) == nil:
				if q := state.Question; q != nil {
					a.Console.Show(append(slices.Clip(q.Detail), q.Prompt))
				}
				return exit.Misusef("there is no terminal to ask at; answer the open question with --yes or --no")
			case state.Question == nil:
				a.Console.Info("it has no question now; waiting for one")
			}
			return (&follower{app: a, owner: owner}).follow(ref)
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "say yes to the question that is open now")
	cmd.Flags().BoolVar(&no, "no", false, "say no to it")
	cmd.Flags().BoolVar(&diff, "diff", false, "print exactly what a yes to it would change, and answer nothing")
	cmd.MarkFlagsMutuallyExclusive("yes", "no", "diff")
	return cmd
}

func (a *app) printQuestionDiff(ref sessionlog.Ref, owner *remote.Client, q *remote.Question) error {
	if q == nil || !q.HasDiff && !q.Applies() {
		return exit.Misusef("the session has no open question about a change; for all its work: chock workspace diff %s",
			ref.ID)
	}
	o, err := a.optionsFor(ref)
	if err != nil {
		return err
	}
	var out io.Writer = os.Stdout // a patch for a program must stay exact
	if console.IsTerminal(os.Stdout) {
		out = &escaped{}
	}
	return owner.WriteDiff(a.Ctx, q, o, out)
}

func (a *app) answerOnce(owner *remote.Client, q *remote.Question, yes bool) error {
	switch {
	case q == nil:
		return exit.Misusef("the session has no open question")
	case yes && !slices.ContainsFunc(q.Choices, func(c approval.Choice) bool { return c.Name == approval.Yes.Name }):
		return exit.Misusef("%q takes more than a yes; run `chock approve` at a terminal", text.Brief(q.Prompt, 200))
	}
	answer := approval.Answer{By: "terminal", Who: console.UserName()}
	if yes {
		answer.Name = approval.Yes.Name
	} else if q.Choices != nil {
		answer.Name = q.Choices[0].Name
	}
	a.Console.Show(append(slices.Clip(q.Detail), q.Prompt+" "+answer.Name))
	return owner.Answer(a.Ctx, remote.Reply{Question: q.ID, Answer: answer})
}

// follower is a terminal that has joined a session.
type follower struct {
	*app
	owner *remote.Client
	// shows says that it prints all that happens, and not only how questions and the run end.
	shows, caughtUp bool
	person          *console.Terminal

	doing, question string
	// withdraw ends the prompt that is open, and waits for that.
	withdraw func()
}

var errOver = errors.New("the session is over")

func (f *follower) follow(ref sessionlog.Ref) error {
	ctx, stop := context.WithCancel(f.Ctx)
	defer stop()
	f.person = f.Console.Terminal(os.Stdin)
	f.withdraw = func() {}
	err := remote.Follow(ctx, f.Dirs, ref, f.person != nil).Read(ctx, -1, remote.Reader{Line: f.line, State: f.state})
	f.withdraw()
	if !errors.Is(err, errOver) {
		return err
	}
	summary := ref.Summarize()
	f.Console.Info(fmt.Sprintf("session %s: %s, cost: %s", ref.ID, summary.State, logs.CostOf(summary)))
	if summary.State == string(sessionlog.NotApplied) { // a yes given here must not pass for an apply
		return exit.Code(4)
	}
	return nil
}

func (f *follower) line(id int64, line []byte) error {
	e, err := sessionlog.Decode(line)
	if err != nil {
		return fmt.Errorf("event %d of the log is damaged: %w", id, err)
	}
	switch b := e.Body.(type) {
	case sessionlog.ApprovalAnswer:
		if b.By == "terminal" || b.By == "browser" || b.By == "editor" {
			f.withdraw()
			f.narrate(b)
		}
	case sessionlog.WorkspaceApply, sessionlog.SessionEnd:
		f.narrate(b)
	case sessionlog.UserMessage:
		if f.shows {
			f.Console.Alert("> " + text.Cut(b.Text, 2000))
		}
	case sessionlog.AssistantMessage:
		if f.shows {
			f.Console.Text(chat.Text(b.Parts))
		}
	}
	if f.shows {
		f.Console.Event(e)
	}
	return nil
}

func (f *follower) narrate(body sessionlog.Body) {
	if heading, more := logs.Narrate(body); f.shows || f.caughtUp {
		f.Console.Info(strings.TrimSpace(text.Line(heading) + "\n" + more))
	}
}

func (f *follower) state(s remote.State) error {
	f.caughtUp = true
	if !s.Running {
		return errOver
	}
	q := cmp.Or(s.Question, &remote.Question{})
	if q.ID != f.question {
		f.withdraw()
		f.question = q.ID
		if s.Question != nil {
			f.ask(*q)
		}
	}
	doing := ""
	if f.shows && s.Question == nil {
		doing = s.Doing
	}
	if doing != f.doing {
		f.doing = doing
		f.Console.Activity(doing)
	}
	return nil
}

func (f *follower) ask(q remote.Question) {
	if f.person == nil {
		f.Console.Show(append(slices.Clip(q.Detail), q.Prompt, "to answer: chock approve"))
		return
	}
	ctx, cancel := context.WithCancel(f.Ctx)
	var asker sync.WaitGroup
	f.doing = ""
	f.withdraw = func() { cancel(); asker.Wait() }
	f.Console.Activity("")
	asker.Go(func() {
		answer, err := f.person.Ask(ctx, approval.Question{Detail: q.Detail, Prompt: q.Prompt}, q.Choices)
		if err != nil {
			return
		}
		if err := f.owner.Answer(f.Ctx, remote.Reply{Question: q.ID, Answer: answer}); err != nil && !errors.Is(err, io.EOF) {
			f.Console.Warn(err.Error())
		}
	})
}
