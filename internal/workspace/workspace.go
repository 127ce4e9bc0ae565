package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"chock/internal/base/fsutil"
	"chock/internal/checkout"
	"chock/internal/sandbox"
	"chock/internal/sessionlog"
)

// Origin is what a workspace was made from.
type Origin struct {
	Base, Branch string
	// Snapshot holds the uncommitted work that was brought in, if any.
	Snapshot string
	// Apart is set if the work is not meant for the branch that the user has checked out.
	// It goes to Branch, or stays at the session's ref if there is none.
	Apart bool
	// Conflict is set if the snapshot holds a conflict that the user's git had stopped at.
	Conflict *sessionlog.Conflict
}

// Workspace is one session's folder. Its name is the session's id.
type Workspace struct {
	Dir     string
	Project *Project
	Origin
	// Settings is the project's chock.zon, or nil if it has none.
	Settings []byte
	// Binds are the paths outside git that are brought in.
	Binds []Bound
	// Denied lists what tools made and a rule keeps out.
	Denied []string
	// Clean is set if the workspace is to prove a commit. Of the ignored paths it then has only the dependencies, and
	// what the project's own settings bind.
	Clean bool
	// Reused is set if the checkout outlasts its sandboxes, and is given what was built from other commits. Its files
	// then never get the times of the person's.
	Reused bool
	// Traced is set if each commit that leaves the workspace must name the session in a trailer.
	Traced bool
	// Outputs is the project's cache for build folders that lie in the checkout.
	Outputs string
	// Inherited is the tree that a subagent started from.
	Inherited string
	// WriteLayer, if set, is the layer that takes all that a sandbox writes to the checkout.
	WriteLayer string
	// RecordedRefs, if set, are the refs that a new workspace gets in place of the project's own.
	RecordedRefs checkout.RefList
	// Distant is set if the agent is on another machine. Relayed is set on that machine, whose Project is only a copy
	// of the person's.
	Distant *Distant
	Relayed bool

	// sub is the path of a submodule's workspace, within the session's.
	sub string
	// decoded holds the filtered paths that a ticket's agent wrote itself, and so does not have in their stored form.
	decoded map[string]bool
	// stages holds the index entries for the sides of Conflict, until the workspace is filled.
	stages string

	lock *os.File
	box  *sandbox.Sandbox
	env  []string
}

// ID is the session's id.
func (w *Workspace) ID() string { return filepath.Base(w.Dir) }

// Files is the host's path to the checkout, or to an overlay's changes.
func (w *Workspace) Files() string {
	if w.isOverlay() {
		return sandbox.Upper(w.overlay().layer())
	}
	return filepath.Join(w.Dir, "work", w.sub)
}

// Ref is where approved work goes.
func (w *Workspace) Ref() string { return "refs/chock/" + w.ID() }

// pin keeps a `git gc` in the project from taking the objects that are borrowed.
func (w *Workspace) pin() string { return "refs/chock-base/" + w.ID() }

// resultRef keeps a commit that was made for the project, until a branch has it.
func (cm Commits) resultRef() string { return "refs/chock-result/" + cm.w.ID() }

// Keep has write store such a commit in the project, and keeps it for as long as the workspace lasts.
func (cm Commits) Keep(write func() (string, error)) (string, error) {
	return cm.w.Project.Refs().Keep(cm.resultRef(), cm.w.Base, write)
}

func (w *Workspace) gitDir() string { return filepath.Join(w.Dir, "git", w.modules().module()) }

// ReadyMark is a file made when the checkout was completed.
func (w *Workspace) ReadyMark() string { return filepath.Join(w.Dir, "ready") }

// Ready reports whether the checkout was completed.
func (w *Workspace) Ready() bool { return exists(w.ReadyMark()) }

// Forget marks the checkout as one that is not to be used again.
func (w *Workspace) Forget() error { return os.RemoveAll(w.ReadyMark()) }

// ErrLive means that a session, or what is left of one, still uses the workspace.
var ErrLive = errors.New("the workspace is in use")

// Lock takes the workspace, waiting up to patience. The sandbox and every git
// inherit the lock, so a new run waits for the remains of a killed one.
func (w *Workspace) Lock(patience time.Duration) (*os.File, error) {
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), patience, ErrLive)
	defer cancel()
	f, err := fsutil.LockForChildren(ctx, w.Dir, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	w.lock = f
	if w.Project != nil {
		w.Project.Hold = f
	}
	return f, nil
}

// Unlock lets go of the workspace.
func (w *Workspace) Unlock() {
	if w.lock != nil {
		_ = w.lock.Close()
		w.lock = nil
	}
}

// Prepare readies the folder for its owner's sandbox: it clears what a killed run
// left half done, and makes the folders that are to be mounted.
func (w *Workspace) Prepare() error {
	if w.Project.plain {
		return errors.Join(os.MkdirAll(sandbox.Upper(w.overlay().layer()), 0o755), os.MkdirAll(w.shared(), 0o755))
	}
	if err := errors.Join(os.MkdirAll(w.shared(), 0o755), os.MkdirAll(w.Lender().loans(), 0o755)); err != nil {
		return err
	}
	if w.Ready() {
		return filepath.WalkDir(w.gitDir(), func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.Type().IsRegular() && filepath.Ext(path) == ".lock" {
				return os.Remove(path)
			}
			return nil
		})
	}
	if err := errors.Join(RemoveAll(w.Files()), RemoveAll(w.gitDir()), os.MkdirAll(w.gitDir(), 0o755)); err != nil {
		return err
	}
	// The agent's repository is mounted over this empty one. A person's git in
	// the checkout finds this one, and none of the agent's hooks or settings.
	return writeFiles(filepath.Join(w.Files(), ".git"), map[string]string{
		"HEAD": "ref: refs/heads/chock-workspace\n", "objects/.keep": "", "refs/.keep": "",
	})
}

// Remove deletes the workspace, and its pin if the project is known.
func (w *Workspace) Remove() error {
	if w.Project != nil && w.Ready() {
		returnOutputs(w)
	}
	// The mark goes first, so that half a workspace is never taken for a whole one.
	if err := w.Forget(); err != nil {
		return err
	}
	if w.Project != nil && !w.Project.plain {
		if err := unpin(w); err != nil {
			return err
		}
	}
	return RemoveAll(w.Dir)
}

func unpin(w *Workspace) error {
	err := w.Project.Refs().DeleteRefs(w.pin(), w.pin()+trialSuffix, w.commits().resultRef())
	for _, sub := range w.modules().submodules() {
		err = errors.Join(err, unpin(sub))
	}
	return err
}

// Size adds up the files below dir.
func Size(dir string) int64 {
	var total int64
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil // count what can be seen
	})
	return total
}
