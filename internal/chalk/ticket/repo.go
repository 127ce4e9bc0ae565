package ticket

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/fsutil"
	"chock/internal/chalk/chalkconf"
	"chock/internal/chalk/lesson"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/workspace"
)

// Repo is a repository, as seen from one of its worktrees.
type Repo struct {
	Dirs config.Dirs
	// Here is the worktree, and Main the main checkout's path.
	Here *workspace.Project
	Main string
	// Out tells the person what happens.
	Out Output
	// Approver is nil unless someone is at a terminal as the command starts.
	Approver approval.Approver
	Store    *lesson.Store
	// Models finds the model for a session. The demo has its own.
	Models func(context.Context, config.Operator, provider.Choice) (session.Model, error)
	// Unattended is set in a watcher's processes, where the daily budget bounds every ticket.
	Unattended bool

	state string
}

// StoreIn is the lesson store of a user.
func StoreIn(dirs config.Dirs) *lesson.Store {
	return &lesson.Store{
		Path: filepath.Join(dirs.Chalk().Data, "chalk.db"),
		URL:  strings.TrimSpace(os.Getenv("CHALK_DB_URL")),
	}
}

// OpenRepo finds the repository that holds dir.
func OpenRepo(dirs config.Dirs, dir string, out Output) (*Repo, error) {
	here, err := workspace.FindProject(dir)
	if err != nil {
		return nil, notReady(err)
	}
	if here.Root == workspace.Home() {
		return nil, notReadyf("%s is your home folder, so the agent would see your keys; change to your project",
			here.Root)
	}
	if here.RequireGit() != nil {
		return nil, notReadyf("%s is not in a git repository; change to your project, or run `git init` and commit",
			dir)
	}
	r := &Repo{Dirs: dirs, Here: here, Main: here.AtMain().Root, Out: out, Store: StoreIn(dirs)}
	r.Models = func(ctx context.Context, o config.Operator, c provider.Choice) (session.Model, error) {
		return provider.Choose(ctx, o, dirs, c, out.Warn)
	}
	r.state = r.findState()
	return r, nil
}

// anchor is the same folder from every worktree: the main checkout, or a bare repository.
func (r *Repo) anchor() string {
	dir := r.Here.GitDir()
	if filepath.Base(dir) == ".git" || filepath.Base(dir) == ".bare" {
		return filepath.Dir(dir)
	}
	if out, _, _ := r.Here.Maybe("config", "--type=bool", "core.bare"); out == "true" {
		return strings.TrimSuffix(dir, ".git")
	}
	return r.Main
}

const ownerFile = "repository"

// findState gives the repository's plain name to the first that has it, and adds a hash for the others.
func (r *Repo) findState() string {
	top := r.Dirs.Chalk().State
	anchor := r.anchor()
	plain := filepath.Join(top, filepath.Base(anchor))
	hashed := filepath.Join(top, config.ProjectKey(anchor))
	if owner, err := os.ReadFile(filepath.Join(plain, ownerFile)); exists(hashed) ||
		err == nil && string(owner) != anchor {
		return hashed
	}
	return plain
}

// claimState makes the repository's folder, before anything is written there.
func (r *Repo) claimState() error {
	if exists(filepath.Join(r.state, ownerFile)) {
		r.state = r.findState()
		if exists(filepath.Join(r.state, ownerFile)) {
			return nil
		}
	}
	return fsutil.WritePrivate(filepath.Join(r.state, ownerFile), r.anchor())
}

// StateFile is the path of a file beside the repository's run files.
func (r *Repo) StateFile(name string) (string, error) {
	err := r.claimState()
	return filepath.Join(r.state, name), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// at returns the repository as seen from another worktree, or from this one if that has gone.
func (r *Repo) at(worktree string) *Repo {
	other := *r
	if here, err := r.Here.Worktree(worktree); err == nil && here.GitDir() == r.Here.GitDir() {
		other.Here = here
	}
	return &other
}

// AtMain returns the repository as seen from the main checkout.
func (r *Repo) AtMain() *Repo { return r.at(r.Main) }

// rootWith returns the worktree if it has a file, and else the main checkout,
// where `chalk init` may have left it uncommitted.
func (r *Repo) rootWith(file string) string {
	if exists(filepath.Join(r.Here.Root, file)) {
		return r.Here.Root
	}
	return r.Main
}

// Settings reads .chalk/config and the environment.
func (r *Repo) Settings() (chalkconf.Settings, error) {
	s, err := chalkconf.Load(r.rootWith(chalkconf.File), r.Out.Warn)
	if err == nil {
		err = trustAlso(s.ExtraCACerts)
	}
	if err == nil && s.DatabaseURL != "" {
		if err = lesson.CheckURL(s.DatabaseURL); err != nil {
			err = fmt.Errorf("CHALK_DB_URL: %w", err)
		}
	}
	return s, notReady(err)
}

// Identity is the same in every worktree and clone.
func (r *Repo) Identity() lesson.Repository {
	id := lesson.Repository{Name: filepath.Base(r.anchor())}
	if !exists(filepath.Join(r.Here.GitDir(), "shallow")) {
		// With no commit, there are no lessons.
		id.Root, _ = r.Here.Run("rev-list", "--max-parents=0", "--first-parent", "HEAD")
	}
	if _, remote := r.Remotes().Remote(); remote.Host != "" || id.Root == "" {
		id.Remote = cmp.Or(strings.Trim(remote.String(), "/"), r.anchor())
	}
	return id
}
