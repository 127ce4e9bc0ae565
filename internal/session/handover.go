package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"chock/internal/sessionlog"
)

// Handover is what one process passes to the next. All else of a session is in its log and workspace.
type Handover struct {
	// Log is open and locked, or nil if the session had no owner.
	Log *os.File
	// Granted are the actions that got a yes as the sandbox was built.
	Granted []string
}

var errHandedOver = errors.New("handed over to the daemon")

// Check reports what would keep a run with these options from starting, as far as is known without its workspace.
func Check(o Options) error {
	s := &Session{Options: o}
	if err := s.configure(); err != nil {
		return err
	}
	if err := Survey(s.Dirs, s.Operator, s.Project, s.settings); err != nil {
		return err
	}
	return s.compose()
}

// Leave asks for a handover at the next boundary between turns.
func (in *Inbox) Leave() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return ErrClosed
	} else if in.leaving {
		return errors.New("the session is being handed over already")
	}
	in.leaving = true
	if in.leaveNow != nil && len(in.queue) == 0 {
		in.left = true
		in.closed = true
		in.leaveNow(errHandedOver)
	}
	in.ring()
	return nil
}

// Stay calls a handover off, and reports whether that was in time.
func (in *Inbox) Stay() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.leaving = in.left
	return !in.left
}

// Reopen has the inbox serve the run that follows a failed handover.
func (in *Inbox) Reopen() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = false
	in.leaving = false
	in.left = false
	in.interrupt = nil
}

// leaves reports whether a handover is wanted, with no wish waiting that should come first.
// With commit, that settles it.
func (in *Inbox) leaves(commit bool) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	wanted := in.leaving && !slices.ContainsFunc(in.queue, func(w Wish) bool {
		return w.IsMessage() || w.Want == Publish || w.Want == Quit
	})
	if wanted && commit {
		in.left = true
		in.closed = true
	}
	return wanted
}

func (in *Inbox) whileWaiting(leaveNow context.CancelCauseFunc) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.leaveNow = leaveNow
}

// leaveIfAsked ends the run for a handover, once its subagents have.
func (s *Session) leaveIfAsked(ctx context.Context) error {
	if !s.Inbox.leaves(false) {
		return nil
	}
	if _, err := (spending{s}).Await(ctx); err != nil {
		return err
	}
	if s.Inbox.leaves(true) {
		return errHandedOver
	}
	return nil
}

// applyUnlessLeaving lets a handover cut the last question short, since the next process will ask it again.
func (s *Session) applyUnlessLeaving(ctx context.Context) error {
	ctx, leaveNow := context.WithCancelCause(ctx)
	defer leaveNow(nil)
	s.Inbox.whileWaiting(leaveNow)
	defer s.Inbox.whileWaiting(nil)
	if err := s.leaveIfAsked(ctx); err != nil {
		return err
	}
	err := s.Apply(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errHandedOver) {
		return errHandedOver
	}
	return err
}

// hear logs the messages that clients have sent.
func (s *Session) hear() error {
	for wish, ok := s.Inbox.take(nil); ok; wish, ok = s.Inbox.take(nil) {
		if err := s.trees.settle(); err != nil {
			return err
		}
		if err := s.log.Append(s.deliveries(wish)...); err != nil {
			return err
		}
	}
	return nil
}

// handOver ends the run, and keeps hold of the log's lock.
func (s *Session) handOver(cause error) Outcome {
	log, err := s.log.Lend()
	if err != nil {
		return s.end(outcomeOf(fmt.Errorf("the log's lock cannot be passed on: %w", err)))
	}
	waiting, _ := s.Inbox.Queued()
	waiting = slices.DeleteFunc(waiting, Wish.Logged)
	if len(waiting) > 0 {
		s.Screen.Warn(fmt.Sprintf("these were still queued, and are not carried over: %s", waiting))
	}
	o := s.end(outcomeOf(cause))
	if o.Reason != sessionlog.HandedOver { // a sink failed
		_ = log.Close()
		return o
	}
	o.Handover = &Handover{Log: log, Granted: slices.Sorted(maps.Keys(s.given))}
	return o
}
