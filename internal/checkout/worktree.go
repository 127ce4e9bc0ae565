package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// Worktrees adds and removes the repository's linked worktrees.
type Worktrees struct {
	c *Checkout
}

// Worktrees returns the [Worktrees].
func (c *Checkout) Worktrees() Worktrees { return Worktrees{c} }

// RemoveWorktree removes another worktree of the repository, if its branch has every file in it but caches.
// Otherwise it returns an Obstacle. It returns the caches that went with the worktree.
func (wt Worktrees) RemoveWorktree(ctx context.Context, dir string) (caches []string, _ error) {
	if !exists(dir) {
		_, err := wt.c.Writable().Run("worktree", "remove", "--", dir)
		return nil, err
	}
	l, err := wt.lockWorktree(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer l.Unlock()
	if caches, err = l.disposable(); err != nil {
		return nil, err
	}
	// Git's own check is weaker than that one, and is fooled by a file that only looks changed.
	_, err = wt.c.Writable().Run("worktree", "remove", "--force", "--", dir)
	return caches, err
}

// CheckRemovable returns the Obstacle that RemoveWorktree would return now.
func (wt Worktrees) CheckRemovable(ctx context.Context, dir string) error {
	if !exists(dir) {
		return nil
	}
	l, err := wt.lockWorktree(ctx, dir)
	if err != nil {
		return err
	}
	defer l.Unlock()
	_, err = l.disposable()
	return err
}

func (wt Worktrees) lockWorktree(ctx context.Context, dir string) (*Locked, error) {
	other, err := Find(dir)
	if err != nil && !errors.Is(err, ErrNotInGit) {
		return nil, err
	}
	resolved, _ := filepath.EvalSymlinks(dir)
	if other.Dir != resolved || other.CommonDir != wt.c.CommonDir || other.AdminDir == other.CommonDir {
		return nil, Obstacle("it is not a linked worktree of this repository")
	}
	return other.Lock(ctx)
}

// disposable reads every file, since `git status` is silent on ignored ones and on those with a flag in the index.
func (l *Locked) disposable() (caches []string, _ error) {
	head, branch, err := l.idleHead()
	switch {
	case err != nil:
		return nil, err
	case branch == "" || head == "":
		return nil, Obstacle("no branch has its commit")
	case exists(filepath.Join(l.AdminDir, "modules")):
		return nil, Obstacle("it has submodules, whose repositories would go with it")
	}
	staged, err := l.Run("diff-index", "--cached", "--name-only", "-z", "--ignore-submodules=none", head)
	if err != nil {
		return nil, err
	}
	out, err := l.Run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	ignored := git.SplitZ(out)
	unstored, caches, err := l.unstored(head, ignored)
	if err != nil {
		return nil, err
	}
	uncommitted := git.SplitZ(staged)
	var unique []string
	for _, path := range unstored {
		if i := slices.IndexFunc(ignored, func(top string) bool { return covers(top, path) }); i >= 0 {
			unique = append(unique, ignored[i])
		} else {
			uncommitted = append(uncommitted, path)
		}
	}
	switch {
	case len(uncommitted) > 0:
		slices.Sort(uncommitted)
		return nil, Obstacle("it has uncommitted work: " + text.ListSome(slices.Compact(uncommitted)))
	case len(unique) > 0:
		return nil, Obstacle("it has ignored files that are stored nowhere: " + text.ListSome(slices.Compact(unique)) +
			"; move out those that you want, and remove the rest with `git clean -dfX` there")
	}
	return caches, nil
}

func covers(top, path string) bool { return text.Within(path, strings.TrimSuffix(top, "/")) }

// unstored lists the files that head does not hold, and apart from those the ignored folders that are caches.
func (l *Locked) unstored(head string, ignored []string) (paths, caches []string, _ error) {
	settings, err := l.Settings()
	if err != nil {
		return nil, nil, err
	}
	empty, err := l.Tree("")
	if err != nil {
		return nil, nil, err
	}
	all, err := diff(l.Repo, "diff-tree", empty, head)
	if err != nil {
		return nil, nil, err
	}
	tracked := byPath(all)
	var claims []claim
	err = filepath.WalkDir(l.Dir, func(path string, d fs.DirEntry, err error) error {
		rel := strings.TrimPrefix(path, l.Dir+"/")
		switch stored := tracked[rel].after; {
		case err != nil || rel == ".git":
			return err
		case d.IsDir():
			if isCache(path) && slices.ContainsFunc(ignored, func(top string) bool { return covers(top, rel) }) {
				caches = append(caches, rel+"/")
				return fs.SkipDir
			}
		case stored.present():
			found, _ := l.writer().read(path) // what cannot be read is not proven
			claims = append(claims, claim{file{rel, found}, stored})
		default:
			paths = append(paths, rel)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	proven, err := l.writer().prove(settings, claims)
	for _, one := range claims {
		if !proven[one.Path] {
			paths = append(paths, one.Path)
		}
	}
	return paths, caches, err
}

// isCache recognises a folder that a tool fills from the project's own files, and would fill again.
func isCache(dir string) bool {
	if name := filepath.Base(dir); name == "node_modules" || name == "__pycache__" {
		return true
	}
	// The first is the Cache Directory Tagging Specification's, which cargo, pytest, mypy and ruff follow.
	for _, sign := range []string{"CACHEDIR.TAG", "pyvenv.cfg"} {
		if info, err := os.Lstat(filepath.Join(dir, sign)); err == nil && info.Mode().IsRegular() {
			return true
		}
	}
	return false
}
