package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"chock/internal/config"
	"chock/internal/sandbox"
	"chock/internal/toolchain"
)

// Origin is what a workspace was made from.
type Origin struct {
	Base, Branch string
	// Snapshot holds the uncommitted work that was brought in, if any.
	Snapshot string
}

// Workspace is one session's folder. Its name is the session's id.
type Workspace struct {
	Dir     string
	Project *Project
	Origin
	// Settings is the project's chock.zon, or nil if it has none.
	Settings []byte

	lock *os.File
	box  *sandbox.Sandbox
	env  []string
}

// ID is the session's id.
func (w *Workspace) ID() string { return filepath.Base(w.Dir) }

// Files is the host's path to the checkout.
func (w *Workspace) Files() string { return filepath.Join(w.Dir, "work") }

// Ref is where approved work goes.
func (w *Workspace) Ref() string { return "refs/chock/" + w.ID() }

// pin keeps a `git gc` in the project from taking the objects that are borrowed.
func (w *Workspace) pin() string { return "refs/chock-base/" + w.ID() }

func (w *Workspace) gitDir() string { return filepath.Join(w.Dir, "git") }

func (w *Workspace) readyMark() string { return filepath.Join(w.Dir, "ready") }

// Ready reports whether the checkout was completed.
func (w *Workspace) Ready() bool { return exists(w.readyMark()) }

// Forget marks the checkout as one that is not to be used again.
func (w *Workspace) Forget() error { return os.RemoveAll(w.readyMark()) }

// ErrLive means that a session, or what is left of one, still uses the workspace.
var ErrLive = errors.New("the workspace is in use")

// Lock takes the workspace, waiting up to patience. The sandbox and every git
// inherit the lock, so a new run waits for the remains of a killed one.
func (w *Workspace) Lock(patience time.Duration) (*os.File, error) {
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.Open(w.Dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			break
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(err, f.Close())
		}
		if !time.Now().Before(deadline) {
			return nil, errors.Join(ErrLive, f.Close())
		}
	}
	if w.lock = f; w.Project != nil {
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

// Tidy readies the folder for its owner's sandbox: it clears what a killed run
// left half done, and makes the folders that are to be mounted.
func (w *Workspace) Tidy() error {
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

// Mounts puts the workspace at the project's own path.
func (w *Workspace) Mounts() []sandbox.Mount {
	root := w.Project.Root
	mounts := []sandbox.Mount{
		{Kind: sandbox.Writable, Source: w.Files(), Target: root},
		{Kind: sandbox.Writable, Source: w.gitDir(), Target: filepath.Join(root, ".git")},
	}
	for i, dir := range w.Project.objectDirs() {
		mounts = append(mounts, sandbox.Mount{Kind: sandbox.ReadOnly, Source: dir, Target: borrowedObjects(i)})
		if exists(filepath.Join(dir, "info", "alternates")) { // its paths mean nothing inside
			mounts = append(mounts, sandbox.Mount{Kind: sandbox.EmptyFile, Target: borrowedObjects(i) + "/info/alternates"})
		}
	}
	if w.Settings != nil {
		mounts = append(mounts, sandbox.Mount{Kind: sandbox.Frozen, Target: filepath.Join(root, config.ProjectFile)})
	}
	return mounts
}

func borrowedObjects(i int) string { return fmt.Sprintf("%s/objects/%d", toolchain.Inside, i) }

// Remove deletes the workspace, and its pin if the project is known.
func (w *Workspace) Remove() error {
	// The mark goes first, so that half a workspace is never taken for a whole one.
	if err := w.Forget(); err != nil {
		return err
	}
	if w.Project != nil {
		if _, err := w.Project.Run("update-ref", "-d", w.pin()); err != nil {
			return err
		}
	}
	return RemoveAll(w.Dir)
}

// Size adds up the workspace's files.
func (w *Workspace) Size() int64 {
	var total int64
	_ = filepath.WalkDir(w.Dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil // count what can be seen
	})
	return total
}
