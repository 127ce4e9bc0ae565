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
	"strings"

	"chock/internal/config"
	"chock/internal/fileop"
	"chock/internal/git"
	"chock/internal/ignore"
	"chock/internal/text"
)

// quoted writes a value as git's config and alternates files read it.
func quoted(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}

// borrow lays out a new repository that has the project's objects and nothing else of it.
func (w *Workspace) borrow(gitDir, workTree string, s settings, head string) (git.Repo, error) {
	p := w.Project
	name, email := s.identity()
	var conf strings.Builder
	if p.objectFormat == "sha1" {
		conf.WriteString("[core]\n\trepositoryformatversion = 0\n")
	} else {
		fmt.Fprintf(&conf, "[extensions]\n\tobjectformat = %s\n[core]\n\trepositoryformatversion = 1\n", p.objectFormat)
	}
	for _, key := range []string{"autocrlf", "eol"} {
		if value := s["core."+key]; value != "" {
			fmt.Fprintf(&conf, "\t%s = %s\n", key, quoted(value))
		}
	}
	if w.sub == "" {
		fmt.Fprintf(&conf, "\texcludesFile = %s/ignore\n", sharedInside)
	}
	fmt.Fprintf(&conf, "\tbare = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n[user]\n\tname = %s\n\temail = %s\n",
		quoted(name), quoted(email))
	err := errors.Join(os.MkdirAll(workTree, 0o755), os.MkdirAll(filepath.Join(gitDir, "refs", "heads"), 0o755),
		writeFiles(gitDir, map[string]string{
			"HEAD": head + "\n", "config": conf.String(),
			"objects/info/alternates": quoted(filepath.Join(p.commonDir, "objects")) + "\n",
		}))
	if shallow := filepath.Join(p.commonDir, "shallow"); err == nil && exists(shallow) {
		err = copyFile(shallow, filepath.Join(gitDir, "shallow"))
	}
	r := git.Private(gitDir, workTree).WithConfig("checkout.workers=0")
	r.Hold = w.lock
	return r, err
}

// Checkout readies the workspace for a run, and fills it if it is new. That is
// the last time that the host's git touches the workspace's repository.
func (w *Workspace) Checkout(ctx context.Context) error {
	err := w.fillOnce()
	if err == nil {
		err = w.flagDenied(ctx)
	}
	if err != nil {
		return fmt.Errorf("the workspace cannot be checked out: %w", err)
	}
	return nil
}

func (w *Workspace) fillOnce() error {
	s, err := w.Project.settings()
	if err == nil {
		err = w.shareSettings(s)
	}
	if err == nil && !w.Ready() {
		if !w.Project.Plain {
			w.takeOutputs()
			err = w.checkout(s)
		}
		if err == nil {
			err = os.WriteFile(w.ReadyMark(), nil, 0o600)
		}
	}
	return err
}

// shareSettings writes what every git in the sandbox reads, as it would read the user's own settings outside.
func (w *Workspace) shareSettings(s settings) error {
	name, email := s.identity()
	conf := fmt.Sprintf("[user]\n\tname = %s\n\temail = %s\n", quoted(name), quoted(email))
	if branch := s["init.defaultbranch"]; branch != "" {
		conf += "[init]\n\tdefaultBranch = " + quoted(branch) + "\n"
	}
	if s.hasLFS() {
		conf += lfsSettings
	}
	// What was brought in must never be committed, whatever the project's own rules say.
	// That holds for an earlier run's too, whose copies may still be there.
	earlier, _ := os.ReadFile(filepath.Join(w.shared(), "ignore"))
	ignored := slices.Collect(strings.Lines(string(earlier)))
	for _, path := range slices.Concat(w.brought(), w.Project.Outputs) {
		ignored = append(ignored, ignore.Exactly(path)+"\n")
	}
	slices.Sort(ignored)
	return writeFiles(w.shared(), map[string]string{"gitconfig": conf, "ignore": strings.Join(slices.Compact(ignored), "")})
}

func (w *Workspace) checkout(s settings) error {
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
func (w *Workspace) handOver(r git.Repo, s settings) error {
	excludes := w.excludes(s)
	if w.Settings != nil { // this matters only to a copy that git does not track
		excludes += "/" + config.ProjectFile + "\n"
	}
	var alternates strings.Builder
	for i := range w.Project.objectDirs() {
		alternates.WriteString(w.borrowed(i) + "/objects\n")
	}
	return errors.Join(w.carryHooks(r, s), writeFiles(w.gitDir(), map[string]string{
		"info/exclude": excludes, "objects/info/alternates": alternates.String(),
	}))
}

// fill writes the files, and leaves what was brought in as uncommitted as it was.
func (w *Workspace) fill(r git.Repo, s settings) error {
	start := cmp.Or(w.Snapshot, w.Base)
	if start == "" {
		return nil
	}
	if _, err := w.Project.Run("update-ref", w.pin(), start); err != nil {
		return err
	}
	var steps [][]string
	// A partial clone may lack the files outside its sparse checkout.
	if sparse := filepath.Join(w.Project.gitDir, "info", "sparse-checkout"); s["core.sparsecheckout"] == "true" && exists(sparse) {
		if err := copyFile(sparse, filepath.Join(w.gitDir(), "info", "sparse-checkout")); err != nil {
			return err
		}
		steps = [][]string{{"config", "core.sparseCheckout", "true"}, {"config", "core.sparseCheckoutCone", cmp.Or(s["core.sparsecheckoutcone"], "false")}}
	}
	if err := runAll(r, append(steps, []string{"read-tree", "--reset", "-u", start})...); err != nil {
		return err
	}
	if w.Project.usesLFS(s) {
		if err := w.Project.fillPointers(r, nil); err != nil {
			return err
		}
	}
	steps = nil
	if w.Snapshot != "" {
		steps = append(steps, []string{"read-tree", "--reset", w.snapshotIndex()})
	}
	if w.Base != "" {
		steps = append(steps, []string{"update-ref", "HEAD", w.Base})
	}
	return runAll(r, steps...)
}

func runAll(r git.Repo, steps ...[]string) error {
	for _, step := range steps {
		if _, err := r.Run(step...); err != nil {
			return err
		}
	}
	return nil
}

// snapshotIndex names the commit that holds what was staged.
func (o Origin) snapshotIndex() string {
	if o.Base == "" {
		return o.Snapshot + "^1"
	}
	return o.Snapshot + "^2"
}

// excludes gathers the user's private ignore rules, so that git agrees inside and out.
func (w *Workspace) excludes(s settings) string {
	configDir, _ := os.UserConfigDir()
	var b strings.Builder
	for _, path := range []string{
		cmp.Or(s.path("core.excludesfile", w.Project.Root), filepath.Join(configDir, "git", "ignore")),
		filepath.Join(w.Project.commonDir, "info", "exclude"),
	} {
		data, _ := text.ReadFile(path, 8<<20) // git goes on without them too
		b.WriteString(text.Clean(data) + "\n")
	}
	return b.String() + fileop.TempPrefix + "*\n"
}

// carryHooks makes the project's hooks run on commits inside the sandbox.
func (w *Workspace) carryHooks(r git.Repo, s settings) error {
	root := w.Project.Root
	dir := cmp.Or(s.path("core.hookspath", root), filepath.Join(w.Project.commonDir, "hooks"))
	if text.Within(dir, root) && !text.Within(dir, w.Project.commonDir) {
		_, err := r.Run("config", "core.hooksPath", dir) // the workspace has its own copy at that path
		return err
	}
	entries, _ := os.ReadDir(dir) // a project need not have hooks
	for _, entry := range entries {
		from, to := filepath.Join(dir, entry.Name()), filepath.Join(w.gitDir(), "hooks", entry.Name())
		target, err := filepath.EvalSymlinks(from)
		switch {
		case err != nil || strings.HasSuffix(from, ".sample"):
			continue
		case entry.Type() == fs.ModeSymlink && text.Within(target, root) && !text.Within(target, w.Project.commonDir):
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
