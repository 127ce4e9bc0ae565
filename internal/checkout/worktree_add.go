package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// keyFolders are where filters keep their keys, within the git folder of the worktree that was unlocked.
// A new worktree has a git folder of its own, in which they find none.
var keyFolders = []string{"git-crypt"}

// AddWorktree checks a branch out in a folder that is empty or missing. With a start, it makes the branch first.
// If that fails, it leaves neither a worktree nor a new branch.
func (wt Worktrees) AddWorktree(dir, branch, start string) error {
	if !exists(filepath.Join(dir, ".git")) {
		// git may remember a folder that was deleted by hand.
		_, _ = wt.c.Writable().Run("worktree", "remove", "--", dir)
	}
	if start != "" {
		if err := wt.c.Refs().CreateBranch(branch, start, "branch: Created from "+start); err != nil {
			return err
		}
	}
	err := wt.addFilledWorktree(dir, branch)
	if err == nil {
		return nil
	}
	_ = os.Remove(filepath.Dir(dir)) // this removes only an empty folder
	if start != "" {
		_, undoErr := wt.c.Writable().Run("update-ref", "-d", branchPrefix+branch, start)
		err = errors.Join(err, undoErr)
	}
	return err
}

func (wt Worktrees) addFilledWorktree(dir, branch string) error {
	if _, err := wt.c.Writable().Run("worktree", "add", "--quiet", "--no-checkout", "--", dir, branch); err != nil {
		return err
	}
	err := wt.fillWorktree(dir)
	if err != nil {
		// The folder holds only what git has just written.
		_, undoErr := wt.c.Writable().Run("worktree", "remove", "--force", "--", dir)
		err = errors.Join(err, undoErr)
	}
	return err
}

func (wt Worktrees) fillWorktree(dir string) error {
	added, err := Find(dir)
	if err != nil {
		return err
	}
	for _, name := range keyFolders {
		if err := wt.lendKeys(name, added); err != nil {
			return err
		}
	}
	added.Hold = wt.c.Hold
	_, err = added.Writable().Run("reset", "--hard", "--quiet", "--no-recurse-submodules")
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "filter") {
		return fmt.Errorf("a git filter fails in a new worktree (%s); make it work there, for example with a key that "+
			"it finds through `git rev-parse --git-common-dir`, and try it with `git worktree add`",
			text.Truncate(failed.Message(), 400))
	}
	return err
}

// lendKeys links to the keys and does not copy them, so that locking the repository leaves no key behind.
func (wt Worktrees) lendKeys(name string, to Checkout) error {
	for _, gitDir := range []string{wt.c.CommonDir, wt.c.AdminDir} {
		keys, err := filepath.EvalSymlinks(filepath.Join(gitDir, name))
		if err != nil {
			continue
		}
		target, err := filepath.Rel(to.AdminDir, keys)
		if err != nil {
			return err
		}
		return os.Symlink(target, filepath.Join(to.AdminDir, name))
	}
	return nil
}
