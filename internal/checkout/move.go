package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/base/fault"
	"chock/internal/base/git"
)

// Move takes the checked-out branch, the index and the files from one commit to another.
// Local changes at other paths stay as they are.
type Move struct {
	// Branch must be checked out, at the commit From, which is "" if it has none yet. A ref must keep To.
	Branch, From, To string
	// Snapshot, if set, is the uncommitted work that To was made from.
	// Changes that are still as it has them may be replaced.
	Snapshot string
	// Owner is the session or ticket that makes the move. It names the refs that keep replaced work: see Backups.
	Owner string
	// Reason is for the reflog.
	Reason string

	// filesOnly marks the plan of a Write.
	filesOnly bool
}

// Tip returns the commit of a branch that is checked out and free to move, or an Obstacle.
func (l *Locked) Tip(branch string) (string, error) {
	tip, current, err := l.idleHead()
	switch {
	case err != nil:
		return "", err
	case current == "":
		return "", Obstacle("the checkout has a detached HEAD")
	case current != branch:
		return "", Obstacle("the checked-out branch changed to " + current)
	}
	return tip, nil
}

func (l *Locked) idleHead() (commit, branch string, _ error) {
	operation, err := l.Unfinished()
	if err != nil {
		return "", "", err
	}
	if operation != "" {
		return "", "", Obstacle("the checkout has an unfinished " + operation)
	}
	return l.Head()
}

// Move is done whole or not at all. Once the files begin to change, ctx no longer stops it.
// It returns the ref that keeps the local changes which it replaced, if there were any.
func (l *Locked) Move(ctx context.Context, m Move) (backup string, _ error) {
	return l.transact(ctx, m, m.Branch)
}

// Switch checks out another branch, under the same rules as a Move.
func (l *Locked) Switch(ctx context.Context, branch, owner string) (backup string, err error) {
	m := Move{Owner: owner}
	if m.From, m.Branch, err = l.Head(); err != nil {
		return "", err
	}
	if m.To, err = l.Commit(branchPrefix + branch); err != nil {
		return "", err
	}
	if m.To == "" {
		return "", fmt.Errorf("there is no branch %s to check out", branch)
	}
	m.Reason = "checkout: moving from " + m.Branch + " to " + branch // git reads this form, for `git switch -`
	return l.transact(ctx, m, branch)
}

// stage is the path of a file of the move in progress.
func (wr writer) stage(name string) string { return filepath.Join(wr.c.AdminDir, "chock-move", name) }

// The stage's files and folders.
const (
	journalFile = "journal"
	newIndex    = "index"
	oldIndex    = "index-before"
	newFiles    = "new"
	oldFiles    = "old"
	// writtenMark appears at the moment when a Write counts as done.
	writtenMark = "written"
)

func (l *Locked) transact(ctx context.Context, m Move, toBranch string) (backup string, _ error) {
	j := &journal{FromBranch: m.Branch, From: m.From, ToBranch: toBranch, To: m.To}
	return l.guarded(j, func() error {
		if err := l.writer().lockIndex(ctx); err != nil {
			return err
		}
		return l.attempt(ctx, m, j)
	})
}

// guarded runs an attempt that fills in the journal, and then finishes it or rolls it back.
func (l *Locked) guarded(j *journal, attempt func() error) (backup string, _ error) {
	stopGuard := l.writer().startGuard()
	defer stopGuard()
	err := errors.Join(os.MkdirAll(l.writer().stage(newFiles), 0o777), os.MkdirAll(l.writer().stage(oldFiles), 0o777))
	if err == nil {
		err = attempt()
	}
	if err == nil {
		if err := l.finish(j); errors.Is(err, errRescued) {
			return j.Backup, err
		}
		return j.Backup, nil // the move is whole, and the next run clears what is left of the stage
	}
	if undoErr := l.recover(); undoErr != nil {
		return "", fmt.Errorf("%s may be half changed, which the next run there settles: %w (after: %s)",
			l.Dir, undoErr, err.Error()) // an Obstacle would say that the checkout is as it was
	}
	if fault.NoSpace(err) {
		return "", fmt.Errorf("there is no space to change %s, so it is as it was: %w", l.Dir, err)
	}
	return "", err
}

// attempt fills in the journal, and acts on it. After an error, the stage says what there is to undo.
func (l *Locked) attempt(ctx context.Context, m Move, j *journal) error {
	tip, err := l.Tip(m.Branch)
	if err != nil {
		return err
	}
	if tip != m.From {
		return Obstacle(fmt.Sprintf("%s moved to %s meanwhile", m.Branch, git.Short(tip)))
	}
	p, err := l.plan(m)
	if err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	j.Swaps = p.swaps
	j.HadIndex = exists(l.writer().stage(oldIndex))
	if j.Backup, err = l.backUp(p.settings, m.Owner, m.From, p.replaced); err != nil {
		return err
	}
	if err := l.writer().writeJournal(j); err != nil {
		return err
	}
	if err := l.swapFiles(j.Swaps); err != nil {
		return err
	}
	if err := p.refreshIndex(); err != nil {
		return err
	}
	if err := rename(l.writer().stage(newIndex), filepath.Join(l.AdminDir, "index")); err != nil {
		return err
	}
	return l.moveHead(j, m.Reason)
}

// refreshIndex has git look at the files that came in. Moving a file changes its time, so until then git cannot call
// it unchanged without reading it.
func (p *plan) refreshIndex() error {
	const mostNamed = 64 // git compares each named path with every entry
	if len(p.In) > 0 && len(p.In) <= mostNamed {
		args := []string{"add", "--refresh", "--"}
		for _, f := range p.In {
			args = append(args, f.Path)
		}
		// Git refuses a path that is outside a sparse checkout.
		if _, err := p.git.Run(args...); err == nil || fault.NoSpace(err) {
			return err
		}
	}
	_, _, err := p.git.Maybe("update-index", "-q", "--ignore-submodules", "--refresh")
	return err
}

// moveHead is the moment at which the move counts as done.
func (l *Locked) moveHead(j *journal, reason string) error {
	if j.ToBranch != j.FromBranch {
		_, err := l.Writable().Run("symbolic-ref", "-m", reason, "HEAD", branchPrefix+j.ToBranch)
		return err
	}
	if _, err := l.Writable().Run("update-ref", "-m", cmp.Or(reason, "chock"), branchPrefix+j.ToBranch, j.To,
		j.From); err != nil {
		return err
	}
	if j.From != "" {
		_, _ = l.Writable().Run("update-ref", "ORIG_HEAD", j.From) // a convenience, as after a merge
	}
	return nil
}

// swapFiles only renames, so it needs next to no space, and what it takes out can be put back.
func (l *Locked) swapFiles(s swaps) error {
	for i, f := range s.Out {
		if info, err := lstat(l.Dir, f.Path); err != nil {
			return err
		} else if info == nil || info.IsDir() {
			return changedMeanwhile(f.Path)
		}
		if err := rename(l.path(f.Path), l.writer().displaced(i)); err != nil {
			return err
		}
		// An editor may have saved the file since it was read.
		taken, err := l.writer().read(l.writer().displaced(i))
		if err != nil {
			return err
		}
		if taken.ID != f.ID {
			return changedMeanwhile(f.Path)
		}
	}
	for _, dir := range slices.Backward(s.OldFolders) {
		if err := rmdir(l.path(dir.Path)); err != nil {
			return err
		}
	}
	if err := l.writer().makeFolders(s.NewFolders); err != nil {
		return err
	}
	for _, f := range s.In {
		if err := l.writer().place(filepath.Join(l.writer().stage(newFiles), f.Path), f.Path); err != nil {
			return err
		}
	}
	return nil
}
