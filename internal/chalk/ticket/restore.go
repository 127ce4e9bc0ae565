package ticket

import (
	"cmp"
	"context"
	"fmt"

	"chock/internal/base/text"
	"chock/internal/checkout"
)

// restoreBranches makes the branches that a fetched state names.
func (t *Held) restoreBranches(ctx context.Context) error {
	if err := t.restoreBranch(ctx); err != nil {
		return err
	}
	if err := t.returnWorktree(ctx); err != nil {
		return err
	}
	d := t.OpenDetention()
	if d == nil {
		return nil
	}
	if parked, err := t.local(d.Branch); parked != "" || err != nil {
		return err
	}
	if d.Withheld {
		t.Voice.Warn(fmt.Sprintf("the parked work may not be pushed, so it stays on %s; here, %s starts at the last passing loop", text.Line(t.Machine), d.Branch))
		d.Commit = d.From
	}
	return t.Here.CreateBranch(d.Branch, d.Commit, "chalk: "+detention)
}

// restoreBranch puts the ticket's branch at its tip. Commits that were only here are kept on a branch of their own.
func (t *Held) restoreBranch(ctx context.Context) error {
	const reason = "chalk: follow another machine"
	old, err := t.local(t.Branch)
	switch {
	case err != nil || old == t.Tip:
		return err
	case old == "":
		return t.Here.CreateBranch(t.Branch, t.Tip, reason)
	case !t.within(old, t.work()):
		kept, err := t.newBranch(detention, t.Ticket, old)
		if err != nil {
			return err
		}
		t.Voice.Warn(fmt.Sprintf("%s went on elsewhere; what it had only here is on %s", t.Branch, kept))
	}
	dir, err := t.Here.WorktreeOf(t.Branch)
	if err != nil {
		return err
	}
	if dir != "" && !exists(dir) { // it was deleted by hand, and git still remembers it
		if _, err := t.removeWorktree(ctx, dir); err != nil {
			return err
		}
		dir = ""
	}
	if dir == "" {
		return t.Here.MoveBranch(t.Branch, old, t.Tip, reason)
	}
	return t.changeWorktree(ctx, dir, func(l *checkout.Locked) (string, error) {
		return l.Move(ctx, checkout.Move{Branch: t.Branch, From: old, To: t.Tip, Owner: t.Ticket.owner(), Reason: reason})
	})
}

// returnWorktree brings the ticket's worktree to its branch. A checkout that Chalk did not make, or that the person
// has put to another use, is left alone.
func (t *Held) returnWorktree(ctx context.Context) error {
	dir, err := t.Here.WorktreeOf(t.Branch)
	if err != nil {
		return err
	}
	if dir != "" {
		t.Worktree = dir
		return nil
	}
	if !t.hasWorktree() || !text.Within(t.Worktree, t.worktrees()) {
		t.Worktree = ""
		return nil
	}
	return t.changeWorktree(ctx, t.Worktree, func(l *checkout.Locked) (string, error) {
		_, current, err := l.Head()
		if err != nil {
			return "", err
		}
		if name, _ := OfBranch(current); name != t.Ticket {
			return "", checkout.Obstacle(fmt.Sprintf("it is on %s; switch it to %s", cmp.Or(current, "a detached HEAD"), t.Branch))
		}
		return l.Switch(ctx, t.Branch, t.Ticket.owner())
	})
}

// changeWorktree calls change under a worktree's lock, and names the backup that it returns.
func (t *Held) changeWorktree(ctx context.Context, dir string, change func(*checkout.Locked) (string, error)) error {
	worktree, err := t.in(dir)
	if err != nil {
		return err
	}
	locked, err := worktree.Here.Lock(ctx)
	if err != nil {
		return err
	}
	defer locked.Unlock()
	backup, err := change(locked)
	t.tellOfBackup(backup)
	if err != nil {
		return fmt.Errorf("the worktree %s was not changed: %w", dir, err)
	}
	return nil
}
