package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chock/internal/base/text"
)

// errNotApplied ends a run whose work is done and kept, but is not where the person wanted it.
var errNotApplied = errors.New("the work is kept, but did not arrive")

// allArrived checks, once nothing is left uncommitted, that the person has all of the work.
func (ap *applier) allArrived(ctx context.Context) error {
	extras, err := ap.s.ws.Uncommittable(ctx, ap.s.record.Written)
	switch {
	case err != nil:
		return err
	case len(extras) > 0 && ap.s.parent != nil:
		ap.s.Screen.Warn(text.Line(fmt.Sprintf("only commits come back, so %s keeps %s",
			ap.s.ws.Files(), text.ListSome(extras))))
		return fmt.Errorf("%w, and only a commit comes back: %s", errUncommitted, text.Line(text.ListSome(extras)))
	case ap.blocked != nil:
		return fmt.Errorf("%w: %s", errNotApplied, text.Line(ap.blocked.Error()))
	case len(extras) > 0:
		return fmt.Errorf("some of %w: only commits come back, and the agent also made %s",
			errNotApplied, text.Line(text.ListSome(extras)))
	}
	return nil
}

// nothingLeft checks that removing the workspace would lose nothing. It looks
// again after the question, because a person may have worked there meanwhile.
func (ap *applier) nothingLeft(ctx context.Context) error {
	if ap.s.ws.Git() == nil {
		return nil
	}
	left, err := ap.leftOver(ctx)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		extras, _ := ap.s.ws.Uncommittable(ctx, ap.s.record.Written) // the workspace is kept either way
		return fmt.Errorf("%w, and only a commit comes back: %s",
			errUncommitted, text.Line(text.ListSome(append(left, extras...))))
	}
	if err := ap.allArrived(ctx); err != nil {
		return err
	}
	return ap.s.subagents.warnOfUnmerged(ctx)
}

func (ap *applier) leftOver(ctx context.Context) ([]string, error) {
	if ap.offeredFiles != "" {
		return ap.s.fileApplier().leftOver(ctx)
	}
	left, err := ap.s.ws.Leftovers(ctx, ap.isDelivered)
	if err != nil {
		return nil, err
	}
	head, err := ap.s.ws.Git().Commits.Head(ctx)
	if err == nil && head != ap.offered {
		left = append(left, "commits made after the question was asked")
	}
	return left, err
}

// isDelivered reports whether a branch's commit has reached the project, or is reported as blocked anyway.
func (ap *applier) isDelivered(commit string) bool {
	return ap.blocked != nil || ap.s.record.Delivered(commit)
}

// overlayUnchanged returns errNotApplied if an overlay has work in it, since that never reaches the folder by itself.
func (ap *applier) overlayUnchanged() error {
	c, err := ap.s.ws.Overlay().Changes()
	if err != nil {
		return err
	}
	if c.Count() == 0 {
		ap.s.Screen.Info("no files were changed")
		return nil
	}
	names := slices.Concat(c.Written, c.Deleted)
	for _, skipped := range c.Skipped {
		names = append(names, skipped[0])
	}
	return fmt.Errorf("%w: the project is not in git, so the workspace has %s, and your own files are as they were: %s",
		errNotApplied, text.Count(c.Count(), "change"), text.Line(text.ListSome(names)))
}
