// Package checkout is the only code that changes a person's checkout: its files, its index, its refs and its worktrees.
// The rest of both programs holds a git.Repo that refuses to.
//
// It keeps one rule. Before anything is overwritten or removed, those exact bytes are shown to be in an object
// that a ref keeps. Otherwise the change is refused with an Obstacle that names the path. Git's own idea of an
// unchanged file is not enough for that: it skips ignored files, trusts times and flags, and compares through
// filters that may drop content. So the files are read here, under the lock, after any question was answered.
//
// A Move is also a transaction. The new files and index are made aside, where a full disk costs nothing. Then a
// journal is written, the files are swapped by renaming, and the branch moves last. Whoever finds a journal whose
// branch has not moved puts the files back: the mover after an error, a guard process if the mover was killed,
// and the next run if the machine went down.
package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/fault"
	"chock/internal/base/git"
)

// Checkout is one worktree of a person's repository. Its Repo only reads, and adds objects.
type Checkout struct {
	git.Repo
	// AdminDir is the git folder of this worktree, and CommonDir the one that all worktrees share.
	AdminDir, CommonDir string
	// ObjectFormat is "sha1" or "sha256".
	ObjectFormat string

	// configuration is shared by the copies of a Checkout. It is nil unless Find made that.
	configuration *configuration
}

// Obstacle is why a change was refused. The checkout is as it was.
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

// WouldLose starts the Obstacle that lists the paths whose bytes are stored nowhere.
const WouldLose = "local changes would be lost: "

// ErrNotInGit means that no repository holds the folder.
var ErrNotInGit = errors.New("the folder is not in a git repository")

// Find returns the checkout that holds dir.
func Find(dir string) (Checkout, error) {
	c := Checkout{configuration: &configuration{}}
	questions := []string{"--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format"}
	ask := func(questions ...string) (string, error) {
		return git.Repo{Dir: dir}.Run(append([]string{"rev-parse", "--path-format=absolute"}, questions...)...)
	}
	out, err := ask(questions...)
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "not a git repository") {
		if exists(filepath.Join(dir, ".git")) {
			return c, fmt.Errorf("%s has a .git that git cannot read (%s); repair or remove it", dir, failed.Message())
		}
		return c, ErrNotInGit
	}
	if err != nil {
		return c, err
	}
	answers := strings.Split(out, "\n")
	if answers[0] == "--path-format=absolute" {
		return c, errors.New("this git is too old; install git 2.32 or later")
	}
	for i, field := range []*string{&c.Dir, &c.AdminDir, &c.CommonDir, &c.ObjectFormat} {
		if len(answers) == len(questions) {
			*field = answers[i]
			continue
		}
		// A path holds a newline, so each answer needs a command of its own.
		if *field, err = ask(questions[i]); err != nil {
			return c, err
		}
	}
	return c, nil
}

// Head returns the checked-out commit and branch. Either may be "".
func (c *Checkout) Head() (commit, branch string, err error) {
	// Every start waits for the two answers, and one command has both if HEAD is a branch with a commit.
	out, err := c.Run("rev-parse", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--")
	if _, fromGit := errors.AsType[*git.Error](err); err != nil && (!fromGit || fault.NoSpace(err)) {
		return "", "", err
	}
	if lines := strings.Split(out, "\n"); err == nil && len(lines) > 1 && strings.HasPrefix(lines[1], branchPrefix) {
		return lines[0], strings.TrimPrefix(lines[1], branchPrefix), nil
	}
	if commit, err = c.Commit("HEAD"); err != nil {
		return "", "", err
	}
	ref, err := c.SymbolicRef("HEAD")
	if err != nil {
		return "", "", err
	}
	return commit, strings.TrimPrefix(ref, branchPrefix), nil
}

const branchPrefix = "refs/heads/"

// SymbolicRef returns the ref that name points to, or "".
func (c *Checkout) SymbolicRef(name string) (string, error) {
	ref, _, err := c.Writable().Maybe("symbolic-ref", "--quiet", name)
	return ref, err
}

// Unfinished names the operation that git is in the middle of, such as "rebase", or returns "".
func (c *Checkout) Unfinished() (string, error) {
	type sign struct{ name, operation string }
	files := []sign{
		{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"BISECT_LOG", "bisect"},
	}
	for _, s := range files {
		if exists(filepath.Join(c.AdminDir, s.name)) {
			return s.operation, nil
		}
	}
	// These two are refs, so a reftable repository has no file for them.
	reftable := exists(filepath.Join(c.CommonDir, "reftable"))
	for _, s := range []sign{{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}} {
		if !reftable && !exists(filepath.Join(c.AdminDir, s.name)) {
			continue
		}
		if id, err := c.Commit(s.name); id != "" || err != nil {
			return s.operation, err
		}
	}
	if exists(filepath.Join(c.AdminDir, "sequencer", "todo")) {
		return "cherry-pick or revert", nil
	}
	return "", nil
}

func (c *Checkout) path(rel string) string { return filepath.Join(c.Dir, rel) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
