package ticket

import (
	"cmp"
	"context"
	"errors"

	"chock/internal/session"
)

// end parks what must be parked, tells the person how things stand, and returns the exit code.
func (cl closer) end(ctx context.Context, err error) int {
	if spent, ok := errors.AsType[BudgetSpent](err); ok && cl.t.bench != nil && cl.t.State.Working {
		err = spent.failure()
	}
	code := ExitCode(err)
	s, detained := errors.AsType[*failure](err)
	switch {
	case err == nil:
	case detained, cl.t.bench != nil && cl.t.State.Working:
		if !detained {
			s = interrupted(err)
			if errors.Is(err, session.ErrAuditGap) {
				code = ExitDetention
			} else if code < 128 {
				code = ExitFailed
			}
		}
		if !cl.t.parker().park(context.WithoutCancel(ctx), s, detained) && code == ExitDetention {
			code = ExitFailed
		} else if code == ExitDetention && cl.t.State.Phase == Stopped { // a gap, with nothing to park
			code = ExitNotReady
		}
	default:
		cl.t.State.Detail = cl.printOutcome(err)
		if cl.t.State.Phase != Finished && cl.t.State.Phase != Submitted && !cl.t.State.Ended() {
			cl.finishRun(phaseAfter(code))
		}
	}
	if cl.t.State.Phase != Running { // the state says so first, so that half a workbench is never taken for work
		cl.t.State.Working = false
		cl.t.State.Merging = nil
		if err := cl.t.save(); err != nil {
			// The state on disk is the earlier one, so the next command must find the workbench that it names.
			cl.t.Repo.Out.Alert(err.Error())
			cl.t.parker().keepBench()
			if code < 128 {
				code = ExitFailed
			}
		}
	}
	cl.t.clearBench()
	return code
}

func phaseAfter(code int) Phase {
	return cmp.Or(map[int]Phase{0: Finished, ExitFailed: Failed, ExitDetention: Detained, ExitNotReady: Unready}[code],
		Stopped)
}

// finishRun ends a run that parked nothing. A detention that is still open shows again.
func (cl closer) finishRun(phase Phase) {
	cl.t.State.Phase = phase
	if cl.t.State.OpenDetention() != nil {
		cl.t.State.Phase = Detained
	}
}

func (cl closer) printOutcome(err error) (message string) {
	message = err.Error()
	if ExitCode(err) > 128 {
		message = interrupted(err).reason + "; there was nothing to park"
	}
	cl.t.Repo.Out.Alert(message)
	if a, ok := errors.AsType[withAdvice](err); ok {
		cl.t.Repo.Out.Alert("next: " + a.next)
	}
	return message
}

// printNextSteps does something that starts no loop, and returns the exit code.
func (cl closer) printNextSteps(do func() error) int {
	err := do()
	cl.t.clearBench()
	if err != nil {
		cl.printOutcome(err)
	}
	if saveErr := cl.t.save(); saveErr != nil {
		cl.printOutcome(saveErr)
		return ExitFailed
	}
	return ExitCode(err)
}
