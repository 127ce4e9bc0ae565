package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"chock/internal/base/git"
	"chock/internal/base/gitignore"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace/objectstore"
)

const loansInside = toolchain.Inside + "/borrowed"

// Lender lends a workspace the project's git objects, without those that the agent may not read.
type Lender struct {
	w *Workspace
}

// Lender returns the workspace's lender. It does nothing for an overlay.
func (w *Workspace) Lender() Lender { return Lender{w} }

// loans holds a folder for the project's objects, and one for each submodule's.
func (ln Lender) loans() string { return filepath.Join(ln.w.Dir, "borrowed") }

func (ln Lender) loanName() string { return shortHash(ln.w.sub) + "-0" }

func (ln Lender) loan() objectstore.Loan {
	return objectstore.Loan{Dir: filepath.Join(ln.loans(), ln.loanName())}
}

// alternates is the file by which git in the sandbox finds the loan.
func (ln Lender) alternates() string { return loansInside + "/" + ln.loanName() + "/objects\n" }

// denies returns the test for the paths of one repository of the workspace, or nil if nothing is denied.
func (ln Lender) denies(sub string, more gitignore.Rules) (denied func(string) bool, by string) {
	rules := slices.Concat(ln.w.Project.Deny, more)
	if len(rules) == 0 {
		return nil, ""
	}
	// A denied link also hides the file that it leads to.
	linked := slices.DeleteFunc(ln.w.Project.surveyor().deniedInGit(),
		func(file string) bool { return rules.Covers(file, false) })
	return func(file string) bool {
		file = path.Join(sub, file)
		return rules.Covers(file, false) || slices.Contains(linked, file)
	}, fmt.Sprint(sub, ln.w.Project.Deny, linked)
}

// LendObjects gives the workspace the project's history, and some commits that no branch may have.
func (ln Lender) LendObjects(ctx context.Context, commits ...string) error {
	return ln.lendTo(ctx, ln.w, nil, commits...)
}

// LendAhead begins to lend a filled workspace its new base, so that this runs while its sandbox is built.
func (ln Lender) LendAhead(ctx context.Context) (wait func()) { return ln.lendAhead(ctx, ln.w.Base) }

func (ln Lender) lendAhead(ctx context.Context, base string) (wait func()) {
	var lending sync.WaitGroup
	if ahead := *ln.w; !ln.w.Project.plain && ln.w.Ready() && ln.loan().Made() {
		// Checkout tries again, and reports an error.
		lending.Go(func() { _ = ahead.Lender().LendObjects(ctx, base, ahead.Snapshot) })
	}
	return lending.Wait
}

// Relend gives a workspace that is filled, and its submodules, what they start from, by today's deny_read.
func (ln Lender) Relend(ctx context.Context) error {
	if ln.w.Project.plain {
		return nil
	}
	return ln.w.modules().eachRepository(func(r *Workspace) error {
		migrated := !r.Lender().loan().Made()
		if err := ln.lendTo(ctx, r, nil, r.Base, r.Snapshot); err != nil || !migrated {
			return err
		}
		// A workspace that was kept without a loan names the project's own folders of objects.
		root, err := os.OpenRoot(filepath.Join(ln.w.Dir, "git")) // so that no link of the agent's leads outside
		if err != nil {
			return err
		}
		defer root.Close()
		return root.WriteFile(filepath.Join(r.modules().module(), "objects", "info", "alternates"),
			[]byte(r.Lender().alternates()), 0o644)
	})
}

func (ln Lender) lendTo(ctx context.Context, r *Workspace, more gitignore.Rules, commits ...string) error {
	// An interrupt ends a long copy, and lets a short one finish, so that the run can close as usual.
	lasting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, func() { cancel(context.Cause(ctx)) }) })()
	if ln.w.Project.Progress != nil {
		go ln.showProgress(lasting, r)
	}
	if err := ln.w.Project.Stores.Lend(lasting, ln.source(r, more), r.Lender().loan(), commits...); err != nil {
		return fmt.Errorf("the project's history cannot be copied: %w", err)
	}
	return nil
}

func (ln Lender) source(r *Workspace, more gitignore.Rules) objectstore.Source {
	source := objectstore.Source{
		CommonDir: r.Project.CommonDir,
		Format:    r.Project.ObjectFormat,
		Partial:   isPartial(r.Project),
	}
	source.Denied, source.DeniedBy = ln.denies(r.sub, more)
	return source
}

// lendRefs gives the workspace the history of refs that it is to have a copy of.
func (ln Lender) lendRefs(ctx context.Context, more gitignore.Rules, refs checkout.RefList) error {
	err := ln.w.Project.Stores.LendTips(context.WithoutCancel(ctx), ln.source(ln.w, more), ln.loan(), refs.IDs("refs/"))
	if err != nil {
		return fmt.Errorf("the project's branches cannot be copied: %w", err)
	}
	return nil
}

func isPartial(p *Project) bool {
	packs, _ := os.ReadDir(filepath.Join(p.CommonDir, "objects", "pack")) // a new repository has none
	return slices.ContainsFunc(packs, func(pack os.DirEntry) bool { return filepath.Ext(pack.Name()) == ".promisor" })
}

func (ln Lender) showProgress(ctx context.Context, r *Workspace) {
	began := time.Now()
	for wait := 2 * time.Second; ; wait = min(2*wait, 30*time.Second) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			copied := Size(string(ln.w.Project.Stores.Of(r.Project.CommonDir)))
			ln.w.Project.Progress(fmt.Sprintf("copying the project's history for the sandbox, "+
				"which later sessions reuse (%s after %v)",
				text.Size(copied), time.Since(began).Round(time.Second)))
		}
	}
}

// DenialRefusal names the files by which an agent's work would show, or spoil, a file that it may not read.
type DenialRefusal []string

func (r DenialRefusal) Error() string {
	return "the work copies or rewrites a file that deny_read hides, at " + text.ListSome(r)
}

// misplaced returns the paths of those changes that put a denied file's contents where they can be read,
// or replace them by what the agent wrote blind. With strict, those contents may not move at all.
func (ln Lender) misplaced(r *Workspace, changes []objectstore.Change, strict bool) (paths DenialRefusal) {
	denied, _ := ln.denies(r.sub, nil)
	if denied == nil {
		return nil
	}
	withheld := r.Lender().loan().Withheld()
	for _, c := range changes {
		shows := withheld[c.ID] && (strict || !denied(c.Path))
		spoils := c.Modified && c.IsBlob() && !withheld[c.ID] && denied(c.Path)
		if (shows || spoils) && !slices.Contains(paths, c.Path) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// checkDenied returns a DenialRefusal for the commits of one of the workspace's repositories.
func (ln Lender) checkDenied(r *Workspace, repo git.Repo, revisions string, strict bool) error {
	if len(ln.w.Project.Deny) == 0 {
		return nil
	}
	changes, err := objectstore.Changes(repo, revisions)
	if paths := ln.misplaced(r, changes, strict); err == nil && len(paths) > 0 {
		return paths
	}
	return err
}

// misplacedIn is misplaced for the differences of a tree from the base.
func (ln Lender) misplacedIn(repo git.Repo, tree string, strict bool) (DenialRefusal, error) {
	if len(ln.w.Project.Deny) == 0 {
		return nil, nil
	}
	base, err := repo.Tree(ln.w.Base)
	if err != nil {
		return nil, err
	}
	changes, err := objectstore.Differences(repo, base, tree)
	return ln.misplaced(ln.w, changes, strict), err
}

// withoutMisplaced returns a tree in which such paths are as the base has them, and names them.
func (ln Lender) withoutMisplaced(r *review, tree string) (string, DenialRefusal, error) {
	paths, err := ln.misplacedIn(r.Repo, tree, false)
	if err != nil || len(paths) == 0 {
		return tree, nil, err
	}
	if _, err := r.Run("read-tree", tree); err != nil {
		return "", nil, err
	}
	_, err = r.Input(strings.Join(paths, "\x00"), "reset", "--quiet", "--pathspec-from-file=-",
		"--pathspec-file-nul", ln.w.Base)
	if err != nil {
		return "", nil, err
	}
	tree, err = r.Run("write-tree", "--missing-ok")
	return tree, paths, err
}
