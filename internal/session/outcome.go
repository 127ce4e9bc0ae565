package session

import (
	"errors"
	"fmt"
	"syscall"

	"chock/internal/agent"
	"chock/internal/approval"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// Outcome is how a run ended.
type Outcome struct {
	Reason sessionlog.Reason
	// Code is the exit code.
	Code   int
	Detail string
	// Handover is set if the run ended so that another process may go on with the session.
	Handover *Handover
}

// Misuse is a bad command line or configuration: nothing ran.
type Misuse struct{ Err error }

func (m Misuse) Error() string { return m.Err.Error() }
func (m Misuse) Unwrap() error { return m.Err }

// Signal is the cause to give a context when a signal stops the run.
type Signal syscall.Signal

func (s Signal) Error() string {
	return fmt.Sprintf("stopped by signal %d (%v)", int(s), syscall.Signal(s))
}

// Code is the exit code that shells use for the signal.
func (s Signal) Code() int { return 128 + int(s) }

var errUncommitted = errors.New("files were changed but never committed")

var outcomes = []struct {
	cause  error
	reason sessionlog.Reason
	code   int
}{
	{errUncommitted, sessionlog.Uncommitted, 2},
	{agent.ErrNoProgress, sessionlog.NoProgress, 5},
	{agent.ErrBudget, sessionlog.OverBudget, 6},
	{agent.ErrTurnLimit, sessionlog.TurnLimit, 7},
	{errHandedOver, sessionlog.HandedOver, 8},
	{agent.ErrEmptyReply, sessionlog.EmptyReply, 10},
	{agent.ErrRefused, sessionlog.ModelRefused, 11},
	{chat.ErrRateLimited, sessionlog.RateLimited, 12},
}

func outcomeOf(cause error) Outcome {
	if cause == nil {
		return Outcome{Reason: sessionlog.Finished}
	}
	if signal, ok := errors.AsType[Signal](cause); ok {
		return Outcome{Reason: sessionlog.Signalled, Code: signal.Code(), Detail: cause.Error()}
	}
	if _, ok := errors.AsType[*approval.Refusal](cause); ok {
		return Outcome{Reason: sessionlog.Refused, Code: 3, Detail: cause.Error()}
	}
	for _, o := range outcomes {
		if errors.Is(cause, o.cause) {
			return Outcome{Reason: o.reason, Code: o.code, Detail: cause.Error()}
		}
	}
	return Outcome{Reason: sessionlog.Fault, Code: 2, Detail: cause.Error()}
}
