// Package workspace gives a session a throwaway checkout of the project, and
// brings approved commits back.
//
// Three repositories keep the agent and the host apart. The workspace's own is
// written by the agent, so after the checkout only git inside the sandbox reads
// it. Commits leave it as a pack, into a review repository where they are
// checked, shown and merged. The project's gets the result from package checkout.
package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"chock/internal/base/git"
	"chock/internal/base/gitignore"
	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/workspace/objectstore"
)

// Project is the user's real repository, or their folder.
type Project struct {
	checkout.Checkout
	Root string
	// plain marks a project that is not in git.
	plain bool
	// Deny matches the files that the agent may not read.
	Deny gitignore.Rules
	// Secrets is the part of Deny that hides key files and Chock's own folders.
	Secrets gitignore.Rules
	// Granted recognises the secrets that no commit may hold. LoadGranted sets it.
	Granted secret.Prints

	// Stores is where the history for its workspaces is kept, and Progress, if set, is told of a long copy of it.
	Stores   objectstore.Stores
	Progress func(string)

	// Layout is empty until Survey has run.
	Layout
	ahead func() (Layout, error)
	// repository is empty until it is first asked for.
	repository config.Repository
	// main finds the main checkout of a linked worktree, once. It is nil for any other project.
	main func() *Project
}

// FindProject returns the git project that holds dir, or else dir itself.
// A repository of dotfiles around the home folder is not the project of the folders in it.
func FindProject(dir string) (*Project, error) {
	found, err := checkout.Find(dir)
	if errors.Is(err, checkout.ErrNotInGit) {
		return PlainProject(dir), nil
	}
	if err != nil {
		return nil, err
	}
	if home := Home(); home != "" && dir != found.Dir && text.Within(home, found.Dir) && text.Within(dir, home) {
		return PlainProject(dir), nil
	}
	p := &Project{Checkout: found, Root: found.Dir}
	if found.AdminDir != found.CommonDir {
		p.main = sync.OnceValue(func() *Project { return findMain(found.CommonDir) })
	}
	return p, nil
}

// Home returns the person's home folder with its links followed, or "" if there is none.
func Home() string {
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME"))
	if !filepath.IsAbs(home) || home == "/" { // containers give that to a user who has no home
		return ""
	}
	return home
}

// PlainProject takes a folder as it is, whether or not git knows it.
func PlainProject(dir string) *Project {
	return &Project{Checkout: checkout.Checkout{Repo: git.Repo{Dir: dir}}, Root: dir, plain: true}
}

// GitDir is the folder with the repository's config and credentials.
func (p *Project) GitDir() string { return p.CommonDir }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
