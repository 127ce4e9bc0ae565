package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/gitignore"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/sandbox/fileop"
)

// borrow lays out a new repository that has the project's objects and nothing else of it.
func (w *Workspace) borrow(gitDir, workTree string, s checkout.Settings, head string) (git.Repo, error) {
	p := w.Project
	name, email := s.Identity()
	var conf strings.Builder
	if s.Partial() {
		// With a promisor, git accepts that objects are missing. This one has nothing to fetch.
		conf.WriteString("[remote \"unfetched\"]\n\turl = /dev/null\n\tpromisor = true\n\tskipFetchAll = true\n")
	}
	if p.ObjectFormat == "sha1" {
		conf.WriteString("[core]\n\trepositoryformatversion = 0\n")
	} else {
		fmt.Fprintf(&conf, "[extensions]\n\tobjectformat = %s\n[core]\n\trepositoryformatversion = 1\n", p.ObjectFormat)
	}
	for _, key := range []string{"autocrlf", "eol"} {
		if value := s["core."+key]; value != "" {
			fmt.Fprintf(&conf, "\t%s = %s\n", key, git.Quote(value))
		}
	}
	if w.sub == "" {
		fmt.Fprintf(&conf, "\texcludesFile = %s/ignore\n", sharedInside)
	}
	fmt.Fprintf(&conf, "\tbare = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[user]\n\tname = %s\n\temail = %s\n",
		git.Quote(name), git.Quote(email))
	err := errors.Join(os.MkdirAll(workTree, 0o755), os.MkdirAll(filepath.Join(gitDir, "refs", "heads"), 0o755),
		writeFiles(gitDir, map[string]string{
			"HEAD": head + "\n", "config": conf.String(),
			"objects/info/alternates": git.Quote(filepath.Join(p.CommonDir, "objects")) + "\n",
		}))
	if shallow := filepath.Join(p.CommonDir, "shallow"); err == nil && exists(shallow) {
		err = copyFile(shallow, filepath.Join(gitDir, "shallow"))
	}
	r := git.Private(gitDir, workTree).WithConfig("checkout.workers=0")
	r.Hold = w.lock
	return r, err
}

// Checkout readies the workspace for a run, and fills it if it is new. That is
// the last time that the host's git touches the workspace's repository.
func (w *Workspace) Checkout(ctx context.Context) error {
	err := w.fillAndLend(ctx)
	if err == nil {
		err = w.flagDenied(context.WithoutCancel(ctx))
	}
	if err != nil {
		return fmt.Errorf("the workspace cannot be checked out: %w", err)
	}
	return nil
}

func (w *Workspace) fillAndLend(ctx context.Context) error {
	lent := make(chan error, 1)
	if w.Project.Plain || w.Ready() {
		lent <- nil
	} else { // the history is copied while the files are written
		go func() { lent <- w.LendObjects(ctx, w.Base, w.Snapshot) }()
	}
	if err := errors.Join(w.fillOnce(), <-lent); err != nil {
		return err
	}
	return w.Relend(ctx)
}

func (w *Workspace) fillOnce() error {
	s, err := w.Project.Settings()
	if err == nil {
		err = w.shareSettings(s)
	}
	if err == nil && !w.Ready() {
		if !w.Project.Plain {
			w.takeOutputs()
			err = w.populate(s)
		}
		if err == nil {
			err = os.WriteFile(w.ReadyMark(), nil, 0o600)
		}
	}
	return err
}

// shareSettings writes what every git in the sandbox reads, as it would read the user's own settings outside.
func (w *Workspace) shareSettings(s checkout.Settings) error {
	name, email := s.Identity()
	conf := fmt.Sprintf("[user]\n\tname = %s\n\temail = %s\n", git.Quote(name), git.Quote(email))
	if branch := s["init.defaultbranch"]; branch != "" {
		conf += "[init]\n\tdefaultBranch = " + git.Quote(branch) + "\n"
	}
	if s.HasLFS() {
		conf += lfsSettings
	}
	// What was brought in must never be committed, whatever the project's own rules say.
	// That holds for an earlier run's too, whose copies may still be there.
	earlier, _ := os.ReadFile(filepath.Join(w.shared(), "ignore"))
	ignored := slices.Collect(strings.Lines(string(earlier)))
	for _, path := range slices.Concat(w.brought(), w.Project.Outputs) {
		ignored = append(ignored, gitignore.Exactly(path)+"\n")
	}
	slices.Sort(ignored)
	return writeFiles(w.shared(), map[string]string{"gitconfig": conf, "ignore": strings.Join(slices.Compact(ignored), "")})
}

func (w *Workspace) populate(s checkout.Settings) error {
	head := w.Base
	if w.Branch != "" {
		head = "ref: refs/heads/" + w.Branch
	}
	r, err := w.borrow(w.gitDir(), w.Files(), s, head)
	if err != nil {
		return err
	}
	if err := w.fill(r, s); err != nil {
		return err
	}
	if err := w.checkoutSubmodules(r); err != nil {
		return err
	}
	if path := filepath.Join(w.Files(), config.ProjectFile); w.Settings != nil && !exists(path) {
		if err := os.WriteFile(path, w.Settings, 0o644); err != nil {
			return err
		}
	}
	return w.handOver(r, s)
}

// handOver turns a repository that the host has filled into one for the sandbox.
func (w *Workspace) handOver(r git.Repo, s checkout.Settings) error {
	excludes := w.excludes(s)
	if w.Settings != nil { // this matters only to a copy that git does not track
		excludes += "/" + config.ProjectFile + "\n"
	}
	return errors.Join(w.carryHooks(r, s), writeFiles(w.gitDir(), map[string]string{
		"info/exclude": excludes, "objects/info/alternates": w.alternates(),
	}))
}

// fill writes the files, and leaves what was brought in as uncommitted as it was.
func (w *Workspace) fill(r git.Repo, s checkout.Settings) error {
	start := cmp.Or(w.Snapshot, w.Base)
	if start == "" {
		return nil
	}
	if err := w.Project.SetRef(w.pin(), start); err != nil {
		return err
	}
	if err := w.Project.copySparseness(r, w.gitDir(), s); err != nil {
		return err
	}
	if _, err := r.Run("read-tree", "--reset", "-u", start); err != nil {
		return err
	}
	if err := w.finishFiles(r, s); err != nil {
		return err
	}
	if w.Snapshot != "" {
		staged, err := w.Project.SnapshotIndex(w.Snapshot)
		if err != nil {
			return err
		}
		if _, err := r.Run("read-tree", "--reset", staged); err != nil {
			return err
		}
	}
	if w.Base == "" {
		return nil
	}
	_, err := r.Run("update-ref", "HEAD", w.Base)
	return err
}

// copySparseness makes a borrowing repository as sparse as the project, since a partial clone may lack the other files.
func (p *Project) copySparseness(r git.Repo, gitDir string, s checkout.Settings) error {
	patterns := filepath.Join(p.AdminDir, "info", "sparse-checkout")
	if !s.Bool("core.sparsecheckout", false) || !exists(patterns) {
		return nil
	}
	if err := copyFile(patterns, filepath.Join(gitDir, "info", "sparse-checkout")); err != nil {
		return err
	}
	cone := strconv.FormatBool(s.Bool("core.sparsecheckoutcone", false))
	return runAll(r, []string{"config", "core.sparseCheckout", "true"}, []string{"config", "core.sparseCheckoutCone", cone})
}

func runAll(r git.Repo, steps ...[]string) error {
	for _, step := range steps {
		if _, err := r.Run(step...); err != nil {
			return err
		}
	}
	return nil
}

// excludes gathers the user's private ignore rules, so that git agrees inside and out.
func (w *Workspace) excludes(s checkout.Settings) string {
	configDir, _ := os.UserConfigDir()
	var b strings.Builder
	for _, path := range []string{
		cmp.Or(s.Path("core.excludesfile", w.Project.Root), filepath.Join(configDir, "git", "ignore")),
		filepath.Join(w.Project.CommonDir, "info", "exclude"),
	} {
		data, _ := text.ReadFile(path, 8<<20) // git goes on without them too
		b.WriteString(text.Clean(data) + "\n")
	}
	return b.String() + fileop.TempPrefix + "*\n"
}

// carryHooks makes the project's hooks run on commits inside the sandbox.
func (w *Workspace) carryHooks(r git.Repo, s checkout.Settings) error {
	root := w.Project.Root
	dir := cmp.Or(s.Path("core.hookspath", root), filepath.Join(w.Project.CommonDir, "hooks"))
	if text.Within(dir, root) && !text.Within(dir, w.Project.CommonDir) {
		_, err := r.Run("config", "core.hooksPath", dir) // the workspace has its own copy at that path
		return err
	}
	entries, _ := os.ReadDir(dir) // a project need not have hooks
	for _, entry := range entries {
		from := filepath.Join(dir, entry.Name())
		to := filepath.Join(w.gitDir(), "hooks", entry.Name())
		target, err := filepath.EvalSymlinks(from)
		switch {
		case err != nil || strings.HasSuffix(from, ".sample"):
			continue
		case entry.Type() == fs.ModeSymlink && text.Within(target, root) && !text.Within(target, w.Project.CommonDir):
			err = errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.Symlink(target, to))
		default:
			err = copyFile(target, to)
		}
		if err != nil && !errors.Is(err, text.ErrNotRegular) {
			return err
		}
	}
	return nil
}
