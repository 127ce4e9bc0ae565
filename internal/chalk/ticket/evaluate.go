package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"chock/internal/base/git"
	"chock/internal/base/testreport"
	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/checkout"
	"chock/internal/workspace"
)

const sessionTrailer = "Chock-Session: "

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
	spec, change, offences := r.inspect(work)
	if early != nil && len(change.Ticked) == 0 {
		return early.failure()
	}
	subject := "fix the review's findings"
	if g.findings == nil {
		subject = append(change.Ticked, g.checkpoint)[0]
	}
	commit := r.ticket.State.Tip
	if len(work.Changed) > 0 {
		commit, err = r.ticket.committer().commitWork(work, subject, summary+"\n\n"+sessionTrailer+r.ticket.last().ID)
		if err != nil {
			return err
		}
	}
	if commit != r.ticket.State.Tip && len(offences) == 0 {
		commit, work, err = r.passHooks(ctx, commit, work)
	}
	var result grade
	failed, refused := errors.AsType[*failure](err)
	if refused {
		err = nil
	} else if err == nil {
		result, failed, err = r.grade(ctx, commit, offences)
	}
	if failed == nil && err == nil && g.findings == nil && len(change.Ticked) == 0 {
		failed = noTick(r.ticket.State.Ticket, g.checkpoint)
	}
	switch {
	case err != nil:
		return err
	case failed != nil && early != nil:
		return early.failure()
	case failed != nil:
		failed.tree = work.Tree
		failed.idle = !slices.ContainsFunc(work.Changed, r.isCodeChange)
		return failed
	}
	return r.land(ctx, commit, work, spec, result)
}

// isCodeChange is false for the notes, whose change alone is no progress.
func (r *run) isCodeChange(file string) bool { return file != r.ticket.State.Ticket.notes() }

// grade runs the set-up if need be, and the rubric. It returns a setback unless all is well.
func (r *run) grade(ctx context.Context, commit string, offences []string) (result grade, _ *failure, err error) {
	if result, err = r.grader.setUp(ctx, commit, false); err != nil || !result.green() {
		return result, setUpSetback(result), err
	}
	if result, err = r.grader.test(ctx, commit, false); err != nil {
		return result, nil, err
	}
	if doubtful := result.Regressed(r.before.Report, r.before.green()); !result.green() && result.timeout == 0 &&
		len(doubtful) > 0 && len(offences) == 0 {
		r.ticket.infof("%s passed before, so the rubric gets one more run", text.Line(text.ListSome(doubtful)))
		if result, err = r.grader.test(ctx, commit, false); err != nil {
			return result, nil, err
		}
		if flaky := result.Recovered(doubtful, result.green()); len(flaky) > 0 {
			r.ticket.Repo.Out.Warn("flaky, as it failed and then passed on the same files: " +
				text.Line(text.ListSome(flaky)))
			r.ticket.State.Flaky = slices.Compact(slices.Sorted(slices.Values(append(r.ticket.State.Flaky, flaky...))))
		}
	}
	if !result.green() {
		return result, result.failure().with(offences), nil
	}
	offences = append(offences, r.lostTests(result)...)
	if len(offences) > 0 {
		s := &failure{reason: result.reason(), failure: testreport.Report{FirstError: "the attempt " + offences[0]}}
		return result, s.with(offences), nil
	}
	return result, nil, nil
}

func setUpSetback(result grade) *failure {
	s := result.failure()
	s.reason = fmt.Sprintf("rubric failed (exit %d), as %s", result.code, result.ofSetUp())
	s.timedOut = false
	return s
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
	ctx context.Context, commit string, work workspace.Capture, spec checklist.Spec, result grade,
) error {
	if commit != r.ticket.State.Tip {
		backup, err := r.ticket.bench.Land(ctx, commit, work, r.ticket.State.Ticket.owner())
		r.ticket.Repo.files().reportBackup(backup)
		if obstacle, ok := errors.AsType[checkout.Obstacle](err); ok {
			return baselineFailure(r.ticket.State.Branch, obstacle)
		}
		if err != nil {
			return err
		}
	}
	r.ticket.last().Ticked = max(len(spec.Since(r.spec).Ticked), r.ticket.State.uncounted(spec))
	r.ticket.State.Tip = commit
	r.ticket.State.Green = commit
	r.ticket.last().Commit = commit
	r.spec = spec
	r.before = result
	r.ticket.State.Overruled = false
	r.ticket.infof("rubric passed%s; committed %s, with %d of %s done (%s)", counted(result), git.Short(commit),
		len(spec.Checkpoints)-len(spec.Open()), text.Count(len(spec.Checkpoints), "checkpoint"),
		r.ticket.last().CostText())
	r.ticket.record()
	return r.ticket.save()
}
