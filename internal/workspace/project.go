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
	"chock/internal/ignore"
	"chock/internal/text"
)

// Project is the user's real repository, or their folder.
type Project struct {
	git.Repo
	Root string
	// Plain marks a project that is not in git.
	Plain bool
	// Deny matches the files that the agent may not read.
	Deny ignore.Rules

	// Layout is empty until Survey has run.
	Layout
	ahead func() (Layout, error)

	gitDir, commonDir string
	objectFormat      string
}

// FindProject returns the git project that holds dir, or else dir itself.
func FindProject(dir string) (*Project, error) {
	p := &Project{}
	questions := []string{"--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format"}
	ask := func(questions ...string) (string, error) {
		return git.Repo{Dir: dir}.Run(append([]string{"rev-parse", "--path-format=absolute"}, questions...)...)
	}
	out, err := ask(questions...)
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "not a git repository") {
		if exists(filepath.Join(dir, ".git")) {
			return nil, fmt.Errorf("%s has a .git that git cannot read (%s); repair or remove it", dir, failed.Words())
		}
		return PlainProject(dir), nil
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

// PlainProject takes a folder as it is, whether or not git knows it.
func PlainProject(dir string) *Project {
	return &Project{Repo: git.Repo{Dir: dir}, Root: dir, Plain: true}
}

// Head returns the checked-out commit and branch. Either may be "".
func (p *Project) Head() (commit, branch string, err error) {
	if commit, err = p.Commit("HEAD"); err != nil {
		return "", "", err
	}
	ref, _, err := p.Maybe("symbolic-ref", "--quiet", "HEAD")
	return commit, strings.TrimPrefix(ref, "refs/heads/"), err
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
func (s settings) path(key, root string) string { return text.Resolve(root, s[key]) }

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
