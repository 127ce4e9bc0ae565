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

// Offer is committed work, checked and ready to be shown.
type Offer struct {
	Head string
	// Branch and Tip are the project's checkout when the offer was made.
	Branch, Tip string
	// Commits and Stat are lines to show: all that the branch would gain.
	Commits, Stat []string
	// RunsOnHost lists changed files that something outside the sandbox may run.
	RunsOnHost []string
	// ChangesPolicy says that some commit changes chock.zon.
	ChangesPolicy bool
	// FollowUps are commands that bring the person's checkout in line with the work.
	FollowUps []string

	review *review
	// nested is the work in submodules that the commits point to.
	nested []nestedOffer
	// upstream, if set, is work that the branch already has under other ids.
	upstream string
	// from is what Stat compares with.
	from string
}

// Diff returns the change as a patch, or why it cannot.
func (o *Offer) Diff() string {
	patch := &Patch{}
	if err := o.review.Stream(nil, patch, "diff-tree", "-p", "-M", o.from, o.Head); err != nil {
		return err.Error()
	}
	return patch.String()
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

// Offer collects the commits up to head that the project lacks, or returns nil
// if the agent made none. Landed is the head that was last integrated, if any.
func (w *Workspace) Offer(ctx context.Context, head, landed string) (_ *Offer, err error) {
	if head == "" || head == w.Base || head == landed {
		return nil, nil
	}
	o := &Offer{Head: head}
	if o.Tip, o.Branch, err = w.Project.Head(); err != nil {
		return nil, err
	}
	if o.review, err = w.receive(ctx, head); err != nil {
		return nil, err
	}
	if err = o.describe(landed, w.policyTest()); err == nil {
		err = w.offerSubmodules(ctx, o)
	}
	if err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Close removes the review repository.
func (o *Offer) Close() {
	o.review.close()
	for _, n := range o.nested {
		n.Close()
	}
}

// Unsigned reports whether the user signs their commits, which the agent cannot.
func (o *Offer) Unsigned() bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(o.review.settings["commit.gpgsign"]))
}

func (o *Offer) describe(landed string, isPolicy func(string) bool) error {
	r := o.review
	if landed != "" {
		inHead, _ := r.Contains(o.Head, landed) // an object that is gone is in neither
		inTip, _ := r.Contains(o.Tip, landed)
		if inHead && !inTip {
			o.upstream = landed
		}
	}
	log, err := r.Input(revisions(o.Head, o.Tip, o.upstream), "log", "--stdin", "--reverse", "-z", "--format=%h %s")
	if err != nil {
		return err
	}
	o.Commits = git.SplitZ(log)
	from := o.upstream
	if from == "" && o.Tip != "" {
		if from, _, err = r.Maybe("merge-base", o.Tip, o.Head); err != nil {
			return err
		}
	}
	if from, err = r.Tree(from); err != nil {
		return err
	}
	o.from = from
	stat, err := r.Run("diff-tree", "-r", "-M", "--stat=76,200", "--stat-count=40", from, o.Head)
	if err != nil {
		return err
	}
	for line := range strings.Lines(stat) {
		o.Stat = append(o.Stat, strings.TrimSpace(line))
	}
	raw, err := r.Run("diff-tree", "-r", "-z", "--no-renames", from, o.Head)
	o.flag(git.SplitZ(raw), isPolicy)
	return err
}

// Summary is the diffstat's last line.
func (o *Offer) Summary() string {
	if len(o.Stat) == 0 {
		return text.Count(len(o.Commits), "commit") + ", no files changed"
	}
	return text.Count(len(o.Commits), "commit") + ", " + o.Stat[len(o.Stat)-1]
}
