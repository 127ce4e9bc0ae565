package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/session/required"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/export"
	"chock/internal/sessionlog/seal"
)

// ErrAuditGap means that a sink which a bundle requires is down, or lacks part of a log.
var ErrAuditGap = export.ErrGap

// admit refuses a run while a required sink is down, and sends what earlier runs still owe.
func admit(ctx context.Context, o Options) error {
	return required.By(o.Dirs, o.Operator.Bundles).Admit(ctx, o.Screen.Warn)
}

// sinks copies the log to each export while it is written, and holds work back until the required ones have it.
type sinks struct {
	s        *Session
	required required.Sinks
	// copies is nil until the run has a log.
	copies *export.Copies
	// abandoned is set once the log of a run that never began has been ended.
	abandoned bool
}

// start has write put the run's first events in the log, and returns once the required sinks have them.
// A sink that both a bundle and the person name is the bundle's.
func (sk *sinks) start(ctx context.Context, write func() error) error {
	s := sk.s
	sk.required = required.By(s.Dirs, s.Operator.Bundles)
	to := sk.required.To.With(
		export.Destination{Kind: export.Folder, Path: s.ExportDir},
		export.Destination{Kind: export.Syslog, Path: s.ExportSyslog})
	copies, err := sk.required.Open(ctx, s.Ref, to)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		copies.Stop()
		return err
	}
	sk.copies = copies
	copies.Start(s.log.Chain().Size)
	s.log.Grew = copies.Grew
	if len(s.Operator.Bundles) > 0 && s.parent == nil {
		s.ws.Traced = true
	}
	if err = required.Refuse(copies.Flush(ctx), "the session did not start"); err != nil {
		sk.abandon(err)
	}
	return err
}

// hold returns nil once the required sinks have the log as it now stands, and the logs of the subagents.
// It comes after the event that approves an apply or a push, and before the act.
func (sk *sinks) hold(ctx context.Context) error {
	return sk.required.Hold(ctx, sk.s.ProjectKey(), sk.copies)
}

// beforeEnd makes the outcome an audit gap if a required sink lacks part of the run's record.
func (sk *sinks) beforeEnd(o Outcome) Outcome {
	if o.Reason == sessionlog.AuditGap {
		return o
	}
	ctx := context.Background() // a run that a signal has stopped still sends its log
	err := sk.copies.Flush(ctx)
	if err == nil && sk.s.subagents.auditGap {
		err = sk.required.ShipOwed(ctx, sk.s.ProjectKey())
	}
	if err == nil {
		return o
	}
	return withGap(o, required.Summary(err))
}

// finish sends the end of the log and its seal, and reports each sink that lacks something.
func (sk *sinks) finish(o Outcome) Outcome {
	gaps := sk.copies.Finish(context.Background())
	for _, gap := range gaps {
		if !errors.Is(gap, ErrAuditGap) {
			sk.s.Screen.Warn(fmt.Sprintf("%v; the log itself is whole, "+
				"and a resume or `chock sessions export` sends the rest", gap))
		}
	}
	gaps = slices.DeleteFunc(gaps, func(gap error) bool { return !errors.Is(gap, ErrAuditGap) })
	if len(gaps) == 0 {
		return o
	}
	next := "the log itself is whole, and `chock sessions ship` or the next session sends the rest"
	if o.Reason == sessionlog.AuditGap { // the person has been told of the gap
		sk.s.Screen.Info(next)
		return o
	}
	gap := required.Summary(errors.Join(gaps...))
	sk.s.Screen.Warn(gap + "; " + next)
	return withGap(o, gap)
}

func withGap(o Outcome, gap string) Outcome {
	if o.Reason == sessionlog.Signalled {
		return o
	}
	return Outcome{
		Reason: sessionlog.AuditGap,
		Code:   exit.AuditGapCode,
		Detail: strings.TrimSuffix(gap+"; "+o.Detail, "; "),
	}
}

// abandon stops the sinks of a run in which nothing happened, and reports whether its log must stay. That is so once a
// required sink may have part of it. The log is then ended and sealed, so that the copy does not look cut short.
func (sk *sinks) abandon(cause error) (kept bool) {
	s := sk.s
	switch {
	case sk.copies == nil || sk.abandoned:
		return sk.abandoned
	case !sk.copies.Required():
		sk.copies.Stop()
		return false
	}
	sk.abandoned = true
	o := outcomeOf(cause)
	var last []sessionlog.Body
	if s.Resume == nil && s.record.Workspace != nil {
		last = append(last, sessionlog.WorkspaceClose{})
	}
	last = append(last, sessionlog.SessionEnd{
		Reason:   o.Reason,
		Detail:   text.Valid(text.Cut(o.Detail, 1500)),
		ExitCode: o.Code,
		Title:    s.state.Title,
		Parent:   s.record.Parent,
		Totals:   s.state.Totals,
	})
	if s.log.Append(last...) == nil { // the error that led here is the one to report
		_, _ = seal.Sign(s.Path, s.log.Chain().Head, s.Dirs.SealKey())
	}
	sk.copies.Finish(context.Background()) // what is missing stays owed
	_ = s.log.Close()
	return true
}

var errNeverBegan = errors.New("the run could not begin")
