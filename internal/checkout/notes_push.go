package checkout

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
)

// The local NotesRef is never pushed, since it has notes on work that was never published, and so does its history.
// A push builds a commit on the remote's NotesRef instead, with the notes on the trees that it sends.

// NotesError is the error of a push whose commits arrived, and whose notes did not.
type NotesError struct{ Err error }

func (e *NotesError) Error() string {
	return fmt.Sprintf("the commits were pushed, but not their proofs (%v); "+
		"once the remote takes %s, run: chock proof push", e.Err, NotesRef)
}

// Fetch copies a remote's notes to where Read finds them. It reports whether the remote has any.
func (n Notes) Fetch(ctx context.Context, remote string) (bool, error) {
	tip, err := n.remoteTip(ctx, remote)
	if err != nil || tip == "" {
		return false, err
	}
	name := remote
	if !remoteName.MatchString(remote) { // an address, which may hold a token
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(remote)))[:16]
	}
	return true, n.c.Refs().SetRef(fetchedNotes+name, tip)
}

// remoteTip fetches the objects of a remote's notes, and returns their commit, or "". It moves no ref.
func (n Notes) remoteTip(ctx context.Context, remote string) (string, error) {
	refs, err := n.c.Pusher().RemoteRefs(ctx, remote, NotesRef)
	tip := refs[NotesRef]
	if err != nil || tip == "" {
		return "", err
	}
	// Without --refmap=, a remote's fetch setting for refs/notes/* would overwrite the local notes.
	_, err = n.c.Writable().Until(ctx).Run("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-recurse-submodules", "--refmap=", "--", remote, NotesRef)
	return tip, err
}

// Publish sends a remote the notes on those of head's latest commits that its branches have already.
// It returns the number of trees that have such a note.
func (n Notes) Publish(ctx context.Context, remote, head string) (int, error) {
	const latest = "--max-count=1000"
	push := Push{Remote: remote, Ref: NotesRef, Commit: head}
	out, err := n.c.Pusher().Outgoing(ctx, push)
	if err != nil {
		return 0, err
	}
	published := []string{head}
	if len(out.Commits) > 0 {
		published = out.Bases()
	}
	if len(published) == 0 {
		return 0, nil
	}
	trees, err := n.c.Input(strings.Join(published, "\n")+"\n",
		"log", "--no-show-signature", "--format=%T", latest, "--stdin")
	if err != nil {
		return 0, err
	}
	notes, err := n.readAll(union(nil, strings.Split(trees, "\n")))
	if err != nil || len(notes) == 0 {
		return 0, err
	}
	_, err = n.send(ctx, push, notes)
	return len(notes), err
}

// pushAddress returns where pushes to a remote go. One that fetches from elsewhere must not be sent those notes.
func (n Notes) pushAddress(remote string) string {
	// Both fail if remote is an address already.
	from, _ := n.c.RunConfigured("remote", "get-url", "--", remote)
	to, _ := n.c.RunConfigured("remote", "get-url", "--push", "--", remote)
	if to == from {
		return remote
	}
	return to
}

// send builds the notes on the remote's own, and pushes them together with other refspecs, all or none. It starts
// again if another push was first. If the remote has every note, it pushes nothing, and sent is false.
func (n Notes) send(ctx context.Context, p Push, notes map[string][]string, refspecs ...string) (sent bool, _ error) {
	address := n.pushAddress(p.Remote)
	const attempts = 20
	var refusal error
	var refusedAt string
	for range attempts {
		tip, err := n.remoteTip(ctx, address)
		if err != nil {
			return false, err
		}
		if refusal != nil && tip == refusedAt {
			break
		}
		commit, err := n.extend(tip, notes, nil)
		if err != nil || commit == tip {
			return false, err
		}
		refusal = n.c.Pusher().send(ctx, p, append([]string{commit + ":" + NotesRef}, refspecs...)...)
		if refusal == nil {
			return true, nil
		}
		refusedAt = tip
	}
	return false, refusal
}

// outgoing returns the notes on the commits that a push sends, and on its tips.
func (n Notes) outgoing(out *Outgoing) (map[string][]string, error) {
	var names strings.Builder
	for _, commit := range out.Commits {
		names.WriteString(commit.ID + "^{tree}\n")
	}
	for _, tip := range out.Tips() {
		names.WriteString(tip + "^{tree}\n")
	}
	trees, err := n.c.Input(names.String(), "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return nil, err
	}
	return n.readAll(union(nil, strings.Split(trees, "\n")))
}

// sendWithNotes moves the ref and the notes in one transaction. So no note is published for a commit that is refused,
// and the CI job that the commits start finds their notes.
func (ps Pusher) sendWithNotes(ctx context.Context, out *Outgoing) error {
	n := ps.c.Notes()
	work := out.Commit + ":" + out.Ref
	notes, err := n.outgoing(out)
	if len(notes) > 0 {
		// If this fails, the two pushes below tell which of the refs was refused, and why.
		if sent, _ := n.send(ctx, out.Push, notes, work); sent {
			return nil
		}
	}
	if err := ps.send(ctx, out.Push, work); err != nil {
		return err
	}
	if len(notes) > 0 {
		_, err = n.send(ctx, Push{Remote: out.Remote}, notes)
	}
	if err != nil {
		return &NotesError{err}
	}
	return nil
}
