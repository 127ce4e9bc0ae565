package remote

import (
	"context"
	"errors"
	"io"

	"chock/internal/policy"
	"chock/internal/session"
)

// Applies reports whether a yes to the question brings commits to the person's repository.
func (q *Question) Applies() bool {
	return q != nil && (q.Action == policy.WorkspaceApply || q.Action == policy.WorkspaceIntegrate)
}

// WriteDiff writes exactly what a yes to an open question would change. The options name the client's session.
func (c *Client) WriteDiff(ctx context.Context, q *Question, o session.Options, out io.Writer) error {
	if q.Applies() && !q.HasDiff { // it asks how the commits that were approved are to join the branch
		return session.Approved(ctx, o, out)
	}
	patch, err := c.Diff(ctx, q.ID)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, patch)
	return err
}

// WriteChanges writes a session's work as a patch. While the session asks whether to apply,
// that is only what a yes would apply, since the person will take it for that.
func WriteChanges(ctx context.Context, o session.Options, out io.Writer) error {
	owner := NewClient(o.Dirs, *o.Resume)
	state, err := owner.State(ctx)
	if err != nil && !errors.Is(err, ErrNotRunning) {
		return err
	}
	if state.Question.Applies() {
		return owner.WriteDiff(ctx, state.Question, o, out)
	}
	return session.Changes(ctx, o, out)
}
