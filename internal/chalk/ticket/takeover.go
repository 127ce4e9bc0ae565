package ticket

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"chock/internal/chalk/checklist"
	"chock/internal/chalk/lesson"
	"chock/internal/proof"
	"chock/internal/proof/evidence"
)

// isProved reports whether the tip has passed a proof, and this machine has that to push.
func (t *LockedTicket) isProved() (bool, error) {
	if t.State.lastProof().Commit != t.State.Tip {
		return false, nil
	}
	t.signing.wait()
	report, err := evidence.Verify(&t.Repo.Here.Checkout, t.State.Tip, evidence.Policy{})
	return report.Status == evidence.UnknownKey, err // with no signers, that is a proof whose signature holds
}

// proveTip makes the proof of a finished ticket that no loop has proved, as when a person made its last commit.
func (r *run) proveTip(ctx context.Context) error {
	if proved, err := r.ticket.isProved(); proved || err != nil {
		return err
	}
	old, err := r.lastPassed()
	if err != nil {
		return err
	}
	passed, err := r.provePersons(ctx, old, r.ticket.State.Tip, r.spec)
	if err != nil {
		return err
	}
	r.keep(passed)
	return r.ticket.save()
}

// lastPassed is the commit that the tip is compared with. After a rebase or a merge of the base, it is where the
// ticket's own work starts, so that others' changes to tests are not taken for the ticket's. So it is too for work
// that has no proof here.
func (r *run) lastPassed() (string, error) {
	s := r.ticket.State
	start, err := r.ticket.preparer().ownStart()
	if s.Green == "" || s.Green == s.Tip || s.predatesProofs() ||
		!r.ticket.Repo.creator().within(start, []string{s.Green}) {
		return cmp.Or(start, s.Tip), err
	}
	return s.Green, err
}

// provePersons proves what a person made or took over. Its changes to tests are listed, and are not the judge's to
// refuse.
func (r *run) provePersons(ctx context.Context, old, commit string, spec checklist.Spec) (passedProof, error) {
	return r.prove(ctx, proof.Change{Old: old, New: commit, MayBeEmpty: true},
		&judge{run: r, spec: spec, byPerson: true})
}

// takeOver makes the commits that a person has added since the last proof the start of the next one.
func (r *run) takeOver(ctx context.Context) error {
	s := r.ticket.State
	if s.Green == s.Tip && !s.predatesProofs() || s.Count(Loop) == 0 && len(s.Detentions) == 0 {
		s.Green = s.Tip
		return nil
	}
	old, err := r.lastPassed()
	if err != nil {
		return err
	}
	changed, err := r.ticket.Repo.Here.Changed(old, s.Tip)
	if err != nil {
		return err
	}
	hasWork := slices.ContainsFunc(changed, r.isWork)
	earlier, _ := r.ticket.Repo.files().specIn(cmp.Or(s.Green, old), s.Ticket) // before the spec, nothing is ticked
	s.Helped = (s.Helped || hasWork && s.Green != s.Tip) && len(r.spec.Since(earlier).Ticked) == 0
	if !hasWork {
		s.Green = s.Tip
		return nil
	}
	passed, err := r.provePersons(ctx, old, s.Tip, r.spec)
	switch _, failed := errors.AsType[*failure](err); {
	case err == nil:
		r.keep(passed)
	case !failed:
		return err
	case r.hasParkedWork():
		s.Green = old
	default: // the person's own failing tests are the baseline's, as they are at the start of a ticket
		s.Green = s.Tip
	}
	return nil
}

// hasParkedWork reports whether the tip may hold an agent's work that has passed no proof.
func (r *run) hasParkedWork() bool {
	s := r.ticket.State
	within := r.ticket.Repo.creator().within
	return slices.ContainsFunc(s.Detentions, func(d Detention) bool {
		taken := d.Lesson.State == lesson.Resolved || within(d.Commit, []string{s.Tip})
		provedSince := s.Green != "" && within(d.Commit, []string{s.Green})
		return d.Commit != d.From && taken && !provedSince
	})
}
