package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// Handover is what one process passes to the next. Everything else about a session is in its log and its workspace.
type Handover struct {
	// Log is open and locked, or nil if the session had no owner.
	Log *os.File
	// Granted are the actions that got a yes as the sandbox was built.
	Granted []string
}

var errHandedOver = errors.New("handed over to the daemon")

// RequestHandover asks for a handover at the next boundary between turns.
func (in *Inbox) RequestHandover() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return ErrClosed
	} else if in.handoverWanted {
		return errors.New("the session is being handed over already")
	}
	in.handoverWanted = true
	if in.cancelForHandover != nil && len(in.queue) == 0 {
		in.handoverFinal = true
		in.closed = true
		in.cancelForHandover(errHandedOver)
	}
	in.wake()
	return nil
}

// CancelHandover calls a handover off, and reports whether that was in time.
func (in *Inbox) CancelHandover() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.handoverWanted = in.handoverFinal
	return !in.handoverFinal
}

// Reopen has the inbox serve the run that follows a failed handover.
func (in *Inbox) Reopen() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = false
	in.handoverWanted = false
	in.handoverFinal = false
	in.interrupt = nil
}

// handoverDue reports whether a handover is wanted, with no input waiting that should come first. If commit is set, a
// handover that is due can no longer be cancelled.
func (in *Inbox) handoverDue(commit bool) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	wanted := in.handoverWanted && !slices.ContainsFunc(in.queue, func(w protocol.Input) bool {
		return w.IsMessage() || w.Kind == protocol.PublishInput || w.Kind == protocol.QuitInput
	})
	if wanted && commit {
		in.handoverFinal = true
		in.closed = true
	}
	return wanted
}

func (in *Inbox) setHandoverHandler(leaveNow context.CancelCauseFunc) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.cancelForHandover = leaveNow
}

// handOverIfAsked ends the run for a handover, once its subagents have.
func (s *Session) handOverIfAsked(ctx context.Context) error {
	if !s.Inbox.handoverDue(false) {
		return nil
	}
	if _, err := (subagentCosts{s}).Await(ctx); err != nil {
		return err
	}
	if s.Inbox.handoverDue(true) {
		return errHandedOver
	}
	return nil
}

// applyUnlessHandedOver lets a handover cut the last question short, since the next process will ask it again.
func (s *Session) applyUnlessHandedOver(ctx context.Context) error {
	ctx, leaveNow := context.WithCancelCause(ctx)
	defer leaveNow(nil)
	s.Inbox.setHandoverHandler(leaveNow)
	defer s.Inbox.setHandoverHandler(nil)
	if err := s.handOverIfAsked(ctx); err != nil {
		return err
	}
	err := s.applier.run(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errHandedOver) {
		return errHandedOver
	}
	return err
}

// handOver ends the run, and keeps hold of the log's lock.
func (s *Session) handOver(cause error) Outcome {
	log, err := s.log.Lend()
	if err != nil {
		return s.end(outcomeOf(fmt.Errorf("the log's lock cannot be passed on: %w", err)))
	}
	waiting, _ := s.Inbox.Queued()
	waiting = slices.DeleteFunc(waiting, isLogged)
	if len(waiting) > 0 {
		s.Screen.Warn(fmt.Sprintf("these commands were still queued, and are not carried over: %s", waiting))
	}
	o := s.end(outcomeOf(cause))
	if o.Reason != sessionlog.HandedOver { // a sink failed
		_ = log.Close()
		return o
	}
	o.Handover = &Handover{Log: log, Granted: s.grants.Actions()}
	return o
}
