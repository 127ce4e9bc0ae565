package workspace

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"

	"chock/internal/git"
)

// AtMain returns a linked worktree as a project that lies at the main checkout's path.
// Its dependency folders are then the main checkout's, and the paths written in them hold.
func (p *Project) AtMain() *Project {
	moved := *p
	if p.gitDir == p.commonDir {
		return &moved
	}
	dir := p.commonDir // a submodule's names its checkout
	if filepath.Base(dir) == ".git" {
		dir = filepath.Dir(dir)
	}
	if main, err := FindProject(dir); err == nil && main.commonDir == p.commonDir { // a bare repository has none
		moved.Root = main.Root
	}
	return &moved
}

// Committer returns the repository set to commit under the user's name, or the fallback, and that email address.
func (p *Project) Committer() (_ git.Repo, email string, _ error) {
	s, err := p.settings()
	_, email = s.identity()
	return s.as(p.Repo), email, err
}

// UsesLFS reports whether the project keeps large files with git-lfs.
func (p *Project) UsesLFS() bool {
	s, err := p.settings()
	return err == nil && p.usesLFS(s)
}

// FastForward moves the checked-out branch, if it still is where it was. Else it returns an Obstacle.
func (w *Workspace) FastForward(from, to string, changed []string) error {
	s, err := w.Project.settings()
	if err != nil {
		return err
	}
	o := &Offer{Branch: w.Branch, review: &review{settings: s}}
	switch tip, branch, err := w.Project.Head(); {
	case err != nil:
		return err
	case branch != w.Branch:
		return Obstacle("the worktree is now on " + cmp.Or(branch, "a detached HEAD"))
	case tip != from:
		return Obstacle(fmt.Sprintf("not possible to fast-forward, as %s moved to %s meanwhile", branch, git.Short(tip)))
	}
	return w.fastForward(o, from, to, changed)
}

// Installs reports whether a file says what a package manager installs.
func Installs(file string) bool {
	return installs[path.Base(file)] != "" || path.Base(path.Dir(file)) == "requirements" ||
		named(file, []string{"package.json", "pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "constraints*.txt", "Pipfile",
			"go.mod", "Cargo.toml", "build.gradle*", "libs.versions.toml", "composer.json", "Gemfile"})
}
