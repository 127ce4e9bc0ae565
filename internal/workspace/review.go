package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/fault"
	"chock/internal/base/git"
	"chock/internal/checkout"
)

// maxPack bounds the objects that one apply may bring back.
const maxPack = 4 << 30

// review is a repository that only Chock writes. Work is checked and merged there.
type review struct {
	git.Repo
	dir      string
	settings checkout.Settings
}

// newReview makes a review repository that has only the project's objects.
func (cm Commits) newReview() (_ *review, err error) {
	r := &review{}
	if r.settings, err = cm.w.Project.Settings(); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp(cm.w.Dir, "review-"); err != nil {
		return nil, err
	}
	gitDir := filepath.Join(r.dir, "git")
	r.Repo, err = cm.w.filler().borrow(gitDir, filepath.Join(r.dir, "work"), r.settings, "ref: refs/heads/review")
	if err == nil {
		// Files are merged as they are stored, so none of them can look changed after a checkout.
		err = writeFiles(gitDir, map[string]string{"info/attributes": "* -text -ident -working-tree-encoding\n"})
	}
	if r.settings.Bool("core.ignorecase", false) { // as on a Mac, where git would else take two names for two files
		r.Repo = r.WithConfig("core.ignorecase=true", "core.precomposeunicode=true")
	}
	if err == nil && r.settings.Partial() {
		err = copySparseness(cm.w.Project, r.Repo, gitDir, r.settings)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// receive makes a review repository that holds the agent's objects up to id.
func (cm Commits) receive(ctx context.Context, id string) (*review, error) {
	r, err := cm.unpack(ctx, id, func(pack io.Writer) error {
		return cm.w.Source().Pack(ctx, cm.w.sub, strings.Fields(id), pack)
	})
	if err != nil {
		return nil, err
	}
	if err := r.Whole(id, cm.w.Base); err != nil { // every object must be there, not only those that the pack names
		r.close()
		return nil, notReceived("commits", err)
	}
	return r, nil
}

// unpack makes a review repository that holds what send writes for id, which may be too little.
func (cm Commits) unpack(ctx context.Context, id string, send func(pack io.Writer) error) (*review, error) {
	r, err := cm.newReview()
	if err != nil {
		return nil, err
	}
	if cm.w.Distant != nil {
		err = cm.receiveDistant(ctx, r, id, send)
	} else {
		err = transfer(r.Repo, r.settings, send)
	}
	if err != nil {
		r.close()
		return nil, notReceived("commits", err)
	}
	return r, nil
}

func notReceived(what string, err error) error {
	if fault.NoSpace(err) {
		return fmt.Errorf("the workspace's %s cannot be copied: %w", what, err)
	}
	return fmt.Errorf("the workspace's %s do not pass git's checks: %w", what, err)
}

func (r *review) close() { _ = RemoveAll(r.dir) } // it goes with the workspace at the latest

var packArgs = []string{"pack-objects", "--revs", "--local", "--stdout", "--quiet"}

// pipedPackArgs are for a pack that is unpacked at once on this machine, so that making it small would only cost time.
var pipedPackArgs = append(slices.Clip(packArgs), "--window=0")

// transfer unpacks what send writes, refusing any object that is malformed.
func transfer(to git.Repo, s checkout.Settings, send func(pack io.Writer) error) error {
	unpack := []string{"unpack-objects", "-q", "--strict"}
	if s.Partial() { // --strict would also want each file that a new tree names, fetched or not
		unpack = []string{"index-pack", "--stdin", "--fsck-objects"}
	}
	return pipePack(to, unpack, send)
}

// pipePack runs a git command that reads what send writes.
func pipePack(to git.Repo, unpack []string, send func(pack io.Writer) error) error {
	pr, pw, err := os.Pipe()
	if err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() { sent <- errors.Join(send(pw), pw.Close()) }()
	err = to.Stream(pr, nil, append(unpack, fmt.Sprint("--max-input-size=", maxPack))...)
	return errors.Join(err, pr.Close(), <-sent)
}

// Diff writes all that the agent changed, committed or not, since the head that was exchanged or else the start.
// The host makes the diff, so the agent's git settings cannot hide any of it.
func (w *Workspace) Diff(ctx context.Context, exchanged string, out io.Writer) error {
	if w.isOverlay() {
		return w.overlay().diffOverlay(out)
	}
	head, err := w.commits().Head(ctx)
	if err != nil {
		return err
	}
	now, err := w.tree(ctx, head)
	if err != nil {
		return err
	}
	r, err := w.commits().receive(ctx, now)
	if err != nil {
		return err
	}
	defer r.close()
	from, err := w.syncer().common(r, exchanged)
	if err != nil {
		return err
	}
	return r.Stream(nil, out, "diff-tree", "-p", "-M", from, now)
}
