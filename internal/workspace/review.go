package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/git"
	"chock/internal/text"
)

// maxPack bounds the objects that one apply may bring back.
const maxPack = 4 << 30

// review is a repository that only Chock writes. Work is checked and merged there.
type review struct {
	git.Repo
	dir      string
	settings settings
}

// receive makes a review repository that holds the agent's objects up to id.
func (w *Workspace) receive(ctx context.Context, id string) (_ *review, err error) {
	r := &review{}
	if r.settings, err = w.Project.settings(); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp(w.Dir, "review-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.close()
		}
	}()
	if r.Repo, err = w.borrow(filepath.Join(r.dir, "git"), filepath.Join(r.dir, "work"), r.settings, "ref: refs/heads/review"); err != nil {
		return nil, err
	}
	err = transfer(r.Repo, func(pack io.Writer) error {
		return agentGit{Workspace: w}.stream(ctx, revisions(id, w.Base), pack, packArgs...)
	})
	if err == nil { // every object must be there, not only those that the pack names
		_, err = r.Input(revisions(id, w.Base), "rev-list", "--objects", "--quiet", "--stdin")
	}
	if err != nil {
		return nil, fmt.Errorf("the workspace's commits do not pass git's checks: %w", err)
	}
	return r, nil
}

func (r *review) close() { _ = RemoveAll(r.dir) } // it goes with the workspace at the latest

var packArgs = []string{"pack-objects", "--revs", "--local", "--stdout", "--quiet"}

// revisions selects what id has and the others lack, for --revs or --stdin.
func revisions(id string, others ...string) string {
	lines := id + "\n"
	for _, other := range others {
		if other != "" {
			lines += "^" + other + "\n"
		}
	}
	return lines
}

// transfer unpacks what send writes, refusing any object that is malformed.
func transfer(to git.Repo, send func(pack io.Writer) error) error {
	pr, pw, err := os.Pipe()
	if err != nil {
		return err
	}
	sent := make(chan error, 1)
	go func() { sent <- errors.Join(send(pw), pw.Close()) }()
	err = to.Stream(pr, nil, "unpack-objects", "-q", "--strict", fmt.Sprint("--max-input-size=", maxPack))
	return errors.Join(err, pr.Close(), <-sent)
}

// Diff writes all that the agent changed, committed or not, since the head that was exchanged or else the start.
// The host makes the diff, so the agent's git settings cannot hide any of it.
func (w *Workspace) Diff(ctx context.Context, exchanged string, out io.Writer) error {
	if w.Overlay() {
		return w.diffOverlay(out)
	}
	head, err := w.Head(ctx)
	if err != nil {
		return err
	}
	now, err := w.tree(ctx, head)
	if err != nil {
		return err
	}
	r, err := w.receive(ctx, now)
	if err != nil {
		return err
	}
	defer r.close()
	from, err := w.common(r, exchanged)
	if err != nil {
		return err
	}
	return r.Stream(nil, out, "diff-tree", "-p", "-M", from, now)
}

// Patch keeps as much of a diff as a person could read.
type Patch struct {
	kept    strings.Builder
	dropped int64
}

func (p *Patch) Write(data []byte) (int, error) {
	const most = 2 << 20
	n := min(len(data), most-p.kept.Len())
	p.kept.Write(data[:n])
	p.dropped += int64(len(data) - n)
	return len(data), nil
}

func (p *Patch) String() string {
	if p.dropped == 0 {
		return p.kept.String()
	}
	return fmt.Sprintf("%s\n\\ %s more are not shown; `chock workspace diff` prints all\n", p.kept.String(), text.Size(p.dropped))
}
