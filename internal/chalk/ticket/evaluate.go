package ticket

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"chock/internal/base/git"
	"chock/internal/base/testreport"
	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/checkout"
	"chock/internal/proof"
	"chock/internal/workspace"
)

// evaluateWork lands the agent's files if they pass. An agent that stopped early may have finished first.
func (r *run) evaluateWork(ctx context.Context, g loopGoal, summary string, early *stopError) error {
	r.ticket.Repo.Out.Activity("collecting the agent's work")
	work, err := r.ticket.committer().capture(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if slices.Contains(work.Changed, r.ticket.State.Ticket.notes()) {
		r.readNotes(work.Tree)
	}
	switch {
	case r.ticket.State.Merging == nil:
		return r.evaluateChange(ctx, g, work, summary, early)
	case early != nil:
		return early.failure()
	}
	return r.evaluateMerge(ctx, g.round.Round, work, summary)
}

// subject says what a commit toward the goal does.
func (g loopGoal) subject(change checklist.Change) string {
	switch {
	case g.findings == nil:
		return append(change.Ticked, g.checkpoint)[0]
	case g.ofNote || g.round != nil:
		return g.checkpoint
	}
	return fixesFindings
}

// shouldFormat reports whether there is a formatter, and the attempt may still pass.
func (r *run) shouldFormat(offences []string) bool {
	return len(offences) == 0 && r.ticket.settings.FormatCmd != ""
}

// evaluateChange is evaluateWork for a commit on top of the tip alone.
func (r *run) evaluateChange(
	ctx context.Context, g loopGoal, work workspace.Capture, summary string, early *stopError,
) (err error) {
	spec, change, offences, err := r.inspect(work)
	if err != nil {
		return err
	}
	if early != nil && len(change.Ticked) == 0 {
		return early.failure()
	}
	if r.shouldFormat(offences) {
		if work, err = r.format(ctx, work); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if spec, change, offences, err = r.inspect(work); err != nil {
			return err
		}
	}
	commit := r.ticket.State.Tip
	if len(work.Changed) > 0 {
		commit, err = r.ticket.committer().commitWork(work, g.subject(change), summary)
		if err != nil {
			return err
		}
	}
	if commit != r.ticket.State.Tip && len(offences) == 0 {
		r.ticket.bench.PrepareTest(ctx, commit)
		commit, work, err = r.passHooks(ctx, commit, work)
	}
	var passed passedProof
	switch {
	case err != nil:
	case len(offences) > 0 || g.findings == nil && len(change.Ticked) == 0:
		err = r.explain(ctx, g, commit, offences)
	case commit == r.ticket.State.Tip: // a fix round that changes nothing goes back to the reviewer
		r.ticket.record(r.ticket.lastAttempt())
		return nil
	default:
		passed, err = r.proveAttempt(ctx, g, commit, spec, slices.ContainsFunc(work.Changed, r.isWork))
	}
	failed, refused := errors.AsType[*failure](err)
	if refused {
		err = nil
	}
	switch {
	case err != nil:
		return err
	case failed != nil && early != nil && !failed.final:
		return early.failure()
	case failed != nil:
		failed.tree = work.Tree
		failed.idle = !slices.ContainsFunc(work.Changed, r.isCodeChange)
		return failed
	}
	return r.land(ctx, commit, work, spec, passed)
}

// isCodeChange is false for the notes, whose change alone is no progress.
func (r *run) isCodeChange(file string) bool { return file != r.ticket.State.Ticket.notes() }

// explain returns the failure of an attempt that cannot pass. It runs the rubric, so that the agent hears of all that
// is wrong at once, but pays for no judge.
func (r *run) explain(ctx context.Context, g loopGoal, commit string, offences []string) error {
	result := r.before
	var err error
	if commit != r.ticket.State.Tip {
		result, err = r.grader.test(ctx, proof.Tree{Commit: commit})
	}
	switch {
	case err != nil:
		return err
	case !result.Green():
		return result.failure().with(offences)
	case len(offences) > 0:
		s := &failure{reason: result.reason(), failure: testreport.Report{FirstError: "the attempt " + offences[0]}}
		return s.with(offences)
	}
	return noTick(r.ticket.State.Ticket, g.checkpoint)
}

// uncounted is how many checkpoints no session is credited with,
// as they were ticked in parked work or by the person who fixed it.
func (s *State) uncounted(spec checklist.Spec) int {
	if len(s.Fixes()) == 0 || len(s.Sessions) == 0 {
		return 0
	}
	n := len(spec.Checkpoints) - len(spec.Open())
	for _, one := range s.Sessions {
		n -= one.Ticked
	}
	return max(n, 0)
}

// land moves the ticket's branch to a commit that has passed.
func (r *run) land(
	ctx context.Context, commit string, work workspace.Capture, spec checklist.Spec, passed passedProof,
) error {
	if err := r.ticket.journal.hold(ctx); err != nil {
		return err
	}
	backup, err := r.ticket.bench.Land(ctx, commit, work, r.ticket.State.Ticket.owner())
	r.ticket.Repo.files().reportBackup(backup)
	if obstacle, ok := errors.AsType[checkout.Obstacle](err); ok {
		return baselineFailure(r.ticket.State.Branch, obstacle)
	}
	if err != nil {
		return err
	}
	attempt := r.ticket.lastAttempt()
	attempt.Ticked = max(len(spec.Since(r.spec).Ticked), r.ticket.State.uncounted(spec))
	attempt.Commit = commit
	r.ticket.State.Tip = commit
	r.ticket.State.Overruled = false
	r.ticket.State.Helped = false
	r.spec = spec
	r.keep(passed)
	status := "rubric passed" + counted(r.before)
	if !r.before.Green() {
		status = "the rubric fails only where the base did"
	}
	r.ticket.infof("%s; committed %s, with %d of %s done (%s)", status, git.Short(commit),
		len(spec.Checkpoints)-len(spec.Open()), text.Count(len(spec.Checkpoints), "checkpoint"), attempt.CostText())
	r.ticket.record(attempt)
	if r.ticket.State.nextRound() == nil && (len(spec.Open()) > 0 || r.ticket.settings.Review) {
		return r.ticket.saveHere() // a loop or the review is about to start
	}
	return r.ticket.save()
}
