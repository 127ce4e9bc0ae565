package ticket

import (
	"context"
	"errors"
	"fmt"

	"chock/internal/base/text"
	"chock/internal/session/workbench"
)

// review has an independent agent read the work, and mends what it finds.
func (r *run) review(ctx context.Context) error {
	if !r.settings.Review {
		r.Review = nil
		return nil
	}
	if r.Review != nil && r.Review.Commit == r.Tip && r.Review.Pass {
		r.sayf("review: passed before, and nothing has changed")
		return nil
	}
	for round := 0; ; round++ {
		err := r.read(ctx)
		s, stopped := errors.AsType[*stop](err)
		switch {
		case stopped && r.settings.ReviewRequired:
			return unreviewed(s)
		case stopped:
			r.Voice.Warn(fmt.Sprintf("the final review did not run (%v), and the request will say so", s))
			return nil
		case err != nil:
			return err
		case r.Review.Pass:
			r.sayf("review: passed")
			return nil
		case r.Overruled:
			r.sayf("the review still finds problems, but you outrank it, so the request only lists them:\n%s", bullets(r.Review.Findings))
			return nil
		case round == r.settings.ReviewRounds:
			return unmended(r.Review.Findings, round)
		}
		r.sayf("review: fix round %d of %d, for:\n%s", round+1, r.settings.ReviewRounds, bullets(r.Review.Findings))
		if err := r.reach(ctx, goal{findings: r.Review.Findings}); err != nil {
			return err
		}
	}
}

func (r *run) read(ctx context.Context) error {
	from, err := r.ownStart()
	if err != nil {
		return err
	}
	diff, err := r.diff(from, r.Tip, Reading)
	if err != nil {
		return err
	}
	var what task
	what.linef("Review the work on ticket %s.", r.Ticket)
	what.quote("The spec, as the person wrote it:", "spec", text.Cut(r.written.Source, maxQuoted))
	what.quote("The project's textbook:", "textbook", r.textbook)
	what.quote("The rubric, which passes:", "rubric", r.settings.TestCmd)
	what.quote("All that the ticket changes:", "diff", diff)
	var answer judgement
	r.sayf("review: reading the work")
	_, err = r.ask(ctx, Session{Kind: Reading}, workbench.Attempt{Commit: r.Tip, Role: reviewRole, Task: what.String(), Report: reportJudgement("report_review", &answer)})
	r.Review = (&Review{Commit: r.Tip, Pass: answer.Pass, Findings: answer.listed()})
	if err != nil {
		r.Review = &Review{Commit: r.Tip, Fault: err.Error()}
	}
	return err
}
