package home

import (
	"cmp"
	"fmt"
	"slices"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/policy"
	"chock/internal/session/apply"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// A question leaves out what the person has already: their own commits, and what they applied earlier. A host that
// could name any commit as one of those could hide it from the question. So this file keeps only those claims of a
// request which the ledger or the person's repository bears out. A claim that is dropped makes the question show more.

// claims checks what a request says against what this machine knows.
type claims struct {
	project *workspace.Project
	ledger  *ledger
	// refs are the project's as they are now, and tips holds their ids.
	refs checkout.RefList
	tips map[string]bool
}

func newClaims(project *workspace.Project, l *ledger) (claims, error) {
	refs, err := project.Refs().List()
	c := claims{project: project, ledger: l, refs: refs, tips: map[string]bool{}}
	for _, id := range refs.IDs("refs/") {
		c.tips[id] = true
	}
	return c, err
}

// isKnown reports whether the person has given the host an object, or would give it now.
func (c claims) isKnown(id string) bool { return c.ledger.Sent[id] || c.tips[id] }

// isPersons reports whether a commit is the person's own, or one that they approved.
func (c claims) isPersons(id, sessionRef string) bool {
	if workspace.CheckID(id) != nil {
		return false
	}
	if c.isKnown(id) {
		return true
	}
	// Another session of this checkout may have refreshed the host's copy. Git fails for a commit that it lacks.
	reached, _ := c.project.Refs().Reachable(id, "refs/heads", "refs/tags", "refs/remotes", sessionRef)
	return reached
}

// origin returns the workspace's origin, in this machine's terms.
func (c claims) origin(r Request, sessionRef string) (workspace.Origin, error) {
	origin := workspace.Origin{Base: r.Origin.Base, Branch: r.Origin.Branch, Apart: r.Origin.Apart}
	if origin.Base != "" && !c.isPersons(origin.Base, sessionRef) {
		return origin, fmt.Errorf("the host says that the work began at %q, which is no commit of yours",
			text.Truncate(git.Short(origin.Base), 64))
	}
	if r.Origin.Snapshot == "" {
		return origin, nil
	}
	// The host makes snapshots of its own, and its git may store the same files in other bytes.
	var newest string
	for _, s := range c.ledger.Snapshots {
		if s.Base != origin.Base {
			continue
		}
		newest = s.Commit
		if s.Tree == r.SnapshotTree {
			origin.Snapshot = s.Commit
		}
	}
	origin.Snapshot = cmp.Or(origin.Snapshot, newest)
	return origin, nil
}

func (c claims) copied(claimed checkout.RefList) checkout.RefList {
	copied := checkout.RefList{}
	for name, id := range claimed {
		if c.isKnown(id) {
			copied[name] = id
		}
	}
	for name, target := range c.refs { // such as a remote's default branch
		if c.refs.IsSymbolic(name) {
			copied[name] = target
		}
	}
	return copied
}

func (c claims) past(claimed workspace.Past) (past workspace.Past) {
	joined := func(head string) string {
		if c.ledger.hasArrival(func(a sessionlog.WorkspaceApply) bool {
			return a.Head == head && !a.Elsewhere && a.Snapshot == ""
		}) {
			return head
		}
		return ""
	}
	past.Landed = joined(claimed.Landed)
	past.Exchanged = joined(claimed.Exchanged)
	for _, a := range c.ledger.Arrivals {
		same := func(b sessionlog.WorkspaceApply) bool {
			return a.Apply.Head == b.Head && a.Apply.Branch == b.Branch && a.Apply.To == b.To
		}
		if a.Apply.Snapshot == "" && slices.ContainsFunc(claimed.Applies, same) {
			past.Applies = append(past.Applies, a.Apply)
		}
	}
	return past
}

// checkWork keeps the host's text out of git's arguments, unless it is an id or the name of a branch.
func checkWork(project *workspace.Project, r Request) error {
	mayLackHead := r.Kind == Fetch || r.Kind == Propose
	if err := workspace.CheckID(r.Work.Head); err != nil && (r.Work.Head != "" || !mayLackHead) {
		return err
	}
	for _, branch := range []string{r.Work.Branch, r.Work.To, r.Origin.Branch} {
		if branch == "" {
			continue
		}
		if err := project.Refs().CheckBranchName(branch); err != nil {
			return err
		}
	}
	return nil
}

// hostLine makes a text of the host's one line of a question.
func hostLine(s string) string { return text.Line(text.Flatten(s, 300)) }

// hostLines keeps few enough of the host's lines that they cannot push the rest of a question off the screen.
func hostLines(prefix string, claimed []string) (lines []string) {
	const most = 40
	for _, line := range claimed[:min(len(claimed), most)] {
		lines = append(lines, prefix+hostLine(line))
	}
	return lines
}

// hostTerms returns those of a request's terms that only the host can know. None of them can loosen a rule.
func hostTerms(claimed apply.Terms) apply.Terms {
	return apply.Terms{
		Title:     hostLine(claimed.Title),
		Outside:   hostLine(claimed.Outside),
		Proof:     hostLines("on the host: ", claimed.Proof),
		Failed:    claimed.Failed,
		Unwatched: claimed.Unwatched,
	}
}

// hostCeiling returns the decisions of the host that are stricter than this machine's.
func hostCeiling(claimed map[string]policy.Decision, own func(action string) policy.Decision) policy.Ceiling {
	ceiling := policy.Ceiling{Name: "the host's rules"}
	for _, action := range Actions {
		decision := claimed[action]
		if slices.Contains(decision.Names(), string(decision)) && decision.Stricter(own(action)) {
			ceiling.Rules = append(ceiling.Rules, policy.Rule{Action: policy.Pattern(action), Decision: decision})
		}
	}
	return ceiling
}
