package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"chock/internal/base/fault"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
)

// Store copies the offered commits into the project, at the session's ref.
func (cm Commits) Store(o *Offer) error {
	for _, n := range o.nested {
		if err := n.ws.commits().Store(n.Offer); err != nil {
			return fmt.Errorf("in the submodule %s: %w", n.ws.sub, err)
		}
	}
	if err := cm.sendLFS(o, cm.w.Base); err != nil {
		return err
	}
	return cm.send(o.review, cm.w.Ref(), o.Filtered, o.Tip)
}

// send copies a commit from the review repository to a ref of the project, which has tip already.
func (cm Commits) send(r *review, ref, commit, tip string) error {
	_, err := cm.w.Project.Refs().Keep(ref, cmp.Or(tip, cm.w.Base), func() (string, error) {
		return commit, transfer(cm.w.Project.Repo, r.settings, func(pack io.Writer) error {
			return r.Stream(strings.NewReader(git.Revisions(commit, tip, cm.w.Base)), pack, packArgs...)
		})
	})
	return err
}

// DropRef removes the session's ref if a branch has its commit, or has result, the commit that head was
// rebased or squashed into. It returns the session's refs that are left.
func (cm Commits) DropRef(head, result string) (left []string, _ error) {
	p := cm.w.Project
	left, err := p.Backups(cm.w.ID())
	if err != nil {
		return nil, err
	}
	commit, err := p.Commit(cm.w.Ref())
	if commit == "" {
		return left, err
	}
	candidates := []string{commit}
	if stillThere, _ := p.Commit(result); commit == head && stillThere != "" {
		candidates = append(candidates, result)
	}
	for _, candidate := range candidates {
		merged, err := p.Refs().Reachable(candidate, "refs/heads", "refs/remotes", "refs/tags")
		if err != nil {
			return nil, err
		}
		if merged {
			return left, p.Refs().DeleteRefs(cm.w.Ref())
		}
	}
	return append(left, cm.w.Ref()), nil
}

// Plan says how stored work is to join the branch.
type Plan struct {
	Mode config.ApplyMode
	// Title is the subject of a squashed commit.
	Title string
	// PolicyApproved is set if a person agreed to a change to chock.zon.
	PolicyApproved bool
	// Moving is told of the result just before the checkout changes. An error from it stops that.
	Moving func(Moved) error
}

// Moved says how a branch has moved.
type Moved struct {
	From, To string
	// Commits are the offer's, and any that a merge, a rebase, a squash or signing made of them.
	Commits []string
	// Replaced is the ref that keeps From after a rewrite.
	Replaced string
	// CheckedOut is set if the branch is the user's current one, so that their files have changed too.
	CheckedOut bool
}

// Integrate builds the result in a separate repository, then moves the offer's branch to it.
// It returns a checkout.Obstacle if the branch cannot move.
func (cm Commits) Integrate(ctx context.Context, o *Offer, plan Plan) (m Moved, err error) {
	// Sessions that end together take turns, so that none finds the branch moving under it.
	locked, err := cm.w.Project.Lock(ctx)
	if err != nil {
		return m, err
	}
	defer locked.Unlock()
	if m, err = findBranch(locked, o); err != nil {
		return m, err
	}
	m.Commits = o.IDs
	if m.To, err = cm.build(o, m.From, plan); err != nil || m.To == m.From {
		return m, err
	}
	if err := cm.checkPolicy(o, m, plan); err != nil {
		return m, err
	}
	if m.To != o.Filtered { // that one is at the session's ref
		if err := cm.send(o.review, cm.resultRef(), m.To, m.From); err != nil {
			return m, err
		}
	}
	if m.To, err = cm.sign(ctx, o, m.To, m.From); err != nil {
		return m, err
	}
	if m.To != o.Filtered {
		made, err := cm.gained(o, m.To, m.From, o.Filtered)
		if err != nil {
			return m, err
		}
		m.Commits = slices.Concat(o.IDs, made)
	}
	if o.Rewrites {
		if m.Replaced, err = locked.Refs().KeepReplaced(cm.w.ID(), m.From); err != nil {
			return m, err
		}
	}
	if err := plan.Moving(m); err != nil {
		return m, err
	}
	return m, cm.moveBranch(ctx, locked, o.Branch, m)
}

// gained lists what a commit in the project has beyond the person's own commits and some others, oldest first.
func (cm Commits) gained(o *Offer, commit string, others ...string) ([]string, error) {
	revisions := exclude(commit, slices.Concat(o.known, others))
	out, err := cm.w.Project.Input(revisions, "rev-list", "--ignore-missing", "--reverse", "--stdin")
	return strings.Fields(out), err
}

// findBranch returns where the offer's branch is now, unless it has changed in a way that the question did not cover.
func findBranch(locked *checkout.Locked, o *Offer) (m Moved, err error) {
	_, current, err := locked.Head()
	if err != nil {
		return m, err
	}
	m.CheckedOut = !o.Elsewhere || current == o.Branch
	switch {
	case o.Branch == "" && (o.Elsewhere || current != ""):
		return m, checkout.Obstacle("the work is on no branch; name one with --branch, or use --apply files")
	case m.CheckedOut:
		m.From, err = locked.Tip(o.Branch)
	default:
		m.From, err = locked.Commit(branchPrefix + o.Branch)
	}
	if err != nil {
		return m, err
	}
	if o.outdated || o.Rewrites && m.From != o.Tip {
		return m, checkout.Obstacle("the agent rewrote " + o.Branch + ", which has changed since the agent copied it")
	}
	kept, err := locked.Contains(m.From, o.Tip)
	if err == nil && (!kept || o.Creates() && m.From != "") {
		err = checkout.Obstacle(o.Branch + " was rewritten after the question was asked")
	}
	return m, err
}

func (cm Commits) checkPolicy(o *Offer, m Moved, plan Plan) error {
	from := m.From
	if o.Creates() {
		from = o.from
	}
	changed, err := o.review.Changed(from, m.To)
	if err == nil && !plan.PolicyApproved && slices.ContainsFunc(changed, cm.policyTest()) {
		return checkout.Obstacle("the result would change " + config.ProjectFile +
			" or Claude Code's settings, which needs a person's yes")
	}
	return err
}

func (cm Commits) moveBranch(ctx context.Context, locked *checkout.Locked, branch string, m Moved) error {
	reason := "chock " + cm.w.ID()
	if m.CheckedOut {
		_, err := locked.Move(ctx, checkout.Move{
			Branch: branch, From: m.From, To: m.To, Snapshot: cm.w.Snapshot, Owner: cm.w.ID(), Reason: reason,
		})
		return err
	}
	err := locked.Refs().MoveBranch(branch, m.From, m.To, reason)
	if failed, ok := errors.AsType[*git.Error](err); ok && !fault.NoSpace(err) {
		return checkout.Obstacle(failed.Message())
	}
	return err
}

// policyTest recognises chock.zon and Claude Code's settings, and the files and folders that they link to.
func (cm Commits) policyTest() func(path string) bool {
	root := cm.w.Project.Root
	names := slices.Concat([]string{config.ProjectFile, ".claude"}, config.ClaudeFiles)
	for _, name := range slices.Clone(names) {
		if linked, _ := config.ProjectPath(root, name); linked != "" {
			names = append(names, strings.TrimPrefix(linked, root+"/"))
		}
	}
	return func(path string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return sameName(path, name) })
	}
}

// build makes, in the review repository, the commit that tip is to become.
func (cm Commits) build(o *Offer, tip string, plan Plan) (string, error) {
	r := o.review
	if o.Rewrites || o.Creates() {
		return o.Filtered, nil
	}
	if there, err := r.Contains(tip, o.Filtered); err != nil || there {
		return tip, err
	}
	result := o.Filtered
	if ahead, err := r.Contains(o.Filtered, tip); err != nil {
		return "", err
	} else if !ahead {
		if result, err = cm.combine(o, tip, plan.Mode); err != nil {
			return "", err
		}
	}
	if plan.Mode != config.Squash {
		return result, nil
	}
	if changed, err := r.Changed(tip, result); err != nil || len(changed) == 0 {
		return tip, err
	}
	message, err := r.Input(git.Revisions(o.Filtered, tip, o.upstream), "log", "--stdin", "--reverse",
		"--no-merges", "--format=%B")
	if err != nil {
		return "", err
	}
	if len(o.Commits) > 1 {
		message = plan.Title + "\n\n" + message
	}
	commit := []string{"commit-tree", result + "^{tree}"}
	if tip != "" {
		commit = append(commit, "-p", tip)
	}
	return r.Input(strings.TrimSpace(message)+"\n", commit...)
}

// combine joins two lines of history. The review repository has no hooks,
// drivers or filters, so the attributes in the agent's commits start nothing.
func (cm Commits) combine(o *Offer, tip string, mode config.ApplyMode) (string, error) {
	r := o.review
	start := tip
	join := []string{
		"merge", "--quiet", "--allow-unrelated-histories", "-m", "Merge Chock session " + cm.w.ID(), o.Filtered,
	}
	if o.upstream != "" {
		start = o.Filtered
		join = []string{"rebase", "--quiet", "--onto", tip, o.upstream}
	} else if mode == config.Rebase {
		start = o.Filtered
		join = []string{"rebase", "--quiet", tip}
	}
	result, conflicts, err := r.join(start, join...)
	if len(conflicts) > 0 {
		return "", checkout.Obstacle(fmt.Sprintf("it conflicts with %s in %s", o.Branch, text.ListSome(conflicts)))
	}
	return result, err
}

// join runs a merge or a rebase from the commit start, and returns the result or the files that conflict.
func (r *review) join(start string, command ...string) (result string, conflicts []string, _ error) {
	if _, err := r.Run("checkout", "--quiet", "--force", "--detach", start); err != nil {
		return "", nil, err
	}
	if _, err := r.Run(command...); err != nil {
		out, _ := r.Run("diff-files", "--name-only", "-z", "--diff-filter=U") // without them, err is the answer
		if out != "" && !fault.NoSpace(err) {
			return "", slices.Compact(git.SplitZ(out)), nil
		}
		return "", nil, err
	}
	result, err := r.Commit("HEAD")
	return result, nil, err
}

// Merge merges another of the project's commits into the base, in a separate repository, and keeps the result in the
// project.
func (cm Commits) Merge(other, message string) (result string, conflicts []string, _ error) {
	r, err := cm.newReview()
	if err != nil {
		return "", nil, err
	}
	defer r.close()
	result, conflicts, err = r.join(cm.w.Base, "merge", "--quiet", "-m", message, other)
	if result == "" {
		return "", conflicts, err
	}
	return result, nil, cm.send(r, cm.resultRef(), result, other)
}

// Land moves the checked-out branch from the base to a commit that Keep has kept, and makes that the base.
// It returns the ref that keeps any local changes which it replaced.
func (cm Commits) Land(ctx context.Context, commit, owner string) (backup string, _ error) {
	locked, err := cm.w.Project.Lock(ctx)
	if err != nil {
		return "", err
	}
	defer locked.Unlock()
	waitForLoan := cm.w.Lender().lendAhead(ctx, commit) // the next session starts from it
	backup, err = locked.Move(ctx,
		checkout.Move{Branch: cm.w.Branch, From: cm.w.Base, To: commit, Owner: owner, Reason: "chalk " + owner})
	waitForLoan()
	if err == nil {
		cm.w.Base = commit
	}
	return backup, err
}
