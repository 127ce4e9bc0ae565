package ticket

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/chat"
	"chock/internal/session/workbench"
)

// preparer gets a ticket ready for a run: its settings, its base and the tickets that it builds on.
type preparer struct {
	t *LockedTicket
}

func (l *LockedTicket) preparer() preparer { return preparer{l} }

// checkSpec has a cheap agent judge the checkpoints. Asked says that the person wants this alone, so any error is one.
func (pp preparer) checkSpec(ctx context.Context, spec checklist.Spec, asked bool) error {
	if pp.t.State.Checked == spec.Hash() {
		pp.t.infof("spec check: passed before, and the checkpoints have not changed")
		return nil
	}
	var answer reviewReport
	var what task
	what.linef("Check the spec of ticket %s.", pp.t.State.Ticket)
	what.quote("The spec:", "spec", text.Cut(spec.Source, maxQuoted))
	what.quote("The tests are run by:", "rubric", pp.t.settings.TestCmd)
	_, err := pp.t.agents().ask(ctx, Session{Kind: Check}, workbench.Attempt{
		Commit: pp.t.State.Tip,
		Role:   checkRole,
		Task:   what.String(),
		Report: reportJudgement("report_check", &answer),
	})
	s, stopped := errors.AsType[*stopError](err)
	switch {
	case stopped && (asked || s.final && s.class != chat.Other):
		return withAdvice{
			notReadyf("the spec check did not run (%v)", s), strings.ReplaceAll(s.remedy, "CHALK_MODEL",
				"CHALK_CHEAP_MODEL"),
		}
	case stopped:
		pp.t.Repo.Out.Warn(fmt.Sprintf("the spec check did not run (%v), so the run goes on without it", s))
		return nil
	case err != nil:
		return err
	case !answer.Pass:
		return withAdvice{
			notReadyf("the spec check found problems:\n%s", bullets(answer.listed())), "rewrite those checkpoints in " +
				pp.t.State.Ticket.Spec() + ", or set CHALK_SPEC_CHECK=false",
		}
	}
	pp.t.State.Checked = spec.Hash()
	pp.t.infof("spec check: passed")
	return pp.t.saveHere()
}

// Check runs the spec check alone, on the spec as it is on disk, and returns the exit code.
func (t *LockedTicket) Check(ctx context.Context) int {
	return t.closer().printNextSteps(func() error {
		spec, err := t.Repo.files().specOnDisk(t.State.Ticket)
		if err != nil {
			return err
		}
		t.settings = withRubric(t.settings, spec.Rubric)
		if err := t.preparer().locate(); err != nil {
			return err
		}
		if err := t.agents().chooseModels(ctx); err != nil {
			return err
		}
		if err := t.freshBench(ctx); err != nil {
			return err
		}
		return t.preparer().checkSpec(ctx, spec, true)
	})
}
