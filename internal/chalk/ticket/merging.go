package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/proof"
	"chock/internal/workspace"
)

// Merging is a merge that an agent is finishing. The ticket's branch does not have it until it has passed a proof.
type Merging struct {
	// Marked has the merged files, with their conflict markers. The agent works from it in place of the tip.
	Marked string `json:"marked"`
	// Other is the second parent of what the agent makes of it, or "" if the tip has that commit already.
	Other string `json:"other,omitempty"`
}

// floor is the commit that the agent's files start from.
func (s *State) floor() string {
	if s.Merging != nil {
		return s.Merging.Marked
	}
	return s.Tip
}

// parents are those of a commit of the agent's files.
func (s *State) parents() []string {
	if s.Merging != nil {
		return []string{s.Tip, s.Merging.Other}
	}
	return []string{s.Tip}
}

// merger joins the tip and another commit outside the worktree, so that the worktree never holds half a merge.
type merger struct {
	t *LockedTicket
}

func (t *LockedTicket) merger() merger { return merger{t} }

// ref keeps the result until the ticket's branch has it.
func (m merger) ref() string { return "refs/chalk/merging/" + string(m.t.State.Ticket) }

func (m merger) forget() error { return m.t.Repo.Here.Refs().DeleteRefs(m.ref()) }

// aside has build make a commit from the tip, and keeps that.
func (m merger) aside(build func(workspace.Commits) (string, error)) (string, error) {
	t := m.t
	w := &workspace.Workspace{Dir: t.folder.path(t.benchName() + "-merge"), Project: t.Repo.Here}
	w.Base = t.State.Tip
	w.Branch = t.State.Branch
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return "", err
	}
	defer w.Remove() //nolint:errcheck // the next merge uses what is left
	return t.Repo.Here.Refs().Keep(m.ref(), t.State.Tip, func() (string, error) { return build(w.Git().Commits) })
}

func (m merger) subject(round *Round) string {
	return fmt.Sprintf("Merge %s into %s", text.Flatten(round.With, 60), m.t.State.Ticket.Branch())
}

// merge returns the merge of a round's commit into the tip, with markers in any files that conflict.
func (m merger) merge(round *Round) (commit string, conflicts []string, _ error) {
	commit, err := m.aside(func(commits workspace.Commits) (string, error) {
		ours, theirs, err := m.sides(round)
		if err != nil {
			return "", err
		}
		var merged string
		if merged, conflicts, err = commits.MergeMarked(ours, theirs); err != nil {
			return "", err
		}
		return m.t.Repo.files().signedTree(merged+"^{tree}", m.subject(round), m.t.State.Tip, round.Other)
	})
	return commit, conflicts, err
}

// sides returns the two commits that git is to merge. After a squash, git cannot see that both have the priors' work,
// and would find it in conflict with itself. So it gets stand-ins with the same files, whose history says so.
func (m merger) sides(round *Round) (ours, theirs string, err error) {
	s := m.t.State
	if len(round.Priors) == 0 {
		return s.Tip, round.Other, nil
	}
	var shared []string // what earlier squashes have taught, which both sides know
	for _, earlier := range s.Aftermath.Rounds {
		has := m.t.follower().has
		if len(earlier.Priors) > 0 && has(s.Tip, earlier.Other) && has(round.Other, earlier.Other) {
			known, err := m.graft(earlier.Other, earlier.Priors)
			if err != nil {
				return "", "", err
			}
			shared = append(shared, known)
		}
	}
	if ours, err = m.graft(s.Tip, nil, shared...); err != nil {
		return "", "", err
	}
	theirs, err = m.graft(round.Other, round.Priors, shared...)
	return ours, theirs, err
}

// graft returns a commit with the files of another, that descends from some priors and other commits too.
func (m merger) graft(commit string, priors []Prior, others ...string) (string, error) {
	parents := append([]string{commit}, others...)
	for _, p := range priors {
		parents = append(parents, p.Commit)
	}
	return m.t.Repo.files().commitTree(commit+"^{tree}", "Graft", parents...)
}

// rebase returns the ticket's own commits on top of a base that has squashed the one ticket below it. It returns ""
// where that would lose something: a person's commits or a signature, a merge, or another ticket's history.
func (m merger) rebase(round *Round) (string, error) {
	s := m.t.State
	if len(round.Priors) != 1 || !slices.Equal(s.After, round.Priors) || s.HumanFixes() > 0 {
		return "", nil
	}
	prior := round.Priors[0].Commit
	own, err := m.t.Repo.Here.Input(git.Revisions(s.Tip, prior), "rev-list", "--header", "--stdin")
	if err != nil || !m.t.follower().has(s.Tip, prior) {
		return "", err
	}
	signs, err := m.t.Repo.files().signs() // the copies are then signed again
	if err != nil {
		return "", err
	}
	for _, commit := range git.SplitZ(own) {
		header, _, _ := strings.Cut(commit, "\n\n")
		if strings.Count(header, "\nparent ") > 1 || strings.Contains(header, "\ngpgsig") && !signs {
			return "", nil
		}
	}
	return m.aside(func(commits workspace.Commits) (string, error) {
		replayed, err := commits.Replay(round.Other, prior)
		if replayed == "" || err != nil {
			return replayed, err
		}
		return m.t.Repo.files().signCopy(replayed, round.Other)
	})
}

// marked returns those of some files that have git's conflict markers in a tree.
func (m merger) marked(tree string, files []string) (left []string, _ error) {
	if len(files) == 0 {
		return nil, nil
	}
	args := []string{"grep", "-l", "-z", "-E", "^(<{7,} HEAD|>{7,} [0-9a-f]{40})", tree, "--"}
	out, _, err := m.t.Repo.Here.Maybe(append(args, files...)...)
	for _, found := range git.SplitZ(out) {
		left = append(left, strings.TrimPrefix(found, tree+":"))
	}
	return left, err
}

// workMerge brings a round's commit into the ticket's branch. An agent is paid only if git cannot do that, or if what
// git makes does not pass.
func (r *run) workMerge(ctx context.Context, round *Round) (err error) {
	t := r.ticket
	s := t.State
	merging := &Merging{Marked: s.Tip}
	var failed *failure
	if r.needsNoMerge(round) { // a person may have taken over parked work, markers and all
		if left, err := t.merger().marked(s.Tip, round.Conflicts); err != nil || len(left) == 0 {
			return err
		}
	} else {
		merging.Other = round.Other
		merging.Marked, failed, err = r.mergeAlone(ctx, round)
		if err != nil || merging.Marked == "" {
			return err
		}
	}
	s.Merging = merging
	if err := r.reopen(ctx); err != nil {
		return err
	}
	var what task
	what.linef("%s", strings.TrimSpace(mergeRoundTask))
	what.quote("The other side is the work of:", "branch", round.With)
	if len(round.Conflicts) > 0 {
		what.quote("The files that conflict:", "files", text.Cut(bullets(round.Conflicts), maxQuoted))
	}
	hints, err := r.hints(ctx)
	if err != nil {
		return err
	}
	what.quote("An earlier try at this merge was stuck, and people with write access have commented since. "+
		"Heed what they say about the merge; a later loop does the rest:", "comments", text.Cut(hints, maxQuoted))
	return r.workOn(ctx, loopGoal{
		checkpoint: "resolve the merge of " + round.With,
		findings:   append([]string{"merge conflict"}, round.Conflicts...),
		round:      &roundGoal{Round: round, task: what.String()},
		failed:     failed,
	})
}

// hints returns the comments that wait for an answer, if the last merge was given up.
func (r *run) hints(ctx context.Context) (hints string, _ error) {
	t := r.ticket
	ended := t.State.rounds(func(r *Round) bool { return r.isMerge() && r.Stage != Queued })
	if t.seen.forge == nil || len(ended) == 0 || ended[len(ended)-1].Stage != Dropped {
		return "", nil
	}
	threads, err := t.seen.forge.Threads(ctx, t.follower().subject())
	for _, round := range t.State.rounds(inStage(Queued)) {
		for _, ask := range round.Asks {
			thread, _ := findThread(threads, ask)
			hints += describeThread(thread, ask)
		}
	}
	return hints, err
}

// needsNoMerge is true too after a prior's merge that kept its commits, which the request then no longer shows.
func (r *run) needsNoMerge(round *Round) bool {
	has := r.ticket.follower().has
	return has(r.ticket.State.Tip, round.Other) || len(round.Priors) > 0 &&
		!slices.ContainsFunc(round.Priors, func(p Prior) bool { return !has(round.Other, p.Commit) })
}

// mergeAlone tries without an agent. It returns "" if that landed, and else the merge for an agent to finish.
func (r *run) mergeAlone(ctx context.Context, round *Round) (marked string, failed *failure, _ error) {
	m := r.ticket.merger()
	commit, err := m.rebase(round)
	if err == nil && commit == "" {
		commit, round.Conflicts, err = m.merge(round)
		marked = commit
	}
	if err != nil || len(round.Conflicts) > 0 || round.Report != nil && marked != "" {
		return marked, nil, err
	}
	spec, err := r.ticket.Repo.files().specIn(commit, r.ticket.State.Ticket)
	if err != nil {
		return "", nil, notReady(err)
	}
	passed, err := r.provePersons(ctx, round.Other, commit, spec) // no agent's work in it is without a proof
	if err == nil {
		return "", nil, r.landMerge(ctx, round, commit, passed)
	}
	failed, ok := errors.AsType[*failure](err)
	if !ok || failed.final {
		return "", nil, err
	}
	r.ticket.infof("%s merges, but then: %s", text.Line(round.With), failed.reason)
	marked, round.Conflicts, err = m.merge(round)
	return marked, failed, err
}

// reopen gives the run a new workbench, after the commit that the agent starts from has changed under it.
func (r *run) reopen(ctx context.Context) error {
	t := r.ticket
	t.State.Working = false
	if err := t.save(); err != nil {
		return err
	}
	t.clearBench()
	if err := t.freshBench(ctx); err != nil {
		return err
	}
	r.grader = newGrader(t)
	r.prover.Runner = r.grader
	if spec, err := t.Repo.files().specIn(t.State.floor(), t.State.Ticket); err == nil { // it may be in conflict
		r.spec = spec
	}
	set, err := r.grader.setUp(ctx, t.State.Tip, false)
	if err == nil && !set.succeeded() {
		return setUpSetback(set)
	}
	return err
}

// evaluateMerge is evaluateWork for a merge. The proof is from the other side, so that all its tests must still pass.
func (r *run) evaluateMerge(ctx context.Context, round *Round, work workspace.Capture, summary string) error {
	t := r.ticket
	spec, change, offences, err := r.inspect(work)
	if err != nil {
		return err
	}
	if len(change.Ticked) > 0 {
		offences = append(offences, "ticked a checkpoint, where it was only to merge")
	}
	left, err := t.merger().marked(work.Tree, round.Conflicts)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		return mergeConflict(round.With, round.Other, text.ListSome(left)).with(offences)
	}
	if len(offences) > 0 {
		return about("the merge was refused", "", offences[0]).with(offences)
	}
	if work, err = r.format(ctx, work); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	commit, err := t.bench.Keep(func() (string, error) {
		message := t.State.workMessage(t.merger().subject(round), summary)
		return t.Repo.files().signedTree(work.Tree, message, t.State.parents()...)
	})
	if err != nil {
		return err
	}
	r.asked = "This change is a merge. All of it has been accepted before, except for what it does in these files:\n" +
		text.Cut(bullets(slices.Concat(round.Conflicts, work.Changed)), 4000)
	passed, err := r.prove(ctx, proof.Change{Old: round.Other, New: commit, MayBeEmpty: true},
		&judge{run: r, spec: spec})
	if err != nil {
		return err
	}
	if lost := r.lostTests(passed); len(lost) > 0 {
		return about("the merge dropped tests of this ticket ("+text.Flatten(text.ListSome(lost), 300)+")",
			"put them back in the parked work", "these tests no longer pass: "+strings.Join(lost, ", "))
	}
	t.lastAttempt().Commit = commit
	t.record(t.lastAttempt())
	return r.landMerge(ctx, round, commit, passed)
}

// lostTests returns the tests that proved the ticket's work, and that a merge lacks. A proof from the other side
// cannot miss them, as that side never had them.
func (r *run) lostTests(passed passedProof) []string {
	after := passed.result.Check.Report()
	if !after.Listed {
		return nil
	}
	before := r.before.Report().Passing()
	return only(r.ticket.State.subjects(withEffect(proof.Proves)), func(test string) bool {
		return slices.Contains(before, test) && !slices.Contains(after.Passing(), test)
	})
}

func (r *run) landMerge(ctx context.Context, round *Round, commit string, passed passedProof) (err error) {
	t := r.ticket
	if err := t.journal.hold(ctx); err != nil {
		return err
	}
	if err := t.restorer().moveBranch(ctx, t.State.Tip, commit, "chalk: merge "+git.Short(round.Other)); err != nil {
		return cmp.Or(context.Cause(ctx), error(baselineFailure(t.State.Branch, err)))
	}
	t.State.Tip = commit
	t.State.Merging = nil
	t.State.Helped = false
	r.keep(passed)
	t.infof("rubric passed%s; %s is now on top of %s, at %s", counted(r.before), t.State.Branch, text.Line(round.With),
		git.Short(commit))
	if err := r.reopen(ctx); err != nil {
		return err
	}
	if r.written, err = t.preparer().writtenSpec(r.spec); err != nil {
		return err
	}
	return t.merger().forget()
}
