package checkout

import (
	"context"
	"slices"
)

// Write changes the files of a checkout, and leaves its index and its branch alone.
// It therefore works during an unfinished merge or rebase too.
type Write struct {
	// From is a commit with the files as they are now, and To one with the files as they are to be. Refs must keep
	// both.
	From, To string
	// Owner names the ref that keeps the uncommitted work which is replaced: see Backups.
	Owner string
}

// WriteFiles is done whole or not at all, and refuses to replace a file that is not as w.From has it.
func (l *Locked) WriteFiles(ctx context.Context, w Write) (backup string, _ error) {
	j := &journal{FilesOnly: true}
	return l.guarded(j, func() error { return l.attemptWrite(ctx, w, j) })
}

func (l *Locked) attemptWrite(ctx context.Context, w Write, j *journal) error {
	p, err := l.plan(Move{From: w.From, To: w.To, filesOnly: true})
	if err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	head, _, err := l.Head()
	if err != nil {
		return err
	}
	if err := p.noteUncommitted(head); err != nil {
		return err
	}
	if j.Backup, err = l.backUp(p.settings, w.Owner, head, p.replaced); err != nil {
		return err
	}
	j.Swaps = p.swaps
	if err := l.writer().writeJournal(j); err != nil {
		return err
	}
	if err := l.swapFiles(j.Swaps); err != nil {
		return err
	}
	return rename(l.writer().stage(newIndex), l.writer().stage(writtenMark))
}

// noteUncommitted adds to the replaced work each file that is to change, and that the commit head does not hold.
func (p *plan) noteUncommitted(head string) error {
	committed, err := p.Tree(head)
	if err != nil {
		return err
	}
	uncommitted, err := diff(p.Repo, "diff-tree", committed, p.From)
	for _, c := range uncommitted {
		_, changes := p.byPath[c.path]
		noted := slices.ContainsFunc(p.replaced.files, func(f file) bool { return f.Path == c.path })
		if changes && !noted && c.after.present() {
			p.replaced.files = append(p.replaced.files, file{c.path, c.after})
		}
	}
	return err
}
