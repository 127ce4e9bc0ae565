package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/workspace"
)

// Prior is the finished work of a ticket that another comes after.
type Prior struct {
	Ticket Name   `json:"ticket"`
	Commit string `json:"commit"`
}

// join merges the work that the ticket comes after. A *setback means that a person must.
func (t *LockedTicket) join(ctx context.Context) error {
	for _, p := range t.State.After {
		if t.State.From != "" || t.Repo.within(p.Commit, []string{t.State.Tip}) { // later, a person may rebase
			continue
		}
		if err := t.merge(ctx, p); err != nil {
			return err
		}
		t.infof("merged the work of %s", p.Ticket)
	}
	if len(t.State.After) > 0 {
		t.State.From = cmp.Or(t.State.From, t.State.Tip)
	}
	return nil
}

// merge works aside, so that the worktree never holds half a merge.
func (t *LockedTicket) merge(ctx context.Context, p Prior) error {
	aside := &workspace.Workspace{Dir: t.folder.path(t.benchName() + "-merge"), Project: t.Repo.Here}
	aside.Base = t.State.Tip
	aside.Branch = t.State.Branch
	if err := os.MkdirAll(aside.Dir, 0o700); err != nil {
		return err
	}
	defer aside.Remove() //nolint:errcheck // the next merge uses what is left
	result, conflicts, err := aside.Git().Commits.Merge(p.Commit, fmt.Sprintf("%s: merge %s", t.State.Ticket, p.Ticket))
	if len(conflicts) > 0 {
		return clash(p, text.Some(conflicts))
	}
	if err != nil {
		return err
	}
	backup, err := aside.Git().Commits.Land(ctx, result, t.State.Ticket.owner())
	t.Repo.reportBackup(backup)
	if obstacle, ok := errors.AsType[checkout.Obstacle](err); ok {
		return clash(p, obstacle.Error())
	}
	if err == nil {
		t.State.Tip = result
	}
	return err
}

func clash(p Prior, where string) *failure {
	return about(fmt.Sprintf("the work of %s could not be merged (%s)", p.Ticket, text.Flat(where, 300)),
		fmt.Sprintf("on the detention branch, run `git merge %s`, resolve it, and commit", git.Short(p.Commit)), "merge conflict: "+where)
}

// ownStart is the commit after which the ticket's own work begins.
func (t *LockedTicket) ownStart() (string, error) {
	fork, err := t.Repo.forkPoint(t.State.Base, t.State.Tip)
	if t.State.From != "" && t.Repo.within(t.State.From, []string{t.State.Tip}) && t.Repo.within(fork, []string{t.State.From}) {
		return t.State.From, nil
	}
	return fork, err
}
