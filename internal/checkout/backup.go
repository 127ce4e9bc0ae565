package checkout

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// localChanges are uncommitted versions that are about to be replaced.
type localChanges struct {
	files, staged []file
	// unstored lists the files whose content is not yet in any git object.
	unstored []file
}

const backupPrefix = "refs/chock-dirty/"

// Backups lists the refs that hold the uncommitted work which one session or ticket replaced, oldest first. Each has
// the shape of a stash, and is never overwritten.
func (c *Checkout) Backups(owner string) ([]string, error) {
	out, err := c.Run("for-each-ref", "--format=%(refname)", backupPrefix+owner, backupPrefix+owner+"-[0-9]*")
	refs := strings.Fields(out)
	slices.SortFunc(refs, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return refs, err
}

// backUp stores local changes on top of the commit base, and returns their ref. With none, it returns "".
func (c *Checkout) backUp(s Settings, owner, base string, changes localChanges) (string, error) {
	if len(changes.files)+len(changes.staged) == 0 {
		return "", nil
	}
	taken, err := c.Backups(owner)
	if err != nil {
		return "", err
	}
	ref := backupPrefix + owner
	for n := 2; slices.Contains(taken, ref); n++ {
		ref = fmt.Sprint(backupPrefix, owner, "-", n)
	}
	// This may become the only copy, so it must be on the disk before the files go.
	durable := *c
	durable.Repo = c.WithConfig("core.fsync=committed")
	_, err = durable.Refs().Keep(ref, base, func() (string, error) {
		if _, err := hashFiles(durable.Repo, changes.unstored, "-w", "--no-filters"); err != nil {
			return "", err
		}
		index, err := durable.treeWith(base, changes.staged)
		if err != nil {
			return "", err
		}
		files, err := durable.treeWith(index, changes.files)
		if err != nil {
			return "", err
		}
		return durable.commitStash(s, "Uncommitted work that Chock replaced", base, index, files)
	})
	return ref, err
}

// treeWith writes the tree that base would have with some entries changed. Base may be "".
func (c *Checkout) treeWith(base string, files []file) (string, error) {
	dir, err := os.MkdirTemp("", "chock-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	spare := c.writer().withIndex(filepath.Join(dir, "index"))
	if _, err := spare.Run("read-tree", cmp.Or(base, "--empty")); err != nil {
		return "", err
	}
	if err := c.writer().setEntries(spare, files); err != nil {
		return "", err
	}
	return spare.Run("write-tree", "--missing-ok") // a partial clone would fetch every file
}

// TreeWithFile writes the tree that a commit would have with one more file. No worktree is involved.
func (c *Checkout) TreeWithFile(commit, path, content string) (string, error) {
	blob, err := c.Input(content, "hash-object", "-w", "--stdin")
	if err != nil {
		return "", err
	}
	return c.treeWith(commit, []file{{path, entry{fileMode, blob}}})
}

// commitStash makes a commit shaped like a stash: its tree is the files, and its last parent holds the index.
func (c *Checkout) commitStash(s Settings, message, head, index, files string) (string, error) {
	commit := []string{"commit-tree", "-m", message}
	if head != "" {
		commit = append(commit, "-p", head)
	}
	committer := s.AsUser(c.Repo)
	staged, err := committer.Run(append(commit, index)...)
	if err != nil {
		return "", err
	}
	return committer.Run(append(commit, "-p", staged, files)...)
}
