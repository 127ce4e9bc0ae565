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

// checkSpec has a cheap agent judge the checkpoints. Asked says that the person wants this alone, so any fault is one.
func (t *LockedTicket) checkSpec(ctx context.Context, spec checklist.Spec, asked bool) error {
	if t.State.Checked == spec.Hash() {
		t.infof("spec check: passed before, and the checkpoints have not changed")
		return nil
	}
	var answer judgement
	var what task
	what.linef("Check the spec of ticket %s.", t.State.Ticket)
	what.quote("The spec:", "spec", text.Cut(spec.Source, maxQuoted))
	what.quote("The tests are run by:", "rubric", t.settings.TestCmd)
	_, err := t.ask(ctx, Session{Kind: Check}, workbench.Attempt{Commit: t.State.Tip, Role: checkRole, Task: what.String(), Report: reportJudgement("report_check", &answer)})
	s, stopped := errors.AsType[*stopError](err)
	switch {
	case stopped && (asked || s.final && s.class != chat.Other):
		return advised{notReadyf("the spec check did not run (%v)", s), strings.ReplaceAll(s.remedy, "CHALK_MODEL", "CHALK_CHEAP_MODEL")}
	case stopped:
		t.Repo.Out.Warn(fmt.Sprintf("the spec check did not run (%v), so the run goes on without it", s))
		return nil
	case err != nil:
		return err
	case !answer.Pass:
		return advised{notReadyf("the spec check found problems:\n%s", bullets(answer.listed())), "rewrite those checkpoints in " + t.State.Ticket.Spec() + ", or set CHALK_SPEC_CHECK=false"}
	}
	t.State.Checked = spec.Hash()
	t.infof("spec check: passed")
	return t.save()
}

// Check runs the spec check alone, on the spec as it is on disk, and returns the exit code.
func (t *LockedTicket) Check(ctx context.Context) int {
	return t.errand(func() error {
		spec, err := t.Repo.specOnDisk(t.State.Ticket)
		if err != nil {
			return err
		}
		if err := t.locate(); err != nil {
			return err
		}
		if err := t.chooseModels(ctx); err != nil {
			return err
		}
		if err := t.freshBench(ctx); err != nil {
			return err
		}
		return t.checkSpec(ctx, spec, true)
	})
}
