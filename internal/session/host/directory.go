package host

import (
	"context"
	"errors"
	"io"

	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/protocol"
	"chock/internal/session/history"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Directory is this machine's protocol.Directory.
type Directory struct {
	Dirs config.Dirs
	// Load finds the project and the settings of a session.
	Load func(sessionlog.Ref) (history.Stored, error)

	feeds remote.Feeds
}

// Join implements protocol.Directory.
func (d *Directory) Join(prefix string) (protocol.Remote, error) {
	ref, err := sessionlog.Store(d.Dirs.Sessions()).Find("", prefix)
	if err != nil {
		return nil, err
	}
	return d.JoinRef(ref), nil
}

// JoinRef is Join for a session that has been found already.
func (d *Directory) JoinRef(ref sessionlog.Ref) *Joined {
	return &Joined{Client: remote.NewClient(d.Dirs, ref), directory: d, ref: ref}
}

// Joined is this machine's protocol.Remote.
type Joined struct {
	*remote.Client
	directory *Directory
	ref       sessionlog.Ref
}

// Follow implements protocol.Remote.
func (j *Joined) Follow(ctx context.Context, after int64, follower protocol.Follower) error {
	feed, leave := j.directory.feeds.Join(j.directory.Dirs, j.ref, remote.RoleOf(follower))
	defer leave()
	return feed.Read(ctx, after, follower)
}

// Send implements protocol.Remote.
func (j *Joined) Send(ctx context.Context, m protocol.Message) error {
	if j.ref.Running() {
		return j.Client.Send(ctx, m)
	}
	return revive(ctx, j.directory.Dirs, j.ref, m)
}

// Diff implements protocol.Remote.
func (j *Joined) Diff(ctx context.Context, question string) (string, error) {
	if question != "" {
		return j.Client.Diff(ctx, question)
	}
	patch := &workspace.Patch{}
	err := j.writeChanges(ctx, patch)
	return patch.String(), err
}

// writeChanges writes the session's work as a patch. While the session asks whether to apply,
// it writes only what a yes would apply, since the user will take the patch for that.
func (j *Joined) writeChanges(ctx context.Context, out io.Writer) error {
	o, err := j.directory.Load(j.ref)
	if err != nil {
		return err
	}
	state, err := j.State(ctx)
	if err != nil && !errors.Is(err, remote.ErrNotRunning) {
		return err
	}
	if IsAboutApplying(state.Question) {
		return j.WriteDiff(ctx, state.Question, out)
	}
	return o.WriteChanges(ctx, out)
}

// WriteDiff writes exactly what a yes to an open question would change.
func (j *Joined) WriteDiff(ctx context.Context, q *protocol.Question, out io.Writer) error {
	if IsAboutApplying(q) && !q.HasDiff { // it asks how the approved commits are to join the branch
		o, err := j.directory.Load(j.ref)
		if err != nil {
			return err
		}
		return o.WriteApproved(ctx, out)
	}
	patch, err := j.Client.Diff(ctx, q.ID)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, patch)
	return err
}

// IsAboutApplying reports whether a yes to the question brings commits to the user's repository.
func IsAboutApplying(q *protocol.Question) bool {
	return q != nil && (q.Action == policy.WorkspaceApply || q.Action == policy.WorkspaceIntegrate)
}
