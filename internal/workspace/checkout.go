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
func (fl filler) borrow(gitDir, workTree string, s checkout.Settings, head string) (git.Repo, error) {
	p := fl.w.Project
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
	if fl.w.sub == "" {
		fmt.Fprintf(&conf, "\texcludesFile = %s/ignore\n", sharedInside)
	}
	fmt.Fprintf(&conf,
		"\tbare = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[user]\n\tname = %s\n\temail = %s\n",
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
	r.Hold = fl.w.lock
	return r, err
}

// Checkout readies the workspace for a run, and fills it if it is new. That is
// the last time that the host's git touches the workspace's repository.
func (w *Workspace) Checkout(ctx context.Context) error {
	err := w.filler().fillAndLend(ctx)
	if err == nil {
		err = w.filler().flagDenied(context.WithoutCancel(ctx))
	}
	if err == nil {
		err = w.OutdateBuilds()
	}
	if err != nil {
		return fmt.Errorf("the workspace cannot be checked out: %w", err)
	}
	return nil
}

func (fl filler) fillAndLend(ctx context.Context) error {
	lent := make(chan error, 1)
	isNew := !fl.w.Project.plain && !fl.w.Ready()
	if isNew { // the history is copied while the files are written
		go func() { lent <- fl.w.Lender().LendObjects(ctx, fl.w.Base, fl.w.Snapshot, fl.w.theirs()) }()
	} else {
		lent <- nil
	}
	if err := errors.Join(fl.fillOnce(), <-lent); err != nil || fl.w.Project.plain {
		return err
	}
	if err := fl.w.Lender().Relend(ctx); err != nil {
		return err
	}
	// A ref may have moved while the history was copied, or deny_read may have had the loan made anew.
	refs := fl.w.mirror().Copied()
	if !isNew && len(fl.w.Lender().loan().Lacks(refs.IDs("refs/"))) > 0 {
		refs, _ = fl.w.mirror().stillThere(refs) // what cannot be checked is not asked for
	}
	return fl.w.Lender().lendRefs(ctx, nil, refs)
}

// theirs returns the commit that the user's conflict was bringing in, or "".
func (o Origin) theirs() string {
	if o.Conflict == nil {
		return ""
	}
	return o.Conflict.Theirs
}

func (fl filler) fillOnce() error {
	s, err := fl.w.Project.Settings()
	if err == nil {
		err = fl.shareSettings(s)
	}
	if err == nil && !fl.w.Ready() {
		if !fl.w.Project.plain {
			err = fl.fillLivedIn(s)
		}
		if err == nil {
			err = os.WriteFile(fl.w.ReadyMark(), nil, 0o600)
		}
	}
	return err
}

// fillLivedIn writes the commit's files, and adds what tools have made beside the person's.
func (fl filler) fillLivedIn(s checkout.Settings) error {
	takeOutputs(fl.w)
	if err := fl.noteBuilds(); err != nil {
		return err
	}
	if err := fl.populate(s); err != nil {
		return err
	}
	fl.warm()
	return fl.addMadeFiles()
}

// shareSettings writes what every git in the sandbox reads, as it would read the user's own settings outside.
func (fl filler) shareSettings(s checkout.Settings) error {
	name, email := s.Identity()
	conf := fmt.Sprintf("[user]\n\tname = %s\n\temail = %s\n", git.Quote(name), git.Quote(email))
	if branch := s["init.defaultbranch"]; branch != "" {
		conf += "[init]\n\tdefaultBranch = " + git.Quote(branch) + "\n"
	}
	if s.HasLFS() {
		conf += lfsSettings
	}
	if err := errors.Join(fl.shareRemoteHelper(), fl.shareIgnored()); err != nil {
		return err
	}
	return writeFiles(fl.w.shared(), map[string]string{"gitconfig": conf})
}

// shareIgnored keeps what was brought in from being committed, whatever the project's own rules say.
// That holds for an earlier run's too, whose copies may still be there.
func (fl filler) shareIgnored() error {
	earlier, _ := os.ReadFile(filepath.Join(fl.w.shared(), "ignore"))
	ignored := slices.Collect(strings.Lines(string(earlier)))
	for _, path := range slices.Concat(fl.w.boundPaths(), fl.w.Project.Outputs) {
		ignored = append(ignored, gitignore.Exactly(path)+"\n")
	}
	slices.Sort(ignored)
	if err := fl.w.noteCopies(); err != nil {
		return err
	}
	return writeFiles(fl.w.shared(), map[string]string{"ignore": strings.Join(slices.Compact(ignored), "")})
}

func (fl filler) shareRemoteHelper() error {
	dir := filepath.Join(fl.w.shared(), "bin")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "git-remote-chock"), []byte(remoteHelper), 0o755)
}

// copyRefs gives a new repository the project's refs and remotes.
func (fl filler) copyRefs(refs checkout.RefList, s checkout.Settings) error {
	path := filepath.Join(fl.w.gitDir(), "config")
	conf, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, append(conf, remoteSettings(s)...), 0o644), fl.w.mirror().write(refs))
}

func (fl filler) populate(s checkout.Settings) error {
	head := fl.w.Base
	if fl.w.Branch != "" {
		head = "ref: refs/heads/" + fl.w.Branch
	}
	r, err := fl.borrow(fl.w.gitDir(), fl.w.Files(), s, head)
	if err != nil {
		return err
	}
	if err := fl.fill(r, s); err != nil {
		return err
	}
	if fl.w.sub == "" {
		refs, err := fl.w.mirror().initial()
		if err != nil {
			return err
		}
		if err := fl.copyRefs(refs, s); err != nil {
			return err
		}
	}
	if err := fl.w.modules().checkoutSubmodules(r); err != nil {
		return err
	}
	if path := filepath.Join(fl.w.Files(), config.ProjectFile); fl.w.Settings != nil && !exists(path) {
		if err := os.WriteFile(path, fl.w.Settings, 0o644); err != nil {
			return err
		}
	}
	return fl.finishCheckout(r, s)
}

// finishCheckout turns a repository that the host has filled into one for the sandbox.
func (fl filler) finishCheckout(r git.Repo, s checkout.Settings) error {
	excludes := fl.excludes(s)
	if fl.w.Settings != nil { // this matters only to a copy that git does not track
		excludes += "/" + config.ProjectFile + "\n"
	}
	return errors.Join(fl.carryHooks(r, s), writeFiles(fl.w.gitDir(), map[string]string{
		"info/exclude": excludes, "objects/info/alternates": fl.w.Lender().alternates(),
	}))
}

// fill writes the files, and leaves what was brought in as uncommitted as it was.
func (fl filler) fill(r git.Repo, s checkout.Settings) error {
	start := cmp.Or(fl.w.Snapshot, fl.w.Base)
	if start == "" {
		return nil
	}
	if err := fl.w.Project.Refs().SetRef(fl.w.pin(), start); err != nil {
		return err
	}
	if err := copySparseness(fl.w.Project, r, fl.w.gitDir(), s); err != nil {
		return err
	}
	if _, err := r.Run("read-tree", "--reset", "-u", start); err != nil {
		return err
	}
	if err := fl.finishFiles(r, s); err != nil {
		return err
	}
	if fl.w.Snapshot != "" {
		staged, err := fl.w.Project.SnapshotIndex(fl.w.Snapshot)
		if err != nil {
			return err
		}
		if _, err := r.Run("read-tree", "--reset", staged); err != nil {
			return err
		}
	}
	if err := fl.showConflict(r); err != nil || fl.w.Base == "" {
		return err
	}
	_, err := r.Run("update-ref", "HEAD", fl.w.Base)
	return err
}

// showConflict puts the sides of the user's conflict in the index, so that git diff and git checkout --theirs work.
func (fl filler) showConflict(r git.Repo) error {
	if fl.w.stages == "" {
		return nil
	}
	var entries strings.Builder
	for _, path := range fl.w.Conflict.Paths {
		fmt.Fprintf(&entries, "0 %s\t%s\x00", strings.Repeat("0", len(fl.w.Base)), path)
	}
	_, err := r.Input(entries.String()+fl.w.stages, "update-index", "-z", "--index-info")
	return err
}

// copySparseness makes a borrowing repository as sparse as the project, since a partial clone may lack the other files.
func copySparseness(p *Project, r git.Repo, gitDir string, s checkout.Settings) error {
	patterns := filepath.Join(p.AdminDir, "info", "sparse-checkout")
	if !s.Bool("core.sparsecheckout", false) || !exists(patterns) {
		return nil
	}
	if err := copyFile(patterns, filepath.Join(gitDir, "info", "sparse-checkout")); err != nil {
		return err
	}
	cone := strconv.FormatBool(s.Bool("core.sparsecheckoutcone", false))
	return runAll(r, []string{"config", "core.sparseCheckout", "true"},
		[]string{"config", "core.sparseCheckoutCone", cone})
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
func (fl filler) excludes(s checkout.Settings) string {
	configDir, _ := os.UserConfigDir()
	var b strings.Builder
	for _, path := range []string{
		cmp.Or(s.Path("core.excludesfile", fl.w.Project.Root), filepath.Join(configDir, "git", "ignore")),
		filepath.Join(fl.w.Project.CommonDir, "info", "exclude"),
	} {
		data, _ := text.ReadFile(path, 8<<20) // git goes on without them too
		b.WriteString(text.Clean(data) + "\n")
	}
	return b.String() + fileop.TempPrefix + "*\n"
}

// carryHooks makes the project's hooks run on commits inside the sandbox.
func (fl filler) carryHooks(r git.Repo, s checkout.Settings) error {
	root := fl.w.Project.Root
	dir := cmp.Or(s.Path("core.hookspath", root), filepath.Join(fl.w.Project.CommonDir, "hooks"))
	if text.Within(dir, root) && !text.Within(dir, fl.w.Project.CommonDir) {
		_, err := r.Run("config", "core.hooksPath", dir) // the workspace has its own copy at that path
		return err
	}
	entries, _ := os.ReadDir(dir) // a project need not have hooks
	for _, entry := range entries {
		from := filepath.Join(dir, entry.Name())
		to := filepath.Join(fl.w.gitDir(), "hooks", entry.Name())
		target, err := filepath.EvalSymlinks(from)
		switch {
		case err != nil || strings.HasSuffix(from, ".sample"):
			continue
		case entry.Type() == fs.ModeSymlink && text.Within(target, root) && !text.Within(target,
			fl.w.Project.CommonDir):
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

// filler makes a new workspace's repository and checks its files out.
type filler struct {
	w *Workspace
}
