package session

import (
	"cmp"
	"context"
	"fmt"

	"chock/internal/policy/approval"
	"chock/internal/protocol"
)

// task is a run that ends by itself: the agent works, its commits are offered, and the run is over.
// Until then it also handles the messages and commands that joined clients send.
type task struct {
	session *Session
	// offerDue is set while the work has changed since it was last offered.
	offerDue bool
	// result is how the run ends if no more input comes.
	result error
}

func runTask(ctx context.Context, s *Session) error {
	t := &task{session: s}
	var err error
	if s.Command != nil {
		t.runCommand(ctx, *s.Command)
	} else {
		err = t.runAgent(ctx)
	}
	for err == nil {
		input, found := s.Inbox.next()
		switch {
		case found && input.IsMessage():
			err = t.answer(ctx, input)
		case found:
			t.runCommand(ctx, input)
		case t.offerDue:
			err = t.offer(ctx)
		case s.Inbox.closeIfEmpty():
			return t.result
		}
	}
	return err
}

func (t *task) runAgent(ctx context.Context) error {
	t.offerDue = true
	return t.session.Run(ctx)
}

func (t *task) answer(ctx context.Context, message protocol.Input) error {
	if err := t.session.messages().deliver(ctx, message); err != nil {
		return err
	}
	return t.runAgent(ctx)
}

// offer asks whether to apply. A refusal does not end the run yet, since input may have come meanwhile.
func (t *task) offer(ctx context.Context) error {
	t.offerDue = false
	t.result = t.session.applyUnlessHandedOver(ctx)
	if approval.IsRefusal(t.result) {
		return nil
	}
	return t.result
}

// runCommand handles a built-in command. A failure is reported, and costs only that command.
func (t *task) runCommand(ctx context.Context, command protocol.Input) {
	s := t.session
	err := t.handle(ctx, command)
	if err != nil {
		s.Screen.Warn(fmt.Sprintf("%s: %v", command.Kind, err))
	}
	switch {
	case command.Kind == protocol.ApplyInput:
		t.offerDue = false
		t.result = err
	case s.Command != nil:
		// The session was resumed for a command, and may have stopped halfway, so its work is not offered unasked.
		next := fmt.Errorf("%s is done, so send /apply or a message next", command.Kind)
		t.result = fmt.Errorf("%w: %w", errNotApplied, cmp.Or(err, next))
	case err == nil:
		t.offerDue = true
	}
}

func (t *task) handle(ctx context.Context, command protocol.Input) error {
	c := &conversation{Session: t.session}
	if command.Kind == protocol.CompactInput { // the only command that calls the model
		if err := c.setUp(ctx); err != nil {
			return err
		}
		c.newLoop()
	}
	return c.handleCommand(ctx, command)
}
