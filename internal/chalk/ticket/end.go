package ticket

import (
	"cmp"
	"context"
	"errors"
)

// end parks what must be parked, tells the person how things stand, and returns the exit code.
func (t *LockedTicket) end(ctx context.Context, err error) int {
	code := ExitCode(err)
	s, detained := errors.AsType[*failure](err)
	switch {
	case err == nil:
	case detained, t.bench != nil && t.State.Working:
		if !detained {
			s = interrupted(err)
			if code < 128 {
				code = ExitFailed
			}
		}
		if !t.park(context.WithoutCancel(ctx), s, detained) && code == ExitDetention {
			code = ExitFailed
		}
	default:
		t.State.Detail = t.tell(err)
		if t.State.Phase != Finished && t.State.Phase != Submitted {
			t.rest(phaseAfter(code))
		}
	}
	if t.State.Phase != Running { // the state says so first, so that half a desk is never taken for work
		t.State.Working = false
		if err := t.save(); err != nil {
			// The state on disk is the earlier one, so the next command must find the desk that it names.
			t.Repo.Out.Alert(err.Error())
			t.keepBench()
			if code < 128 {
				code = ExitFailed
			}
		}
	}
	t.clearBench()
	return code
}

func phaseAfter(code int) Phase {
	return cmp.Or(map[int]Phase{0: Finished, ExitFailed: Failed, ExitDetention: Detained, ExitNotReady: Unready}[code], Stopped)
}

// rest ends a run that parked nothing. A detention that is still open shows again.
func (t *LockedTicket) rest(phase Phase) {
	t.State.Phase = phase
	if t.State.OpenDetention() != nil {
		t.State.Phase = Detained
	}
}

func (t *LockedTicket) tell(err error) (words string) {
	words = err.Error()
	if ExitCode(err) > 128 {
		words = interrupted(err).reason + "; there was nothing to park"
	}
	t.Repo.Out.Alert(words)
	if a, ok := errors.AsType[advised](err); ok {
		t.Repo.Out.Alert("next: " + a.next)
	}
	return words
}

// errand does something that starts no loop, and returns the exit code.
func (t *LockedTicket) errand(do func() error) int {
	err := do()
	t.clearBench()
	if err != nil {
		t.tell(err)
	}
	if saveErr := t.save(); saveErr != nil {
		t.tell(saveErr)
		return ExitFailed
	}
	return ExitCode(err)
}
