package ticket

import (
	"context"
	"errors"
	"slices"
)

// resumeLoop has a watched ticket go on from a loop that was cut short, since no person is there to look its files
// over. A loop that had given its report is not paid for again: it is only judged, and landed says that it passed.
func (r *run) resumeLoop(ctx context.Context, g *loopGoal) (landed bool, _ error) {
	s := r.ticket.State
	last := r.ticket.lastAttempt()
	if !s.Watched() || s.Working || g.round != nil || last == nil || last.Round != 0 || last.Commit != "" {
		return false, nil
	}
	since := slices.DeleteFunc(slices.Clone(s.Detentions),
		func(d Detention) bool { return d.Lesson.Created.Before(last.Started()) })
	if slices.ContainsFunc(since, func(d Detention) bool { return !d.Passing || d.Lesson.Note != "" }) {
		return false, nil // a person has heard of that loop
	}
	if n := len(since); n > 0 && since[n-1].From == s.Tip && since[n-1].Commit != s.Tip {
		s.Working = r.restoreParked(ctx, since[n-1].Commit)
	}
	var report loopReport
	reported := r.ticket.Repo.giveLoggedReport(last.ID, reportLoop(&report))
	var err error
	switch {
	case report.Status == blocked:
		err = blocker(report.Summary)
	case !s.Working:
		return false, nil
	case !reported || last.Failure != "":
		r.ticket.infof("going on from the parked work")
		return false, nil
	default:
		r.ticket.infof("going on from the last loop, which had finished")
		last.remember(report, r.ticket.bench.Secrets().Mask)
		err = r.evaluateWork(ctx, *g, report.Summary, nil)
	}
	failed, ok := errors.AsType[*failure](err)
	if !ok {
		return err == nil, err
	}
	r.giveVerdict(failed, nil)
	if failed.final {
		return false, failed
	}
	g.failed = failed
	return false, nil
}
