package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
)

// Snapshot records the uncommitted work as a commit shaped like a stash, and changes neither the files nor the index.
// With nothing uncommitted, it returns "". No ref keeps the commit yet: see Keep.
//
// For each new or changed file, leaveOut returns the path to leave out in its place, or "".
// A folder that is a repository of its own is always left out.
func (c *Checkout) Snapshot(head string, leaveOut func(path string) string) (string, error) {
	s, err := c.Settings()
	if err != nil {
		return "", err
	}
	index, files, err := c.trees(s, leaveOut)
	if err != nil {
		return "", fmt.Errorf("the uncommitted work cannot be read: %w", err)
	}
	if changed, err := c.Changed(head, files); err != nil || len(changed) == 0 {
		return "", err
	}
	return c.commitStash(s, "Uncommitted work that a Chock session started from", head, index, files)
}

// SnapshotOf returns a snapshot that has the files of a commit, and nothing staged on top of head.
func SnapshotOf(c *Checkout, head, files string) (string, error) {
	s, err := c.Settings()
	if err != nil {
		return "", err
	}
	index, err := c.Tree(head)
	if err != nil {
		return "", err
	}
	return c.commitStash(s, "Files that a Chock session brought back", head, index+"^{tree}", files+"^{tree}")
}

// SnapshotIndex returns the commit that holds what was staged in a snapshot.
func (c *Checkout) SnapshotIndex(snapshot string) (string, error) {
	parents, err := c.Run("rev-parse", snapshot+"^@")
	return parents[strings.LastIndexByte(parents, '\n')+1:], err
}

// trees writes the index and the files as trees, through a copy of the index.
func (c *Checkout) trees(s Settings, leaveOut func(string) string) (index, files string, err error) {
	dir, err := os.MkdirTemp("", "chock-index-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(dir)
	if err := c.writer().copyIndex(filepath.Join(dir, "index")); err != nil {
		return "", "", err
	}
	spare := c.writer().withIndex(filepath.Join(dir, "index"))
	if index, err = spare.Run("write-tree", "--missing-ok"); err != nil { // it fails if the index has conflicts
		if err := withoutConflicts(spare); err != nil {
			return "", "", err
		}
		if index, err = spare.Run("write-tree", "--missing-ok"); err != nil {
			return "", "", err
		}
	}
	pathspecs, err := c.addable(s, leaveOut)
	if err != nil {
		return "", "", err
	}
	add := []string{"add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"}
	if s.Bool("core.sparsecheckout", false) && git.AddsSparse() {
		add = append(add, "--sparse")
	}
	_, err = spare.WithPatterns().Input(strings.Join(pathspecs, "\x00"), add...)
	if err != nil && !namedIgnoredPath(err) {
		return "", "", err
	}
	files, err = spare.Run("write-tree", "--missing-ok")
	return index, files, err
}

// namedIgnoredPath reports whether git add did its work, and then failed because a pathspec lies in an ignored folder.
// It does that even for a pathspec that excludes.
func namedIgnoredPath(err error) bool {
	failed, ok := errors.AsType[*git.Error](err)
	return ok && failed.Code == 1 && strings.Contains(failed.Stderr, "are ignored by one of your")
}

// addable returns the pathspecs of what a snapshot takes.
func (c *Checkout) addable(s Settings, leaveOut func(string) string) ([]string, error) {
	modified, err := c.modified()
	if err != nil {
		return nil, err
	}
	unchanged, err := c.onlyLookChanged(s, modified)
	if err != nil {
		return nil, err
	}
	out, err := c.Run("ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var left []string
	for _, f := range modified {
		becameRepository := f.Mode != gitlinkMode && exists(c.path(f.Path+"/.git"))
		if unchanged[f.Path] || becameRepository {
			left = append(left, f.Path)
		}
		left = append(left, leaveOut(f.Path))
	}
	for _, path := range git.SplitZ(out) {
		path, isRepository := strings.CutSuffix(path, "/") // git lists no other folder
		if isRepository {
			left = append(left, path)
		}
		left = append(left, leaveOut(path))
	}
	slices.Sort(left)
	pathspecs := []string{"."}
	for _, path := range slices.Compact(left) {
		if path != "" {
			pathspecs = append(pathspecs, ":(exclude,literal)"+path)
		}
	}
	return pathspecs, nil
}
