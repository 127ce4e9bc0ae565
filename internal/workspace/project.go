// Package workspace gives a session a throwaway checkout of the project, and
// brings approved commits back.
//
// Three repositories keep the agent and the host apart. The workspace's own is
// written by the agent, so after the checkout only git inside the sandbox reads
// it. Commits leave it as a pack, into a review repository where they are
// checked, shown and merged. The project's gets the result, as a fast-forward.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/git"
	"chock/internal/text"
)

// ErrNotGit means that a directory is in no git project.
var ErrNotGit = errors.New("not in a git project")

// Project is the user's real repository.
type Project struct {
	git.Repo
	Root string

	gitDir, commonDir string
	objectFormat      string
}

// FindProject returns the git project that holds dir.
func FindProject(dir string) (*Project, error) {
	p := &Project{}
	questions := []string{"--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format"}
	ask := func(questions ...string) (string, error) {
		return git.Repo{Dir: dir}.Run(append([]string{"rev-parse", "--path-format=absolute"}, questions...)...)
	}
	out, err := ask(questions...)
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "not a git repository") {
		return nil, fmt.Errorf("%s is %w; run `git init` there, and commit what the agent should see", dir, ErrNotGit)
	} else if err != nil {
		return nil, err
	}
	answers := strings.Split(out, "\n")
	if answers[0] == "--path-format=absolute" {
		return nil, errors.New("this git is too old; install git 2.32 or later")
	}
	for i, field := range []*string{&p.Root, &p.gitDir, &p.commonDir, &p.objectFormat} {
		if len(answers) == len(questions) {
			*field = answers[i]
		} else if *field, err = ask(questions[i]); err != nil { // a path holds a newline
			return nil, err
		}
	}
	p.Dir = p.Root
	return p, nil
}

// Head returns the checked-out commit and branch. Either may be "".
func (p *Project) Head() (commit, branch string, err error) {
	if commit, err = p.Commit("HEAD"); err != nil {
		return "", "", err
	}
	ref, _, err := p.Maybe("symbolic-ref", "--quiet", "HEAD")
	return commit, strings.TrimPrefix(ref, "refs/heads/"), err
}

// Uncommitted lists the user's staged, unstaged and untracked paths.
func (p *Project) Uncommitted() ([]string, error) {
	out, err := p.Run(append(git.StatusArgs, "--untracked-files=normal", "--ignore-submodules=dirty")...)
	return git.StatusPaths(out), err
}

// GitDir is the folder with the repository's config and credentials.
func (p *Project) GitDir() string { return p.commonDir }

// settings is git's configuration, by lower-case key.
type settings map[string]string

func (p *Project) settings() (settings, error) {
	entries, err := p.UserConfig()
	s := settings{}
	for _, entry := range entries {
		key, value, hasValue := strings.Cut(entry, "\n")
		if s[key] = value; !hasValue {
			s[key] = "true"
		}
	}
	return s, err
}

func (s settings) identity() (name, email string) {
	return cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), s["author.name"], s["user.name"], "Chock"),
		cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), s["author.email"], s["user.email"], os.Getenv("EMAIL"), "chock@localhost")
}

// as makes r commit under the user's name, or the fallback.
func (s settings) as(r git.Repo) git.Repo {
	name, email := s.identity()
	return r.WithConfig("user.name="+name, "user.email="+email)
}

// path resolves a setting that names a file.
func (s settings) path(key, root string) string {
	value := s[key]
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	if value == "" || filepath.IsAbs(value) {
		return value
	}
	return filepath.Join(root, value)
}

// objectDirs returns the project's object store and those it borrows from.
func (p *Project) objectDirs() []string {
	dirs := []string{filepath.Join(p.commonDir, "objects")}
	for i := 0; i < len(dirs); i++ {
		data, _ := text.ReadFile(filepath.Join(dirs[i], "info", "alternates"), 1<<20)
		for dir := range strings.SplitSeq(string(data), "\n") {
			if dir == "" || dir[0] == '#' {
				continue
			}
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(dirs[i], dir)
			}
			if exists(dir) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Snapshot records the user's uncommitted work as a commit shaped like a stash:
// its tree is the files, and its last parent holds the index. It changes
// neither. With nothing uncommitted, it returns "".
func (p *Project) Snapshot(head string) (string, error) {
	s, err := p.settings()
	if err != nil {
		return "", err
	}
	index, files, err := p.trees()
	if err != nil {
		return "", fmt.Errorf("the uncommitted work cannot be read: %w", err)
	}
	if changed, err := p.Changed(head, files); err != nil || len(changed) == 0 {
		return "", err
	}
	commit := []string{"commit-tree", "-m", "Uncommitted work that a Chock session started from"}
	if head != "" {
		commit = append(commit, "-p", head)
	}
	staged, err := s.as(p.Repo).Run(append(commit, index)...)
	if err != nil {
		return "", err
	}
	return s.as(p.Repo).Run(append(commit, "-p", staged, files)...)
}

// trees writes the index and the working files as trees, through a copy of the index.
func (p *Project) trees() (index, files string, err error) {
	dir, err := os.MkdirTemp("", "chock-index-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(dir)
	original, copied := filepath.Join(p.gitDir, "index"), filepath.Join(dir, "index")
	if info, err := os.Stat(original); err == nil {
		// Git trusts an entry only if it is older than the index, so the time matters.
		if err := errors.Join(copyFile(original, copied), os.Chtimes(copied, info.ModTime(), info.ModTime())); err != nil {
			return "", "", err
		}
	}
	r := p.WithEnv("GIT_INDEX_FILE="+copied).WithConfig("core.splitIndex=false", "core.safecrlf=false")
	if index, err = r.Run("write-tree"); err != nil {
		return "", "", err
	}
	if _, err := r.Run("add", "--all"); err != nil {
		return "", "", err
	}
	files, err = r.Run("write-tree")
	return index, files, err
}
