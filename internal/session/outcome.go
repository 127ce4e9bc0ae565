package session

import (
	"errors"
	"fmt"

	"chock/internal/agent"
	"chock/internal/base/exit"
	"chock/internal/base/fault"
	"chock/internal/chat"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
)

// Outcome is how a run ended.
type Outcome struct {
	Reason sessionlog.Reason
	// Code is the exit code.
	Code   int
	Detail string
	// Answer is the message with which the agent finished, or "" if it stopped short.
	Answer string
	// Handover is set if the run ended so that another process may go on with the session.
	Handover *Handover
}

var errUncommitted = errors.New("files were changed but never committed")

var outcomes = []struct {
	cause  error
	reason sessionlog.Reason
	code   int
}{
	{ErrAuditGap, sessionlog.AuditGap, exit.AuditGapCode},
	{errSetAside, sessionlog.SetAside, 0},
	{errUncommitted, sessionlog.Uncommitted, 2},
	{errNotApplied, sessionlog.NotApplied, 4},
	{errStoppedByHook, sessionlog.Refused, 3},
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
	if signal, ok := errors.AsType[exit.Signal](cause); ok {
		return Outcome{Reason: sessionlog.Signalled, Code: signal.Code(), Detail: cause.Error()}
	}
	if isCheckFailure(cause) {
		return Outcome{Reason: sessionlog.CheckFailed, Code: 13, Detail: cause.Error()}
	}
	if _, ok := errors.AsType[*approval.Refusal](cause); ok {
		return Outcome{Reason: sessionlog.Refused, Code: 3, Detail: cause.Error()}
	}
	for _, o := range outcomes {
		if errors.Is(cause, o.cause) {
			return Outcome{Reason: o.reason, Code: o.code, Detail: cause.Error()}
		}
	}
	if fault.NoSpace(cause) {
		cause = fmt.Errorf("%w\nthe disk has no space left; once it has room, the next run finishes the job", cause)
	}
	return Outcome{Reason: sessionlog.Fault, Code: 2, Detail: cause.Error()}
}
