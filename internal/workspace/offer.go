package workspace

import (
	"context"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// Offer is committed work, checked and ready to be shown.
type Offer struct {
	// Head is the agent's commit. Filtered is the one that the project gets, which differs if a filter changed a file.
	Head, Filtered string
	// Branch and Tip are the project's checkout when the offer was made.
	Branch, Tip string
	// Commits and Stat are lines to show: all that the branch would gain.
	Commits, Stat []string
	// RunsOnHost lists changed files that something outside the sandbox may run.
	RunsOnHost []string
	// ChangesPolicy is set if some commit changes chock.zon.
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
	if err := o.review.Stream(nil, patch, "diff-tree", "-p", "-M", o.from, o.Filtered); err != nil {
		return err.Error()
	}
	return patch.String()
}

// Offer collects the commits up to head that the project lacks, or returns nil
// if the agent made none. Landed is the head that was last integrated, if any.
func (cm Commits) Offer(ctx context.Context, head, landed string) (*Offer, error) {
	if head == "" || head == cm.w.Base || head == landed {
		return nil, nil
	}
	return cm.OfferAgain(ctx, head, landed)
}

// OfferAgain is Offer for work that is known to wait, even if the workspace began from it.
func (cm Commits) OfferAgain(ctx context.Context, head, landed string) (_ *Offer, err error) {
	o := &Offer{Head: head}
	if o.Tip, o.Branch, err = cm.w.Project.Head(); err != nil {
		return nil, err
	}
	if o.review, err = cm.receive(ctx, head); err != nil {
		return nil, err
	}
	landed, err = cm.filterOffer(ctx, o, landed)
	if err == nil {
		err = o.describe(landed, cm.policyTest())
	}
	if err == nil {
		err = cm.w.modules().offerSubmodules(ctx, o)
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
	return o.review.settings.Bool("commit.gpgsign", false)
}

func (o *Offer) describe(landed string, isPolicy func(string) bool) error {
	r := o.review
	if landed != "" {
		inHead, _ := r.Contains(o.Filtered, landed) // an object that is gone is in neither
		inTip, _ := r.Contains(o.Tip, landed)
		if inHead && !inTip {
			o.upstream = landed
		}
	}
	log, err := r.Input(git.Revisions(o.Filtered, o.Tip, o.upstream), "log", "--stdin", "--reverse",
		"-z", "--format=%h %s")
	if err != nil {
		return err
	}
	o.Commits = git.SplitZ(log)
	from := o.upstream
	if from == "" && o.Tip != "" {
		if from, _, err = r.Maybe("merge-base", o.Tip, o.Filtered); err != nil {
			return err
		}
	}
	if from, err = r.Tree(from); err != nil {
		return err
	}
	o.from = from
	stat, err := r.Run("diff-tree", "-r", "-M", "--stat=76,200", "--stat-count=40", from, o.Filtered)
	if err != nil {
		return err
	}
	for line := range strings.Lines(stat) {
		o.Stat = append(o.Stat, strings.TrimSpace(line))
	}
	raw, err := r.Run("diff-tree", "-r", "-z", "--no-renames", from, o.Filtered)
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

// Commits brings the agent's commits to the project: it offers them, stores them at a ref, and integrates them.
type Commits struct {
	w *Workspace
}
