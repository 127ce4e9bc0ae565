package session

import (
	"context"
	"fmt"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// A conversation goes on after work has failed to arrive, so it has no exit code to say that with.

// applyOrExplain is /apply. Approved work that could not join the branch fails the input.
func (c *conversation) applyOrExplain(ctx context.Context, message string) error {
	before := c.record.Applied
	if err := c.applyNow(ctx, message, false); err != nil {
		return err
	}
	return c.blockedSince(before)
}

// offerOrExplain follows a reply to an editor, whose person would otherwise take the work to be in their files.
func (c *conversation) offerOrExplain(ctx context.Context) error {
	before := c.record.Applied
	if err := c.offerNew(ctx); err != nil {
		return err
	}
	if c.ws.Git() != nil {
		return c.blockedSince(before)
	}
	changes, err := c.ws.Overlay().Changes()
	if err != nil || changes.Count() == 0 {
		return err
	}
	c.Screen.Warn(fmt.Sprintf("not applied: the project is not in git, so your own files lack %s\n"+
		"to take the work, close this session and run: chock workspace adopt %s",
		text.Count(changes.Count(), "change"), c.ID))
	return nil
}

// blockedSince returns errNotApplied if an apply later than the given one met an obstacle.
func (c *conversation) blockedSince(earlier *sessionlog.WorkspaceApply) error {
	if c.record.Applied == earlier || c.applier.blocked == nil {
		return nil
	}
	return fmt.Errorf("%w: it is at %s", errNotApplied, c.ws.Ref())
}
