package workspace

import (
	"path/filepath"

	"chock/internal/base/git"
)

// AtMain returns a linked worktree as a project that lies at the main checkout's path.
// Its dependency folders are then the main checkout's, and the paths written in them hold.
func (p *Project) AtMain() *Project {
	moved := *p
	if p.main != nil && p.main() != nil {
		moved.Root = p.main().Root
	}
	return &moved
}

// findMain returns the main checkout of a repository. A bare one has none.
func findMain(commonDir string) *Project {
	dir := commonDir // a submodule's names its checkout
	if filepath.Base(dir) == ".git" {
		dir = filepath.Dir(dir)
	}
	if main, err := FindProject(dir); err == nil && main.CommonDir == commonDir {
		return main
	}
	return nil
}

// Worktree is FindProject for a folder of p's repository. It does not ask git for the main checkout again.
func (p *Project) Worktree(dir string) (*Project, error) {
	main := p
	if p.main != nil {
		main = p.main()
	}
	if main == nil || main.plain || main.Dir != dir {
		return FindProject(dir)
	}
	found := &Project{Checkout: main.Checkout, Root: dir}
	found.Repo = git.Repo{Dir: dir} // it must not hold p's locks
	return found, nil
}

// Committer returns the repository set to commit under the user's name, or the fallback, and that email address.
func (p *Project) Committer() (_ git.Repo, email string, _ error) {
	s, err := p.Settings()
	_, email = s.Identity()
	return s.AsUser(p.Repo), email, err
}
