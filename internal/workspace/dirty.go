package workspace

import (
	"errors"
	"slices"
	"strings"

	"chock/internal/git"
	"chock/internal/text"
)

// makeWay lets local changes yield to the result, if they were brought into the
// workspace and are still as they were. It sets those paths to their final
// content, which a fast-forward then accepts, and returns a way to undo that.
func (w *Workspace) makeWay(r git.Repo, from, to string, changed []string) (yielding []string, undo func() error, err error) {
	undo = func() error { return nil }
	if w.Snapshot == "" {
		return nil, undo, nil
	}
	index, files, err := w.Project.trees()
	if err != nil {
		return nil, undo, err
	}
	diff := func(a, b string) []string {
		paths, diffErr := r.Changed(a, b)
		err = errors.Join(err, diffErr)
		return paths
	}
	local := among(changed, slices.Concat(diff(from, files), diff(from, index)), true)
	// Content is safe to replace if the snapshot, the branch or the result has it too.
	onlyCopy := func(tree string, holders ...string) []string {
		paths := local
		for _, holder := range holders {
			paths = among(paths, diff(holder, tree), true)
		}
		return paths
	}
	lost := slices.Concat(onlyCopy(files, w.Snapshot, from, to), onlyCopy(index, w.snapshotIndex(), w.Snapshot, from, to))
	switch slices.Sort(lost); {
	case err != nil || len(local) == 0:
		return nil, undo, err
	case len(lost) > 0:
		return nil, undo, Obstacle("local changes would be lost: " + text.Some(slices.Compact(lost)))
	}
	if _, err := r.Run("update-ref", w.DirtyRef(), w.Snapshot); err != nil {
		return nil, undo, err
	}
	undo = func() error {
		return errors.Join(move(r, to, files, local), stage(r, index, local))
	}
	if err := move(r, files, to, local); err != nil {
		return nil, undo, errors.Join(err, stage(r, index, local))
	}
	return local, undo, nil
}

// stage sets the index entries of paths to what tree has.
func stage(r git.Repo, tree string, paths []string) error {
	_, err := r.Input(strings.Join(paths, "\x00"), "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", tree)
	return err
}

// move takes paths, in the index and on disk, from what one tree has to what another has.
func move(r git.Repo, from, to string, paths []string) error {
	differing, err := r.Changed(from, to)
	if err == nil {
		err = stage(r, from, paths)
	}
	if paths = among(paths, differing, true); err != nil || len(paths) == 0 {
		return err
	}
	_, err = r.Input(strings.Join(paths, "\x00"), "restore", "--staged", "--worktree", "--source="+to, "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}
