package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/base/fault"
	"chock/internal/base/git"
)

// refLockLife is far longer than git holds the lock on one ref.
var refLockLife = 5 * time.Second

// Refs creates, moves and deletes the repository's refs.
type Refs struct {
	c *Checkout
}

// Refs returns the [Refs].
func (c *Checkout) Refs() Refs { return Refs{c} }

// claimRef refuses a ref that is not Chock's or Chalk's own, since moving it could strand the person's commits.
// It removes a lock on the ref that outlasts refLockLife, which a git that died has left.
func (rf Refs) claimRef(ref string) error {
	isOwn := strings.HasPrefix(ref, "refs/chock") || strings.HasPrefix(ref, "refs/chalk/") || ref == NotesRef
	if !isOwn || strings.Contains(ref, "..") {
		return fmt.Errorf("%s was not changed, because it is not one of Chock's own refs", ref)
	}
	lock := filepath.Join(rf.c.CommonDir, ref+".lock")
	first, err := os.Lstat(lock)
	if err != nil {
		return nil
	}
	for deadline := time.Now().Add(refLockLife); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if now, err := os.Lstat(lock); err != nil || !now.ModTime().Equal(first.ModTime()) {
			return nil
		}
	}
	_ = os.Remove(lock) // if it stays, git names it
	return nil
}

// SetRef points one of Chock's own refs at an object. Its reflog keeps the earlier ones alive.
func (rf Refs) SetRef(ref, id string) error {
	if err := rf.claimRef(ref); err != nil {
		return err
	}
	_, err := rf.c.Writable().Run("update-ref", "--create-reflog", "-m", "chock", ref, id)
	return err
}

// DeleteRefs removes some of Chock's own refs, where they exist.
func (rf Refs) DeleteRefs(refs ...string) error {
	var commands strings.Builder
	for _, ref := range refs {
		if err := rf.claimRef(ref); err != nil {
			return err
		}
		commands.WriteString("delete " + ref + "\n")
	}
	_, err := rf.c.Writable().Input(commands.String(), "update-ref", "--stdin")
	return err
}

// Keep has write store a commit, and points ref at it. Known is a commit that a ref keeps already, or "".
// Until the ref is set, a `git gc --prune=now` may take the new objects, so write may be called again.
// If write returns "", there is nothing to keep.
func (rf Refs) Keep(ref, known string, write func() (string, error)) (string, error) {
	return rf.keep(ref, write, func(id string) error { return rf.c.Whole(id, known) })
}

// KeepBare is Keep for a commit whose tree and parents are kept already, so that there is nothing else to look for.
func (rf Refs) KeepBare(ref string, write func() (string, error)) (string, error) {
	return rf.keep(ref, write, func(string) error { return nil })
}

func (rf Refs) keep(ref string, write func() (string, error), check func(id string) error) (id string, err error) {
	const attempts = 3
	for range attempts {
		id, err = write()
		if err == nil && id != "" {
			err = rf.SetRef(ref, id)
		}
		if err == nil && id != "" {
			err = check(id)
		}
		if _, fromGit := errors.AsType[*git.Error](err); !fromGit || fault.NoSpace(err) {
			break
		}
	}
	return id, err
}

// Reachable reports whether a ref keeps a commit. Only refs under the given prefixes count.
func (rf Refs) Reachable(commit string, prefixes ...string) (bool, error) {
	args := []string{"for-each-ref", "--count=1", "--format=%(refname)", "--contains", commit}
	out, err := rf.c.Run(append(args, prefixes...)...)
	return out != "", err
}

// CreateBranch makes a branch that does not exist.
func (rf Refs) CreateBranch(branch, commit, reason string) error {
	return rf.moveBranch(branch, "", commit, reason)
}

// MoveBranch moves a branch that no worktree has checked out, if it still is at from. Another ref must keep from.
func (rf Refs) MoveBranch(branch, from, to, reason string) error {
	if err := rf.notCheckedOut(branch); err != nil {
		return err
	}
	return rf.moveBranch(branch, from, to, reason)
}

func (rf Refs) moveBranch(branch, from, to, reason string) error {
	_, err := rf.c.Writable().Run("update-ref", "--create-reflog", "-m", reason, branchPrefix+branch, to, from)
	return err
}

// WorktreeOf returns the worktree that has a branch checked out, or "".
func (rf Refs) WorktreeOf(branch string) (string, error) {
	return rf.c.Run("for-each-ref", "--count=1", "--format=%(worktreepath)", branchPrefix+branch)
}

func (rf Refs) notCheckedOut(branch string) error {
	worktree, err := rf.WorktreeOf(branch)
	if worktree != "" {
		return Obstacle(branch + " is checked out in " + worktree)
	}
	return err
}

// DeletedPrefix starts the refs that keep the commits of deleted branches.
const DeletedPrefix = "refs/chalk/deleted/"

// DeleteBranch deletes a branch that still is at commit. It returns a ref that has that commit: another branch, here or
// on a remote, or else one that it makes under DeletedPrefix.
func (rf Refs) DeleteBranch(branch, commit string) (keptAt string, _ error) {
	if err := rf.notCheckedOut(branch); err != nil {
		return "", err
	}
	holders, err := rf.c.Run("for-each-ref", "--format=%(refname)", "--contains", commit, "refs/heads", "refs/remotes")
	if err != nil {
		return "", err
	}
	if now, err := rf.c.Commit(branchPrefix + branch); err != nil {
		return "", err
	} else if now != commit {
		return "", Obstacle("it moved meanwhile")
	}
	others := slices.DeleteFunc(strings.Fields(holders), func(ref string) bool { return ref == branchPrefix+branch })
	if len(others) > 0 {
		keptAt = others[len(others)-1] // a remote's, if there is one, since the next local one may be deleted too
	} else {
		keptAt = DeletedPrefix + branch + "-" + git.Short(commit)
		if err := rf.SetRef(keptAt, commit); err != nil {
			return "", err
		}
	}
	// Unlike update-ref, this knows of a rebase in another worktree, and removes the branch's settings.
	_, err = rf.c.Writable().Run("branch", "--quiet", "-D", "--", branch)
	return keptAt, err
}
