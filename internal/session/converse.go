package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"chock/internal/agent"
	"chock/internal/agent/prompt"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
)

// Companion is the screen of a person who stays.
type Companion interface {
	// Patch gets a diff that the person asked for.
	Patch(string)
	// Idle hears that a wish has been dealt with, and how many tokens the context now holds.
	Idle(tokens int)
	// Stopped hears why a wish was not granted in full.
	Stopped(Outcome)
	// Return gives back the words of a message that was not sent.
	Return(string)
}

// conversation is a run that takes many messages.
type conversation struct {
	*Session
	// loop lasts while the model does, as it learns the size of its window.
	loop *agent.Agent
	// offer says that a message of the turn in hand asked for new commits to be put to the person.
	offer bool
}

func (s *Session) converse(ctx context.Context) error {
	if err := s.setUp(ctx); err != nil {
		return err
	}
	c := &conversation{Session: s}
	c.newLoop()
	return c.serve(ctx)
}

func (c *conversation) newLoop() {
	c.loop = c.agent()
	c.loop.Unfinished = func(context.Context) (*sessionlog.Notice, error) { return nil, nil } // /apply offers to commit
	c.loop.News = func(ctx context.Context) ([]sessionlog.Notice, error) {
		for wish, ok := c.Inbox.take(nil); ok; wish, ok = c.Inbox.take(nil) {
			if _, err := c.grant(ctx, wish); err != nil {
				c.report(err)
			}
		}
		if err := c.leaveIfAsked(ctx); err != nil {
			return nil, err
		}
		return c.takeNews(ctx)
	}
}

// serve grants wishes until the person quits. A fault is shown, and costs that wish only.
func (c *conversation) serve(ctx context.Context) error {
	for ctx.Err() == nil {
		turn, interrupt := context.WithCancelCause(ctx)
		wish, ok := c.Inbox.take(interrupt)
		if !ok {
			interrupt(nil)
			if err := c.leaveIfAsked(ctx); err != nil {
				return err
			}
			c.Screen.Doing("")
			c.Companion.Idle(c.state.Tokens())
			c.gate.Yield(func() { // a background command may have a question
				select {
				case <-c.Inbox.arrived:
				case <-ctx.Done():
				}
			})
			continue
		}
		if wish.Want == Quit {
			defer interrupt(nil)
			return c.applyNow(ctx, "", true)
		}
		c.offer = false
		answer, err := c.grant(turn, wish)
		if answer && err == nil {
			err = c.answer(turn)
		}
		if errors.Is(err, errHandedOver) {
			interrupt(nil)
			return err
		} else if err == nil && answer && c.offer {
			err = c.offerOrSayWhy(turn)
		}
		if ctx.Err() == nil {
			c.report(cmp.Or(c.tidy(turn, err), err))
		}
		interrupt(nil)
		c.Inbox.hold(nil)
	}
	return context.Cause(ctx)
}

func (c *conversation) report(err error) {
	if _, refused := errors.AsType[*approval.Refusal](err); refused || errors.Is(err, errInterrupted) {
		c.Screen.Say(err.Error())
	} else if err != nil {
		c.Companion.Stopped(outcomeOf(err))
	}
}

// answer lets the agent work. In plan mode, its reply is then put to the person.
func (c *conversation) answer(ctx context.Context) error {
	err := c.loop.Run(ctx)
	if waiting, _ := c.Inbox.Queued(); err != nil || !c.gate.Planning() || len(waiting) > 0 {
		return err
	}
	choices := []approval.Choice{{Key: "n", Name: "no", Meaning: "keep planning"}, {Key: "y", Name: "yes", Meaning: "accept it, and start"}}
	if choice, err := c.gate.Choose(ctx, approval.Question{Action: "plan.accept", Prompt: "Accept the plan?"}, choices); err != nil || choice == choices[0].Name {
		return err
	}
	if err := c.log.Append(sessionlog.PlanMode{}, prompt.Notice("plan_mode", "The person accepted your plan, and plan mode is over. Carry it out.")); err != nil {
		return err
	}
	return c.answer(ctx)
}

// tidy leaves the log and the workspace whole after a wish that ended for the given cause.
func (c *conversation) tidy(ctx context.Context, cause error) error {
	err := cmp.Or(c.stopSubagents(ctx), c.trees.settle())
	open := c.state.Interrupted()
	err = cmp.Or(err, c.log.Append(open...))
	if len(open) > 0 {
		err = cmp.Or(err, c.trees.note("an interrupt"))
	}
	if errors.Is(cause, errInterrupted) && c.state.Midway() {
		err = cmp.Or(err, c.log.Append(prompt.Notice("interrupted", "The person interrupted you here.")))
	}
	return err
}

// grant deals with a wish, and reports whether the agent now has something to answer.
func (c *conversation) grant(ctx context.Context, w Wish) (answer bool, _ error) {
	c.offer = c.offer || w.Offer
	switch w.Want {
	case Say:
		return true, c.say(w)
	case Plan:
		if err := c.plan(w.Text != "" || !c.gate.Planning()); err != nil || w.Text == "" {
			return false, err
		}
		return true, c.say(w)
	case Run:
		return false, c.command(ctx, w.Text)
	case Diff:
		return false, c.diff(ctx)
	case Apply:
		return false, c.applyOrSayWhy(ctx, w.Text)
	case Sync:
		return false, c.sync(ctx)
	case Undo:
		return false, c.undo(ctx)
	case Publish:
		return false, c.publish(w.Text)
	case Switch:
		return false, c.switchTo(w.Model)
	case Compact:
		compacted, err := c.loop.Compact(ctx)
		if !compacted && err == nil {
			c.Screen.Say("there is nothing to compact")
		}
		return false, err
	case Clear:
		return false, c.log.Append(append([]sessionlog.Body{sessionlog.ContextClear{}}, c.stillPlanning()...)...)
	default:
		return false, fmt.Errorf("%q is not something that a session does", w.Want)
	}
}

func (c *conversation) say(w Wish) error {
	words, err := c.expand(w.Text)
	if err == nil && c.record.used { // an undo goes back to these files
		err = c.trees.note("")
	}
	if err == nil {
		err = c.log.Append(sessionlog.UserMessage{Text: words, Images: w.Images, Queued: w.Key})
	}
	if err == nil {
		return nil
	}
	// If the log cannot be written either, it keeps the message for the next run.
	if c.log.Append(sessionlog.MessageWithdrawn{Key: w.Key}) == nil {
		c.Companion.Return(w.String())
	}
	return err
}
