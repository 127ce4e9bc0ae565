package ticket

import (
	"cmp"
	"context"
	"errors"
	"os"

	"chock/internal/chalk/chalkconf"
	"chock/internal/checkout"
)

// Watched reports whether a watcher made the ticket. Its epic is then that watcher's name.
func (s *State) Watched() bool { return s.Epic != "" && s.Intake != nil }

// Lock takes a folder that holds no ticket, for a process that [Self] will start. The error may be [ErrBusy].
func (f Folder) Lock() (*os.File, error) { return f.lock(0) }

// HolderOf returns the watcher that has claimed an issue, or "".
func (rm Remotes) HolderOf(ctx context.Context, s chalkconf.Settings, issue int64) (string, error) {
	_, claim, err := rm.readClaim(ctx, s, issue)
	return claim.Holder, err
}

// withTicket does something with a ticket that is locked by its name.
func (r *Repo) withTicket(ctx context.Context, name Name, do func(*LockedTicket) error) error {
	t, err := r.lockByName(ctx, name)
	if err != nil {
		return err
	}
	defer t.Release()
	return do(t)
}

// Enlist makes a ticket that was made from an issue a watcher's.
func (r *Repo) Enlist(ctx context.Context, name, watcher Name) error {
	return r.withTicket(ctx, name, func(t *LockedTicket) error {
		t.State.Epic = watcher
		return t.save()
	})
}

// needsRun reports whether the ticket has work to do that following its request would not start.
func (s *State) needsRun() bool {
	if s.Hold() != nil {
		return false
	}
	return s.Request == nil || !s.Delivered() && !s.hasRound((*Round).isPending)
}

// Delivered reports whether the ticket's request has its finished work, or has ended.
func (s *State) Delivered() bool { return s.Request != nil && s.Finished() && s.Phase != Finished }

// Advance runs a ticket that has work left, and follows one that has a request. It returns the exit code.
func (r *Repo) Advance(ctx context.Context, name Name) (code int) {
	var hadRequest bool
	err := r.withTicket(ctx, name, func(t *LockedTicket) error {
		hadRequest = t.State.Request != nil
		if !t.State.needsRun() {
			return nil
		}
		if err := t.follower().enterWorktree(); err != nil {
			t.closer().printOutcome(err)
			return err
		}
		code = t.Run(ctx)
		return nil
	})
	if err != nil {
		return r.reportFor(name, err)
	}
	if s, err := r.Folder(name).Load(); hadRequest && (code == 0 || err == nil && s.Ended()) {
		return r.Follow(ctx, name)
	}
	return code
}

// HandOver drafts and checks a ticket's spec, and puts the ticket on the fleet's remote for a worker to take. The
// issue's text and the answers stay on this machine. It returns the exit code.
func (r *Repo) HandOver(ctx context.Context, name Name) (code int) {
	err := r.withTicket(ctx, name, func(t *LockedTicket) error {
		if t.State.TakesAnswer() {
			if err := t.follower().enterWorktree(); err != nil {
				return err
			}
			code = t.closer().printNextSteps(func() error { return t.settleSpec(ctx) })
		}
		if code != 0 {
			return nil
		}
		t.State.Shared = true
		if err := t.saveAndShare(); !errors.Is(err, ErrTakenOver) { // that only means that a worker has it
			return err
		}
		return nil
	})
	return cmp.Or(code, r.reportFor(name, err))
}

func (t *LockedTicket) settleSpec(ctx context.Context) error {
	if err := t.preparer().prepare(ctx); err != nil || !t.settings.SpecCheck {
		return err
	}
	spec, err := t.Repo.files().specOnDisk(t.State.Ticket)
	if err != nil || t.State.Checked == spec.Hash() {
		return err
	}
	if err := t.start(ctx); err != nil {
		return err
	}
	err = t.preparer().checkSpec(ctx, spec, false)
	t.closer().finishRun(Idle)
	if err != nil {
		t.State.Detail = err.Error()
		t.closer().finishRun(phaseAfter(ExitCode(err)))
	}
	return err
}

// Note is a person's answer to a draft's questions, or to a detention.
type Note struct {
	// Key names where it was written, such as a comment.
	Key, Author, Text string
}

// TakeNote answers a draft's questions, or holds office hours for the open detention. It starts no loop, and does
// nothing if the ticket waits for neither.
func (r *Repo) TakeNote(ctx context.Context, name Name, note Note) error {
	return r.withTicket(ctx, name, func(t *LockedTicket) error {
		if t.State.TakesAnswer() {
			return t.Answer(note.Key, note.Text)
		}
		d := t.State.OpenDetention()
		if d == nil {
			return nil
		}
		if err := t.follower().enterWorktree(); err != nil {
			return err
		}
		err := t.restorer().changeWorktree(ctx, t.State.Worktree, func(l *checkout.Locked) (string, error) {
			if _, current, err := l.Head(); err != nil || current == d.Branch {
				return "", err
			}
			return l.Switch(ctx, d.Branch, name.owner())
		})
		if err != nil {
			return err
		}
		if t.OfficeHours(ctx, note) != 0 {
			return cmp.Or(context.Cause(ctx),
				notReadyf("office hours could not be held: `chalk logs %s` says why", name))
		}
		return t.saveAndShare()
	})
}
