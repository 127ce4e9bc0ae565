package ticket

import (
	"cmp"
	"context"
	"errors"
)

// end parks what must be parked, tells the person how things stand, and returns the exit code.
func (t *Held) end(ctx context.Context, err error) int {
	code := ExitCode(err)
	s, detained := errors.AsType[*setback](err)
	switch {
	case err == nil:
	case detained, t.desk != nil && t.Working:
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
		t.Detail = t.tell(err)
		if t.Phase != Finished && t.Phase != Submitted {
			t.rest(phaseAfter(code))
		}
	}
	if t.Phase != Running { // the state says so first, so that half a desk is never taken for work
		t.Working = false
		if err := t.save(); err != nil {
			// The state on disk is the earlier one, so the next command must find the desk that it names.
			t.Voice.Alert(err.Error())
			t.keepDesk()
			if code < 128 {
				code = ExitFailed
			}
		}
	}
	t.clearDesk()
	return code
}

func phaseAfter(code int) Phase {
	return cmp.Or(map[int]Phase{0: Finished, ExitFailed: Failed, ExitDetention: Detained, ExitNotReady: Unready}[code], Stopped)
}

// rest ends a run that parked nothing. A detention that is still open shows again.
func (t *Held) rest(phase Phase) {
	t.Phase = phase
	if t.OpenDetention() != nil {
		t.Phase = Detained
	}
}

func (t *Held) tell(err error) (words string) {
	words = err.Error()
	if ExitCode(err) > 128 {
		words = interrupted(err).reason + "; there was nothing to park"
	}
	t.Voice.Alert(words)
	if a, ok := errors.AsType[advised](err); ok {
		t.Voice.Alert("next: " + a.next)
	}
	return words
}

// errand does something that starts no loop, and returns the exit code.
func (t *Held) errand(do func() error) int {
	err := do()
	t.clearDesk()
	if err != nil {
		t.tell(err)
	}
	if saveErr := t.save(); saveErr != nil {
		t.tell(saveErr)
		return ExitFailed
	}
	return ExitCode(err)
}
