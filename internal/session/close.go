package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
	"chock/internal/workspace"
)

// Close ends the run, which stopped for the given cause or nil. A clean end
// removes the workspace, and every other keeps it. An error means that the run
// never began, and has left nothing.
func (s *Session) Close(ctx context.Context, cause error) (Outcome, error) {
	s.Screen.Activity("closing the session")
	_, checkoutErr := s.checkout.wait(context.WithoutCancel(ctx))
	if errors.Is(cause, chat.ErrSetup) && s.Resume == nil && s.parent == nil && !s.record.Replied {
		s.abandon()
		return Outcome{}, exit.Misuse{Err: cause}
	}
	// Both must run whatever has failed, and the first error is the one to report.
	treesErr := s.trees.flush()
	subagentsErr := s.subagents.stop(ctx)
	cause = cmp.Or(cause, treesErr, subagentsErr)
	s.notices.reportUnseen(time.Second)
	s.Inbox.close()
	if running := s.tools.Running(); errors.Is(cause, errHandedOver) && len(running) > 0 {
		cause = fmt.Errorf("%w, which ends its background commands: %s", cause, strings.Join(running, "; "))
	}
	s.closeTools()
	s.ports.close()
	if s.parent != nil && checkoutErr == nil {
		returnErr := returnWork(context.WithoutCancel(ctx), s)
		cause = cmp.Or(cause, returnErr)
	}
	cause = cmp.Or(cause, checkoutErr)
	if cause == nil {
		// Once the work has been applied or declined, a late signal changes nothing.
		cause = s.applier.nothingLeft(context.WithoutCancel(ctx))
	} else if ctx.Err() != nil {
		cause = context.Cause(ctx)
	}
	s.env.CloseSandbox()
	if cause == nil && s.ws.Git() == nil {
		cause = s.applier.overlayUnchanged()
	}
	if cause == nil {
		// Logged first, so that a resume never trusts half a workspace.
		cause = s.log.Append(sessionlog.WorkspaceClose{})
		if cause == nil {
			if s.parent == nil {
				s.installs().Keep(s.env)
			}
			if err := s.ws.Remove(); err != nil {
				s.Screen.Warn(fmt.Sprintf("the workspace was not removed (%v); run `chock workspace clear`", err))
			}
		}
	}
	s.ws.Unlock()
	s.env.Close()
	s.Screen.Activity("")
	if errors.Is(cause, errHandedOver) {
		return s.handOver(cause), nil
	}
	return s.end(s.program.relabel(s.Attempt.relabel(outcomeOf(cause)))), nil
}

// end logs the outcome, seals the log, and tells the person where things stand.
func (s *Session) end(o Outcome) Outcome {
	defer s.log.Close()
	totals := s.state.Totals
	o = s.sinks.beforeEnd(o)
	logErr := s.log.Append(sessionlog.SessionEnd{
		Reason:   o.Reason,
		Detail:   text.Valid(text.Cut(o.Detail, 1500)),
		ExitCode: o.Code,
		Title:    s.state.Title,
		Parent:   s.record.Parent,
		LeftAt:   s.record.Applied.LeftAt(),
		Totals:   totals,
	})
	if logErr != nil && o.Code == 0 {
		o = outcomeOf(logErr)
	}
	if o.Reason != sessionlog.HandedOver {
		s.explainEnd(o)
	}
	last := "session " + s.ID + " has ended"
	if !s.program.isAllThatRan() {
		last = s.spending(totals)
	}
	if logErr != nil {
		s.Screen.Warn(last + "; the log has no end and no seal: " + logErr.Error())
	} else if key, err := seal.Sign(s.Path, s.log.Chain().Head, s.Dirs.SealKey()); err != nil {
		s.Screen.Warn(fmt.Sprintf("%s; the log is not sealed (%v); fix that, then run: chock sessions seal %s",
			last, err, s.ID))
	} else {
		s.Screen.Verbose("seal key: " + key)
		s.Screen.Info(last + "; the log is sealed with your software key")
	}
	return s.sinks.finish(o)
}

// explainEnd says why a run stopped short, and what can be done with a workspace that is kept.
func (s *Session) explainEnd(o Outcome) {
	if o.Detail != "" && s.Program != nil && o.Code == 0 {
		s.Screen.Warn(o.Detail)
	} else if o.Detail != "" {
		s.Screen.Fail(o.Detail)
	}
	switch {
	case s.record.Workspace == nil:
	case s.program.isAllThatRan():
		s.Screen.Info(s.program.nextSteps(o))
	default:
		s.Screen.Info(s.nextSteps(o))
	}
}

func (s *Session) nextSteps(o Outcome) string {
	subcommand := "run "
	if s.Interactive != nil {
		subcommand = ""
	}
	if s.Away != nil {
		return s.nextStepsAway(subcommand)
	}
	next := fmt.Sprintf("the workspace is kept at %s\nto go on: chock %s--session %s",
		s.ws.Files(), subcommand, s.ID)
	switch {
	case s.record.WorkspaceUsed && s.ws.Git() == nil:
		next += "\nto see its changes: chock workspace diff " + s.ID +
			"\nto take them: chock workspace adopt " + s.ID
	case o.Reason == sessionlog.NotApplied && s.applier.blocked == nil:
		next += "\nonce you have taken what you want: chock workspace clear " + s.ID
	case o.Reason == sessionlog.CheckFailed:
		next += " 'what to try next'\nto see the work: chock workspace diff " + s.ID +
			"\nto take it anyway, on a terminal: chock workspace apply " + s.ID
	case workspace.IsRefusal(s.applier.blocked):
		next += " 'rewrite your commits without that'"
	case s.record.WorkspaceUsed:
		next += "\nto take its commits: chock workspace apply " + s.ID
	}
	return next
}

// spending returns a line on the turns and their cost. It shows the tokens to a person who asked to know more.
func (s *Session) spending(totals sessionlog.Totals) string {
	s.Screen.Verbose(fmt.Sprintf("tokens in all: %d in, %d read from cache, %d written to it, %d out",
		totals.Input, totals.CacheRead, totals.CacheWrite, totals.Output))
	last := fmt.Sprintf("%s, cost: %s", text.Count(totals.Turns, "turn"), totals.CostText())
	if len(s.record.Subagents) > 0 {
		totals.Merge(s.record.Delegated())
		last += ", and " + totals.CostText() + " with its subagents"
	}
	if totals.CacheRead+totals.CacheWrite > 0 {
		last += fmt.Sprintf(", %d%% of input read from cache", totals.CachedPercent())
	}
	return last
}

// checkSeals catches what the chain alone cannot: a changed or missing end.
func checkSeals(s *Session) error {
	if report := seal.Verify(s.Path, s.Dirs.SealKey()); report.Status == seal.Broken {
		return errors.New(report.Detail)
	}
	return nil
}
