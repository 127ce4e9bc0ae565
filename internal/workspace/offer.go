package workspace

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// Offer is committed work, checked and ready to be shown.
type Offer struct {
	// Head is the agent's commit. Filtered is the one that the project gets, which differs if a filter changed a file.
	Head, Filtered string
	// Branch is the project's branch that the work is for, or "" if there is none. Tip is where that branch was when
	// the offer was made.
	Branch, Tip string
	// Elsewhere is set if the work is for a branch of its own, whichever one the user has checked out.
	Elsewhere bool
	// Files is set if the work is to come back uncommitted.
	Files bool
	// Rewrites is set if the work replaces the branch. Dropped then counts the commits that the branch would lose, and
	// DroppedPushed those among them that a remote has. RangeDiff pairs the old commits with the new ones.
	Rewrites               bool
	Dropped, DroppedPushed int
	RangeDiff              []string
	// Commits and Stat are lines to show: all that the branch would gain.
	Commits, Stat []string
	// IDs are the full ids of those commits.
	IDs []string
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
	// known lists the user's own commits that the work is built on.
	known []string
	// outdated marks a rewrite of a branch that has commits which the agent has not seen.
	outdated bool
}

// Diff returns the change as a patch, or why it cannot.
func (o *Offer) Diff() string {
	patch := &Patch{}
	if o.Rewrites {
		pairs, err := o.rangeDiff()
		if err != nil {
			return err.Error()
		}
		if strings.Count(pairs, "\n") >= len(o.RangeDiff) { // otherwise it only repeats the question's own lines
			fmt.Fprintf(patch, "%s\n\n", pairs)
		}
	}
	if err := o.review.Stream(nil, patch, "diff-tree", "-p", "-M", o.from, o.Filtered); err != nil {
		return err.Error()
	}
	return patch.String()
}

// Offer collects the commits of some work that the project lacks, or returns nil if the agent made none.
func (cm Commits) Offer(ctx context.Context, work Work, past Past) (*Offer, error) {
	if work.Head == "" || !work.Again && cm.isUnchanged(work, past) {
		return nil, nil
	}
	return cm.collect(ctx, work.Head, func(o *Offer) (string, error) { return cm.aim(o, work, past) })
}

// isUnchanged reports whether a branch of the agent's is where the agent got it, or where it was last applied.
func (cm Commits) isUnchanged(work Work, past Past) bool {
	own := cm.isOwnBranch(work.Branch)
	v := cm.viewOf(cmp.Or(work.To, work.Branch, cm.w.Branch), own, past)
	return work.Head == v.agents || own && work.To == "" && !cm.w.Apart && work.Head == past.Landed
}

// collect receives, filters and describes a commit. Aim sets its branch, and returns the head that has landed there.
func (cm Commits) collect(ctx context.Context, head string, aim func(*Offer) (string, error)) (_ *Offer, err error) {
	o := &Offer{Head: head}
	if o.review, err = cm.receive(ctx, head); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			o.Close()
		}
	}()
	if err := cm.findKnown(o); err != nil {
		return nil, err
	}
	landed, err := aim(o)
	if err != nil {
		return nil, err
	}
	if landed, err = cm.filterOffer(ctx, o, landed); err != nil {
		return nil, err
	}
	if err := o.describe(landed, cm.policyTest(), cm.w.Project.tracks); err != nil {
		return nil, err
	}
	if o.Rewrites {
		if err := cm.describeRewrite(o); err != nil {
			return nil, err
		}
	}
	if err := cm.w.modules().offerSubmodules(ctx, o); err != nil {
		return nil, err
	}
	return o, nil
}

// Empty reports whether applying the offer would change nothing.
func (o *Offer) Empty() bool {
	if o.Files {
		return len(o.Stat) == 0
	}
	return len(o.Commits) == 0 && !o.Rewrites
}

// Close removes the review repository.
func (o *Offer) Close() {
	o.review.close()
	for _, n := range o.nested {
		n.Close()
	}
}

func (o *Offer) describe(landed string, isPolicy, isTracked func(string) bool) error {
	r := o.review
	if landed != "" {
		inHead, _ := r.Contains(o.Filtered, landed) // an object that is gone is in neither
		inTip, _ := r.Contains(o.Tip, landed)
		if inHead && !inTip {
			o.upstream = landed
		}
	}
	had := []string{o.Tip, o.upstream}
	if o.Rewrites || o.Elsewhere && (o.Tip == "" || o.Branch == "") {
		had = append(had, o.known...)
	}
	log, err := r.Input(git.Revisions(o.Filtered, had...), "log", "--stdin", "--reverse", "-z", "--format=%H %h %s")
	if err != nil {
		return err
	}
	o.IDs = nil
	o.Commits = nil
	for _, entry := range git.SplitZ(log) {
		id, line, _ := strings.Cut(entry, " ")
		o.IDs = append(o.IDs, id)
		o.Commits = append(o.Commits, line)
	}
	from, err := o.startingPoint()
	if err != nil {
		return err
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
	o.flag(git.SplitZ(raw), isPolicy, isTracked)
	return err
}

// startingPoint returns the commit or tree that the work is shown against, or "" for an empty one.
func (o *Offer) startingPoint() (string, error) {
	switch {
	case o.Files:
		return o.from, nil
	case o.Rewrites:
		return o.Tip, nil
	case o.upstream != "":
		return o.upstream, nil
	case o.Tip != "":
		from, _, err := o.review.Maybe("merge-base", o.Tip, o.Filtered)
		return from, err
	case o.Elsewhere && len(o.known) > 0:
		return o.known[0], nil
	}
	return "", nil
}

// Summary is the diffstat's last line.
func (o *Offer) Summary() string {
	if o.Files {
		return o.Stat[len(o.Stat)-1]
	}
	if len(o.Stat) == 0 {
		return text.Count(len(o.Commits), "commit") + ", no files changed"
	}
	return text.Count(len(o.Commits), "commit") + ", " + o.Stat[len(o.Stat)-1]
}

// Commits brings the agent's commits to the project: it offers them, stores them at a ref, and integrates them.
type Commits struct {
	w *Workspace
}
