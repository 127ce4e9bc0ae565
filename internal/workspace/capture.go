package workspace

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"chock/internal/base/fault"
	"chock/internal/base/git"
	"chock/internal/base/text"
)

// A ticket's workspace outlasts its sessions, and Chalk makes the commits.

// Capture is the workspace's files, stored in the project.
type Capture struct {
	Tree string
	// Commit has that tree, on top of the base. It only keeps the tree, and is never part of a branch.
	Commit string
	// Changed lists the paths that differ from the base.
	Changed []string
	// Unfit says what of the work the tree lacks, or holds and cannot be pushed.
	Unfit []string
	// Leaks says which files hold a granted secret.
	Leaks []string
	// Kept lists the project's refs that hold the agent's tags, stashes and other branches.
	Kept []string
}

// Reuser keeps one workspace in use across many sessions, as a ticket does.
type Reuser struct {
	w *Workspace
}

const sideRefsScript = `git for-each-ref --format='%(objectname) %(refname)' refs/tags refs/notes refs/stash refs/heads`

// captureScript adds every file, and prints the tree and then the refs. It exits 1 if git left some files out.
const captureScript = `git "$@" --ignore-errors >/dev/null
added=$? && [ "$added" -le 1 ] || exit "$added"
git write-tree --missing-ok || exit 128
` + sideRefsScript + ` || exit 128
exit "$added"`

// stageScript takes the tree of the files, adds those that the index has otherwise, and prints the refs.
const stageScript = `{ git diff-index --cached --no-renames --name-only -z "$1" || kill $$; } |
git update-index --add --remove --replace -z --stdin || exit
` + sideRefsScript

// Capture stores the files as they are, committed or not. The agent's git says what
// they are, which is safe because the tree is all that is tested or kept. Kept may be set even with an error.
func (ru Reuser) Capture(ctx context.Context) (c Capture, err error) {
	out := &bounded{limit: 32 << 20}
	err = agentGit{Workspace: ru.w}.streamScript(ctx, out, captureScript, ru.w.filler().addAll()...)
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Code == 1 && !fault.NoSpace(err) {
		c.Unfit = append(c.Unfit, "files that git cannot add ("+text.Truncate(failed.Message(), 300)+")")
	} else if err != nil {
		return ru.salvageRefs(ctx), err
	}
	tree, refs, _ := strings.Cut(out.String(), "\n")
	if err := (State{Tree: tree}).check(); err != nil {
		return c, err
	}
	r, err := ru.w.commits().receive(ctx, tree)
	if err != nil {
		return c, err
	}
	defer r.close()
	if err := ru.keepTree(ctx, r, tree, &c); err != nil {
		return c, err
	}
	if err := ru.keepSideRefs(ctx, refs, &c); err != nil {
		return c, err
	}
	return c, ru.inspect(ctx, &c)
}

// salvageRefs keeps what refs it can of a repository whose files git cannot add, since Repair would remove them.
func (ru Reuser) salvageRefs(ctx context.Context) (c Capture) {
	refs := &bounded{limit: 32 << 20}
	if (agentGit{Workspace: ru.w}).streamScript(ctx, refs, sideRefsScript) == nil {
		_ = ru.keepSideRefs(ctx, refs.String(), &c) // the caller has the first error, and the files matter most
	}
	return c
}

// CaptureTree is Capture for files whose tree a [Tracker] has just read. It spares git a look at each of them.
// Where it fails, as on a file that a partial clone lacks, Capture may still succeed.
func (ru Reuser) CaptureTree(ctx context.Context, tree string) (c Capture, _ error) {
	r, err := ru.w.commits().unpack(ctx, tree, func(pack io.Writer) error {
		return agentGit{Workspace: ru.w}.streamScript(ctx, pack, packChangesScript, ru.w.Base, tree)
	})
	if err != nil {
		return c, err
	}
	defer r.close()
	refs := &bounded{limit: 32 << 20}
	var staging errgroup.Group // the next session is to find the index as Capture leaves it
	staging.Go(func() error {
		return agentGit{Workspace: ru.w, last: true}.streamScript(ctx, refs, stageScript, tree)
	})
	err = ru.keepTree(ctx, r, tree, &c)
	if err := errors.Join(err, staging.Wait()); err != nil {
		return c, err
	}
	if err := ru.keepSideRefs(ctx, refs.String(), &c); err != nil {
		return c, err
	}
	return c, ru.inspect(ctx, &c)
}

// keepTree filters a tree of the agent's, and stores the result in the project as c's. That also shows it to be whole.
func (ru Reuser) keepTree(ctx context.Context, r *review, tree string, c *Capture) (err error) {
	in := &incoming{review: r, id: tree}
	if err := ru.w.commits().filterIncoming(ctx, in); err != nil {
		return err
	}
	var misplaced DenialRefusal
	if in.id, misplaced, err = ru.w.Lender().withoutMisplaced(in.review, in.id); err != nil {
		return err
	}
	if len(misplaced) > 0 {
		c.Unfit = append(c.Unfit, "a copy or a rewrite of a file that deny_read hides, at "+text.ListSome(misplaced))
	}
	c.Tree = in.id
	c.Unfit = append(c.Unfit, in.refused...)
	c.Commit, err = ru.w.commits().Keep(func() (string, error) { return ru.copyAsCommit(in.review, c.Tree) })
	if err != nil {
		return notReceived("files", err)
	}
	return ru.w.commits().sendLFS(&Offer{Filtered: c.Tree, review: in.review}, ru.w.Base)
}

// copyAsCommit stores a reviewed tree in the project, in a commit. To pack a commit, git reads only the folders that
// differ from its parent's, where for a tree it would read them all.
func (ru Reuser) copyAsCommit(r *review, tree string) (string, error) {
	commit, err := r.settings.AsUser(r.Repo).Run("commit-tree", "-p", ru.w.Base, "-m", "An agent's files", tree)
	if err != nil {
		return "", err
	}
	return commit, transfer(ru.w.Project.Repo, r.settings, func(pack io.Writer) error {
		return r.Stream(strings.NewReader(exclude(commit, []string{ru.w.Base})), pack, pipedPackArgs...)
	})
}

func (ru Reuser) inspect(ctx context.Context, c *Capture) error {
	raw, err := ru.w.Project.WithoutIndex().Run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none",
		ru.w.Base, c.Tree)
	brought := ru.w.boundPaths()
	for change := range slices.Chunk(git.SplitZ(raw), 2) {
		path := change[1]
		c.Changed = append(c.Changed, path)
		if strings.Fields(change[0])[1] == gitlinkMode {
			c.Unfit = append(c.Unfit, "a commit of the nested repository "+path)
		} else if slices.ContainsFunc(brought, func(dir string) bool { return text.Within(path, dir) }) {
			c.Unfit = append(c.Unfit, path+", which was brought in from outside git")
		}
	}
	leaks, leakErr := ru.w.Project.leaks(ru.w.Project.Repo, c.Tree, ru.w.Base)
	err = errors.Join(err, leakErr)
	for _, leak := range leaks {
		c.Leaks = append(c.Leaks, leak.String())
	}
	for _, sub := range ru.w.modules().present() {
		left, subErr := sub.UncommittedPaths(ctx)
		err = errors.Join(err, subErr)
		if len(left) > 0 {
			c.Unfit = append(c.Unfit, "changes in the submodule "+sub.sub)
		}
	}
	return err
}

// KeepCommit has write make a commit of a capture's tree, on parents that are kept, and keeps that as well.
func (ru Reuser) KeepCommit(write func() (string, error)) (string, error) {
	return ru.w.Project.Refs().KeepBare(ru.w.commits().resultRef(), write)
}

// Fill checks a new workspace out, before any sandbox is open on it.
func (ru Reuser) Fill() error {
	if err := ru.w.Prepare(); err != nil {
		return err
	}
	if err := ru.w.filler().fillAndLend(context.Background()); err != nil || !ru.w.Project.Large() {
		return err
	}
	// Git reads again each file that was written in the same second as its index.
	next := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(next) + 20*time.Millisecond) // the clock that dates files lags a little
	return ru.dateIndex(next)
}

func (ru Reuser) dateIndex(at time.Time) error {
	return os.Chtimes(filepath.Join(ru.w.gitDir(), "index"), at, at)
}

// Rebase puts the agent's branch at a commit of the project, and leaves its files alone.
func (ru Reuser) Rebase(commit string) error {
	root, err := os.OpenRoot(ru.w.gitDir()) // so that no link of the agent's leads outside
	if err != nil {
		return err
	}
	defer root.Close()
	ru.w.Base = commit
	ref := "refs/heads/" + ru.w.Branch
	return errors.Join(root.RemoveAll("HEAD"), root.RemoveAll(ref), root.MkdirAll(filepath.Dir(ref), 0o755),
		root.WriteFile("HEAD", []byte("ref: "+ref+"\n"), 0o644), root.WriteFile(ref, []byte(commit+"\n"), 0o644))
}

// Repair replaces a repository that the agent broke, and leaves its files alone. No sandbox may be open on it.
func (ru Reuser) Repair() error {
	s, err := ru.w.Project.Settings()
	if err := errors.Join(err, RemoveAll(ru.w.gitDir())); err != nil {
		return err
	}
	r, err := ru.w.filler().borrow(ru.w.gitDir(), ru.w.Files(), s, "ref: refs/heads/"+ru.w.Branch)
	if err == nil {
		err = runAll(r, []string{"read-tree", ru.w.Base}, []string{"update-ref", "HEAD", ru.w.Base})
	}
	if err == nil {
		err = ru.w.filler().copyRefs(ru.w.mirror().Copied(), s)
	}
	if err == nil {
		err = ru.w.filler().restoreSparseness(r, s)
	}
	if err == nil {
		_, err = ru.w.filler().exemptOldEndings(r)
	}
	if err != nil {
		return err
	}
	return ru.w.filler().finishCheckout(r, s)
}

// Withdraw removes the copies of files that were brought in, so that the next sandbox makes them anew.
func (ru Reuser) Withdraw(binds []Bound) {
	root, err := os.OpenRoot(ru.w.Files())
	if err != nil {
		return
	}
	defer root.Close()
	for _, b := range binds {
		_ = root.Remove(b.path) // a folder is only a place to mount on
	}
}
