package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/fsutil"
	"chock/internal/base/git"
	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/config"
)

// SecretRefusal names the places where an agent's commits hold a granted secret.
type SecretRefusal []secret.Leak

func (r SecretRefusal) Error() string {
	var places []string
	for _, leak := range r {
		places = append(places, leak.String())
	}
	return "the work is refused, because " + text.ListSome(places)
}

// dependencyFolders hold what a package manager installed, which is nothing of the person's own.
var dependencyFolders = []string{
	"node_modules", ".venv", "venv", "vendor", "site-packages", ".yarn", "target", "__pycache__",
}

// Secrets reads the secrets in a bound file, or in the first files of a bound folder.
func (b Bound) Secrets() (found []secret.Secret) {
	const mostFiles, mostBytes = 500, 4 * secret.MaxFile
	files := 0
	size := 0
	// The agent cannot read what this cannot.
	_ = filepath.WalkDir(b.source, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil
		case entry.IsDir() && slices.Contains(dependencyFolders, entry.Name()):
			return fs.SkipDir
		case files == mostFiles || size > mostBytes:
			return fs.SkipAll
		case entry.Type().IsRegular():
			data, _ := text.ReadFile(path, secret.MaxFile)
			files++
			size += len(data)
			found = append(found, secret.FromFile(b.path+strings.TrimPrefix(path, b.source), data)...)
		}
		return nil
	})
	return found
}

// LoadGranted reads the prints of every secret that the repository's sessions were granted, and adds those of a set.
func (p *Project) LoadGranted(dirs config.Dirs, more *secret.Set) error {
	repo, err := p.Repository(dirs)
	if err != nil {
		return err
	}
	path := dirs.SecretPrints(repo)
	known, err := secret.ReadPrints(path)
	if err != nil {
		return err
	}
	p.Granted = known.With(more)
	if len(p.Granted) == len(known) {
		return nil
	}
	data, err := json.Marshal(p.Granted)
	if err != nil {
		return err
	}
	return fsutil.WritePrivate(path, string(data))
}

// leaks lists the granted secrets in what one commit or tree has and some commits do not.
func (p *Project) leaks(r git.Repo, id string, others ...string) ([]secret.Leak, error) {
	revisions := git.Revisions(id, others...)
	for _, commit := range others {
		if commit != "" {
			revisions += "^" + commit + "^{tree}\n"
		}
	}
	found, err := p.Granted.InObjects(r.Stream, revisions)
	if err != nil {
		return nil, err
	}
	return secret.NewIn(r, found, others...)
}

// CheckSecrets returns a SecretRefusal or a DenialRefusal if the offer holds what must stay out of the project's
// history.
func (cm Commits) CheckSecrets(o *Offer) error { return cm.checkSecrets(cm.w, o) }

func (cm Commits) checkSecrets(r *Workspace, o *Offer) error {
	users := append([]string{o.Tip}, o.known...)
	if o.Files {
		users = append(users, r.Snapshot)
	}
	added := git.Revisions(o.Filtered, append(users, r.Base)...)
	if err := cm.w.Lender().checkDenied(r, o.review.Repo, added, false); err != nil {
		return err
	}
	leaks, err := cm.w.Project.leaks(o.review.Repo, o.Filtered, users...)
	if err != nil {
		return err
	}
	if len(leaks) > 0 {
		return SecretRefusal(leaks)
	}
	for _, n := range o.nested {
		if err := cm.checkSecrets(n.ws, n.Offer); err != nil {
			return err
		}
	}
	return nil
}

// IsRefusal reports whether an error is one of CheckSecrets' refusals.
func IsRefusal(err error) bool {
	_, leaks := errors.AsType[SecretRefusal](err)
	_, denied := errors.AsType[DenialRefusal](err)
	return leaks || denied
}

// CheckRecordable returns an error if the objects that Pack would write hold a granted secret.
func (tr Trees) CheckRecordable(ctx context.Context, now, earlier State) error {
	inside := func(stdin io.Reader, stdout io.Writer, args ...string) error {
		input, err := io.ReadAll(stdin)
		if err != nil {
			return err
		}
		return agentGit{Workspace: tr.w}.stream(ctx, string(input), stdout, args...)
	}
	revisions := git.Revisions(now.Tree, earlier.Tree, earlier.Head, tr.w.Base)
	if now.Head != "" {
		revisions += git.Revisions(now.Head)
	}
	if tr.w.Base != "" {
		revisions += "^" + tr.w.Base + "^{tree}\n"
	}
	leaks, err := tr.w.Project.Granted.InObjects(inside, revisions)
	if err == nil {
		leaks, err = secret.NewIn(tr.w.Project.Repo, leaks, tr.w.Base)
	}
	if err == nil && len(leaks) > 0 {
		return errors.New(leaks[0].String())
	}
	return err
}
