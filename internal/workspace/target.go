package workspace

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"chock/internal/sessionlog"
)

// Past is what a session's log says of the work that has already reached the project.
type Past struct {
	// Landed is the newest head that joined the checked-out branch.
	Landed string
	// Exchanged is that head too, unless the workspace was made or synced, or its files were brought back, since.
	Exchanged string
	// Applies lists the moves of branches that the workspace's copy of them does not show, oldest first.
	Applies []sessionlog.WorkspaceApply
}

// Work is a commit of the agent's that may be offered.
type Work struct {
	Head string
	// Branch is the agent's branch, or "" on a detached HEAD.
	Branch string
	// To, if set, is the branch that the user has named for the work.
	To string
	// Again is set for work that is known to wait, even if the workspace began from it.
	Again bool
}

// Work returns the agent's current commit, and before it each other branch that the agent has put work on.
func (cm Commits) Work(ctx context.Context) (others []Work, current Work, err error) {
	if current.Head, err = cm.Head(ctx); err != nil {
		return nil, current, err
	}
	moved, err := cm.w.mirror().moved(ctx)
	current.Branch = moved.branch
	copied := cm.w.mirror().Copied()
	for _, ref := range slices.Sorted(maps.Keys(moved.refs)) {
		branch, isBranch := strings.CutPrefix(ref, branchPrefix)
		if !isBranch || branch == moved.branch {
			continue
		}
		// A branch of the agent's own that it has merged was only a step on the way.
		if copied[ref] != "" || !cm.isKept(ctx, moved.refs[ref]) {
			others = append(others, Work{Head: moved.refs[ref], Branch: branch})
		}
	}
	return others, current, err
}

// isOwnBranch reports whether the workspace began on a branch of the agent's. A detached HEAD, "", counts as that one.
func (cm Commits) isOwnBranch(branch string) bool { return branch == cm.w.Branch || branch == "" }

// view is how far the agent and the user have got with one branch.
type view struct {
	// agents is the newest commit of the agent's history that the user's branch has, perhaps under another id.
	agents string
	// users is where the user's branch is if it has nothing more than that.
	users string
	// applied is set if agents came by an apply.
	applied bool
}

// viewOf follows a branch through the applies. Own says that it is the branch which the workspace began on.
func (cm Commits) viewOf(branch string, own bool, past Past) view {
	start := cm.w.mirror().Copied().Branch(branch)
	if own {
		start = cmp.Or(start, cm.w.Base)
	}
	v := view{agents: start, users: start}
	for _, a := range past.Applies {
		if a.Branch != branch {
			continue
		}
		if a.From == v.users {
			v.users = a.To
		}
		v.agents = a.Head
		v.applied = true
	}
	return v
}

// aim decides which branch an offer is for, and how it changes that branch. It returns the head that has landed there.
func (cm Commits) aim(o *Offer, work Work, past Past) (landed string, err error) {
	if o.Tip, o.Branch, err = cm.w.Project.Head(); err != nil || cm.w.sub != "" {
		return "", err
	}
	own := cm.isOwnBranch(work.Branch)
	source := cmp.Or(work.Branch, cm.w.Branch)
	v := cm.viewOf(source, own, past)
	kept, _ := o.review.Contains(o.Head, v.agents) // a commit that is gone is not kept
	switch {
	case work.To != "" && work.To != source:
		v = cm.viewOf(work.To, false, past)
		kept, _ = o.review.Contains(o.Head, v.agents)
		kept = kept || !v.applied // the agent did not work on that branch, so it can rewrite only what it put there
		source = work.To
	case !kept && work.Branch == "": // it was only looking at another commit, or stopped halfway through a rebase
		o.Branch = ""
		o.Elsewhere = true
		return "", nil
	case kept && own && !cm.w.Apart && work.To == "":
		return past.Landed, nil
	}
	o.Elsewhere = !own || source != o.Branch || cm.w.Apart
	o.Branch = source
	if source == "" {
		return "", nil
	}
	if err := cm.w.Project.Refs().CheckBranchName(source); err != nil {
		return "", err
	}
	if err := cm.checkSpelling(source, o.review.settings); err != nil {
		return "", err
	}
	if o.Tip, err = cm.w.Project.Commit(branchPrefix + source); err != nil {
		return "", err
	}
	if !kept && o.Tip != "" {
		return "", o.checkRewrite(v)
	}
	if v.applied {
		return v.agents, nil
	}
	return "", nil
}

// checkRewrite looks at work that lacks a commit which the agent once had on the branch.
func (o *Offer) checkRewrite(v view) error {
	shared, _, err := o.review.Maybe("merge-base", v.users, o.Tip)
	if err != nil || v.applied { // that commit is gone, or all that the branch has may be the agent's earlier work
		shared = o.Tip
	}
	stillThere, err := o.review.Contains(o.Head, shared)
	o.Rewrites = !stillThere
	o.outdated = o.Rewrites && o.Tip != v.users
	return err
}

// findKnown notes the commits of the user's own that the work is built on, so that only the rest counts as the agent's.
func (cm Commits) findKnown(o *Offer) error {
	given := append(cm.w.mirror().Copied().IDs(""), cm.w.Base)
	out, err := o.review.Input(exclude(o.Head, given), "rev-list", "--boundary", "--ignore-missing", "--stdin")
	if out == "" {
		o.known = []string{o.Head}
	}
	for line := range strings.FieldsSeq(out) {
		if id, isBoundary := strings.CutPrefix(line, "-"); isBoundary {
			o.known = append(o.known, id)
		}
	}
	return err
}

// Creates reports whether the offer's branch does not exist yet.
func (o *Offer) Creates() bool { return o.Elsewhere && o.Branch != "" && o.Tip == "" }

// describeRewrite compares the branch's old commits with the new ones.
func (cm Commits) describeRewrite(o *Offer) error {
	summary, err := o.rangeDiff("--no-patch")
	if err != nil {
		return err
	}
	for line := range strings.Lines(summary) {
		o.RangeDiff = append(o.RangeDiff, strings.TrimSpace(line))
	}
	refs, err := cm.w.Project.Refs().List()
	if err != nil {
		return err
	}
	dropped, err := o.review.Input(exclude(o.Tip, []string{o.Filtered}), "rev-list", "--stdin")
	if err != nil {
		return err
	}
	private, err := o.review.Input(exclude(o.Tip, append(refs.IDs("refs/remotes/"), o.Filtered)), "rev-list", "--stdin")
	o.Dropped = len(strings.Fields(dropped))
	o.DroppedPushed = o.Dropped - len(strings.Fields(private))
	return err
}

func (o *Offer) rangeDiff(options ...string) (string, error) {
	onto := o.Tip
	if len(o.known) == 1 {
		// After a rebase, the commits of the branch that it went onto are not part of the change.
		if inTip, _ := o.review.Contains(o.Tip, o.known[0]); !inTip {
			onto = o.known[0]
		}
	}
	args := append([]string{"range-diff", "--no-color", "--no-notes"}, options...)
	return o.review.Run(append(args, o.Filtered+".."+o.Tip, onto+".."+o.Filtered)...)
}
