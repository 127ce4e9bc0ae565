package ticket

import (
	"cmp"
	"context"
	"fmt"

	"chock/internal/base/text"
	"chock/internal/checkout"
)

// restoreBranches makes the branches that a fetched state names.
func (t *LockedTicket) restoreBranches(ctx context.Context) error {
	if err := t.restoreBranch(ctx); err != nil {
		return err
	}
	if err := t.returnWorktree(ctx); err != nil {
		return err
	}
	d := t.State.OpenDetention()
	if d == nil {
		return nil
	}
	if parked, err := t.Repo.local(d.Branch); parked != "" || err != nil {
		return err
	}
	if d.Withheld {
		t.Repo.Out.Warn(fmt.Sprintf("the parked work may not be pushed, so it stays on %s; here, %s starts at the last passing loop", text.Line(t.State.Machine), d.Branch))
		d.Commit = d.From
	}
	return t.Repo.Here.CreateBranch(d.Branch, d.Commit, "chalk: "+detention)
}

// restoreBranch puts the ticket's branch at its tip. Commits that were only here are kept on a branch of their own.
func (t *LockedTicket) restoreBranch(ctx context.Context) error {
	const reason = "chalk: follow another machine"
	old, err := t.Repo.local(t.State.Branch)
	switch {
	case err != nil || old == t.State.Tip:
		return err
	case old == "":
		return t.Repo.Here.CreateBranch(t.State.Branch, t.State.Tip, reason)
	case !t.Repo.within(old, t.State.work()):
		kept, err := t.Repo.newBranch(detention, t.State.Ticket, old)
		if err != nil {
			return err
		}
		t.Repo.Out.Warn(fmt.Sprintf("%s went on elsewhere; what it had only here is on %s", t.State.Branch, kept))
	}
	dir, err := t.Repo.Here.WorktreeOf(t.State.Branch)
	if err != nil {
		return err
	}
	if dir != "" && !exists(dir) { // it was deleted by hand, and git still remembers it
		if _, err := t.Repo.removeWorktree(ctx, dir); err != nil {
			return err
		}
		dir = ""
	}
	if dir == "" {
		return t.Repo.Here.MoveBranch(t.State.Branch, old, t.State.Tip, reason)
	}
	return t.changeWorktree(ctx, dir, func(l *checkout.Locked) (string, error) {
		return l.Move(ctx, checkout.Move{Branch: t.State.Branch, From: old, To: t.State.Tip, Owner: t.State.Ticket.owner(), Reason: reason})
	})
}

// returnWorktree brings the ticket's worktree to its branch. A checkout that Chalk did not make, or that the person
// has put to another use, is left alone.
func (t *LockedTicket) returnWorktree(ctx context.Context) error {
	dir, err := t.Repo.Here.WorktreeOf(t.State.Branch)
	if err != nil {
		return err
	}
	if dir != "" {
		t.State.Worktree = dir
		return nil
	}
	if !t.hasWorktree() || !text.Within(t.State.Worktree, t.Repo.worktrees()) {
		t.State.Worktree = ""
		return nil
	}
	return t.changeWorktree(ctx, t.State.Worktree, func(l *checkout.Locked) (string, error) {
		_, current, err := l.Head()
		if err != nil {
			return "", err
		}
		if name, _ := OfBranch(current); name != t.State.Ticket {
			return "", checkout.Obstacle(fmt.Sprintf("it is on %s; switch it to %s", cmp.Or(current, "a detached HEAD"), t.State.Branch))
		}
		return l.Switch(ctx, t.State.Branch, t.State.Ticket.owner())
	})
}

// changeWorktree calls change under a worktree's lock, and names the backup that it returns.
func (t *LockedTicket) changeWorktree(ctx context.Context, dir string, change func(*checkout.Locked) (string, error)) error {
	worktree, err := t.Repo.in(dir)
	if err != nil {
		return err
	}
	locked, err := worktree.Here.Lock(ctx)
	if err != nil {
		return err
	}
	defer locked.Unlock()
	backup, err := change(locked)
	t.Repo.reportBackup(backup)
	if err != nil {
		return fmt.Errorf("the worktree %s was not changed: %w", dir, err)
	}
	return nil
}
