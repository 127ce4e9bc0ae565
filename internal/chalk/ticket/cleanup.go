package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/checkout"
)

// Sweep is what a clean-up would do. Do checks all of it again, since a question may be open for long.
type Sweep struct {
	repo     *Repo
	settings chalkconf.Settings
	branches []sweptBranch
}

// sweptBranch is a ticket's branch, as it was when the clean-up was planned.
type sweptBranch struct {
	ticket                 Name
	name, commit, worktree string
	// safe is set if it is merged or pushed, and is no detention.
	safe bool
}

// PlanSweep looks at the worktrees and branches of every ticket that is not running.
func (r *Repo) PlanSweep(ctx context.Context) (*Sweep, error) { return r.planSweep(ctx, "") }

// planSweep looks at one ticket's, or with "" at all.
func (r *Repo) planSweep(ctx context.Context, ticket Name) (*Sweep, error) {
	settings, err := r.Settings()
	if err != nil {
		return nil, err
	}
	refs, err := r.Here.Run("for-each-ref", "--format=%(refname:strip=2)%00%(objectname)%00%(worktreepath)%00",
		"refs/heads/"+home, "refs/heads/"+tutoring, "refs/heads/"+detention)
	if err != nil {
		return nil, err
	}
	s := &Sweep{repo: r, settings: settings}
	for entry := range strings.SplitSeq(refs+"\n", "\x00\n") {
		fields := strings.Split(entry, "\x00")
		name, _ := OfBranch(fields[0])
		if name == "" || ticket != "" && name != ticket {
			continue
		}
		b := sweptBranch{ticket: name, name: fields[0], commit: fields[1], worktree: fields[2]}
		err := s.check(ctx, b)
		if obstacle, ok := errors.AsType[checkout.Obstacle](err); ok {
			s.tellKept(b, obstacle)
			continue
		}
		if err != nil {
			return nil, err
		}
		if b.safe, err = s.isSafe(b); err != nil {
			return nil, err
		}
		s.branches = append(s.branches, b)
	}
	return s, nil
}

const errRunning = checkout.Obstacle("it is running")

// check returns the Obstacle that keeps a branch and its worktree.
func (s *Sweep) check(ctx context.Context, b sweptBranch) error {
	switch _, running := s.repo.Folder(b.ticket).Holder(); {
	case running:
		return errRunning
	case b.worktree == "":
		return nil
	case b.worktree == s.repo.Here.Root:
		return checkout.Obstacle("you are in it")
	case !text.Within(b.worktree, s.repo.creator().worktrees()):
		return checkout.Obstacle("Chalk did not make it")
	}
	return s.repo.Here.Worktrees().CheckRemovable(ctx, b.worktree)
}

func (s *Sweep) isSafe(b sweptBranch) (bool, error) {
	r := s.repo
	state, err := r.Folder(b.ticket).Load()
	if _, kind := OfBranch(b.name); err != nil || kind == detention {
		return false, err
	}
	base, _ := r.Remotes().baseBranch(cmp.Or(state.Base, s.settings.BaseBranch)) // with none, nothing counts as merged
	remote, _ := r.Remotes().Remote()
	pushed, _ := r.Here.Commit("refs/remotes/" + remote + "/" + b.ticket.Branch())
	tips, err := r.Remotes().tips(base)
	if err != nil {
		return false, err
	}
	return r.creator().within(b.commit, append(tips, pushed, state.Pushed)), nil
}

func (s *Sweep) tellKept(b sweptBranch, why checkout.Obstacle) {
	s.repo.Out.Info(text.Line(fmt.Sprintf("kept %s: %s", cmp.Or(b.worktree, b.name), why)))
}

// Unsafe lists the branches that are detentions, or neither merged nor pushed.
func (s *Sweep) Unsafe() (names []string) {
	for _, b := range s.branches {
		if !b.safe {
			names = append(names, b.name)
		}
	}
	return names
}

// Do removes the clean worktrees and the safe branches, and with all the other branches too.
func (s *Sweep) Do(ctx context.Context, all bool) error {
	r := s.repo
	if unsafe := s.Unsafe(); !all && len(unsafe) > 0 {
		r.Out.Info("kept the unmerged and detention branches, which --all deletes: " + text.ListSome(unsafe))
	}
	if len(s.doomed(all)) == 0 {
		r.Out.Info("there is nothing to clean up")
	}
	err := s.removeEach(ctx, all)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(err, r.closeSwept(), s.removeFleetRefs(ctx))
}

func (s *Sweep) doomed(all bool) []sweptBranch {
	return slices.DeleteFunc(slices.Clone(s.branches),
		func(b sweptBranch) bool { return !all && !b.safe && b.worktree == "" })
}

func (s *Sweep) removeEach(ctx context.Context, all bool) (err error) {
	for _, b := range s.doomed(all) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		removeErr := s.remove(ctx, b, all)
		if obstacle, ok := errors.AsType[checkout.Obstacle](removeErr); ok {
			s.tellKept(b, obstacle)
		} else {
			err = errors.Join(err, removeErr)
		}
	}
	_ = os.Remove(s.repo.creator().worktrees()) // if it is empty
	return err
}

// remove holds the ticket's lock, so that no run starts in what is being removed.
func (s *Sweep) remove(ctx context.Context, b sweptBranch, all bool) error {
	r := s.repo
	if err := r.claimState(); err != nil {
		return err
	}
	lock, err := r.Folder(b.ticket).lock(0)
	if errors.Is(err, ErrBusy) {
		return errRunning
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := s.unchanged(b); err != nil {
		return err
	}
	if b.worktree != "" {
		caches, err := r.Worker().removeWorktree(ctx, b.worktree)
		if err != nil {
			return err
		}
		removed := "removed " + b.worktree
		if len(caches) > 0 {
			removed += ", with its ignored caches: " + strings.Join(caches, ", ")
		}
		r.Out.Info(text.Line(removed))
	}
	if !b.safe && !all {
		return nil
	}
	keptAt, err := r.Here.Refs().DeleteBranch(b.name, b.commit)
	if err != nil {
		return err
	}
	r.Out.Info(fmt.Sprintf("deleted %s, which was at %s; %s has its commits", b.name, git.Short(b.commit), keptAt))
	if strings.HasPrefix(keptAt, checkout.DeletedPrefix) {
		r.Out.Info("to drop them for good: git update-ref -d " + keptAt)
	}
	return nil
}

// unchanged returns an Obstacle unless the branch is as the person was shown it.
func (s *Sweep) unchanged(b sweptBranch) error {
	state, err := s.repo.Folder(b.ticket).Load()
	if err != nil {
		return err
	}
	if state.Phase == Running {
		return checkout.Obstacle("its last run's work is not parked yet")
	}
	commit, err := s.repo.Remotes().local(b.name)
	if err != nil {
		return err
	}
	worktree, err := s.repo.Here.Refs().WorktreeOf(b.name)
	if err != nil {
		return err
	}
	if commit != b.commit || worktree != b.worktree {
		return checkout.Obstacle("it moved meanwhile")
	}
	return nil
}

// closeSwept brings the run files in line with the branches that are left.
func (r *Repo) closeSwept() (err error) {
	for _, name := range r.Names() {
		t, holdErr := r.lock(name, nil, 0)
		if errors.Is(holdErr, ErrBusy) {
			continue
		}
		if holdErr != nil {
			err = errors.Join(err, holdErr)
			continue
		}
		err = errors.Join(err, t.closer().closeIfSwept())
		t.Release()
	}
	return err
}

// closer records and reports how a run ended.
type closer struct {
	t *LockedTicket
}

func (l *LockedTicket) closer() closer { return closer{l} }

func (cl closer) closeIfSwept() error {
	if cl.t.State.Phase == Running { // its work waits to be parked
		return nil
	}
	if d := cl.t.State.OpenDetention(); d != nil {
		parked, err := cl.t.Repo.Remotes().local(d.Branch)
		if err != nil {
			return err
		}
		if parked == "" {
			cl.t.State.Phase = Stopped
			d.Open = false
		}
	}
	tip, err := cl.t.Repo.Remotes().local(cl.t.State.Branch)
	if err != nil {
		return err
	}
	if tip == "" && cl.t.State.OpenDetention() == nil && !cl.t.State.Ended() {
		cl.t.State.Phase = Closed
		cl.t.State.Detail = ""
	}
	return cl.t.save()
}
