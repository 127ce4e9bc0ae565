package apply

import (
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// This file has what a person reads before and after an apply.

// These are reasons why an apply or a push needs a person's yes, whatever the rules say.
const (
	changesPolicy = "the work changes " + config.ProjectFile + " or Claude Code's settings"
	failedCheck   = "the work has failed its check"
)

// withProof puts the result of the check just above a question.
func (t Terms) withProof(q approval.Question) approval.Question {
	q.Detail = slices.Concat(q.Detail, t.Proof)
	if t.Failed {
		q.NeedsUser = failedCheck
		q.Detail = append(q.Detail, "! "+failedCheck)
	}
	return q
}

// BackupLines names every ref that keeps uncommitted work which a session's applies replaced.
func BackupLines(ws *workspace.Workspace) string {
	refs, err := ws.Project.Backups(ws.ID())
	switch {
	case err != nil:
		return "\nany uncommitted work that this replaced is listed by: git for-each-ref 'refs/chock-dirty/" + ws.ID() +
			"*'"
	case len(refs) == 0:
		return ""
	}
	return "\nthe uncommitted work that was replaced is kept, in the shape of a stash, at:\n" + strings.Join(refs, "\n")
}

// firstLines returns as many of some commits' lines as a question shows.
func firstLines(commits []string) (lines []string) {
	const most = 30
	for _, commit := range commits[:min(len(commits), most)] {
		lines = append(lines, text.Truncate(commit, 120))
	}
	if more := len(commits) - most; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// question returns the question whether to apply an offer. Its first line names the branch and the kind of change.
func (a *Applier) question(o *workspace.Offer, terms Terms) approval.Question {
	q := approval.Question{Action: policy.WorkspaceApply, Prompt: "Apply?", Shown: true, Logged: true, Diff: o.Diff}
	switch {
	case o.Files:
		q.Detail = []string{"changes to bring into your files, uncommitted:"}
	case o.Rewrites:
		q.Detail = rewriteLines(o, o.Branch)
	default:
		q.Detail = a.commitLines(o, terms.commitMode())
	}
	q.Detail = append(q.Detail, o.Stat...)
	for _, path := range o.RunsOnHost {
		q.Detail = append(q.Detail, "! may run outside the sandbox, on your machine or in CI: "+path)
	}
	if terms.Outside != "" {
		q.NeedsUser = terms.Outside
		q.Detail = append(q.Detail, "! "+q.NeedsUser)
	}
	if o.ChangesPolicy {
		q.NeedsUser = changesPolicy
		q.Detail = append(q.Detail, "! "+q.NeedsUser+", the policy of later sessions")
	}
	decision := a.Gate.Decide(q).Decision
	asks := decision == policy.Ask || decision == policy.Allow && q.NeedsUser != ""
	if asks && a.Gate.Attended() && terms.Unwatched {
		hint := "To look first, in another terminal: chock approve --diff " + a.Workspace.ID()
		if a.Workspace.Distant == nil {
			hint += " (or chock workspace shell, or path)"
		}
		q.Detail = append(q.Detail, hint)
	}
	return q
}

func (a *Applier) commitLines(o *workspace.Offer, mode config.ApplyMode) []string {
	how := fmt.Sprintf("%s into %s", mode, o.Branch)
	switch {
	case o.Branch == "" || a.Gate.Decide(Integration).Decision == policy.Deny:
		how = "store at " + a.Workspace.Ref() + ", moving no branch"
	case o.Creates():
		how = "put on the new branch " + o.Branch
	case mode == config.AskMode:
		how = "bring into " + o.Branch + ", in a way you choose next"
	}
	commits := slices.DeleteFunc(slices.Clone(o.Commits),
		func(commit string) bool { return slices.Contains(a.approved, commit) })
	if earlier := len(o.Commits) - len(commits); earlier > 0 {
		how += fmt.Sprintf(", on top of %d approved earlier", earlier)
	}
	heading := fmt.Sprintf("%s to %s:", text.Count(len(commits), "commit"), how)
	return append([]string{heading}, firstLines(commits)...)
}

func rewriteLines(o *workspace.Offer, branch string) []string {
	heading := fmt.Sprintf("rewrite %s, replacing %s (old on the left, new on the right):",
		branch, text.Count(o.Dropped, "commit"))
	lines := append([]string{heading}, firstLines(o.RangeDiff)...)
	if o.DroppedPushed > 0 {
		lines = append(lines, fmt.Sprintf(
			"! already pushed: %d of the replaced commits, which others may have built on",
			o.DroppedPushed))
	}
	return lines
}

// rewriteQuestion turns the question whether to apply a rewrite into the one that permits it.
func rewriteQuestion(q approval.Question) approval.Question {
	q.Action = policy.WorkspaceRewrite
	q.Prompt = "Rewrite the branch?"
	return q
}

func leftAtRefMessage(a sessionlog.WorkspaceApply) string {
	message := fmt.Sprintf("the work is at %s, and no branch moved: %s", a.Ref, text.Line(a.Reason))
	if strings.HasPrefix(a.Reason, checkout.WouldLose) {
		message += "\nfirst commit those or move them aside, since git itself would overwrite an ignored file"
	}
	take := "git merge " + a.Ref
	if a.Mode == rewriteMode || a.Elsewhere { // a merge would join it to its old self, or to the wrong branch
		take = "git branch NAME " + a.Ref
	}
	if a.Branch == "" {
		message += "\nto put it on a branch: chock workspace apply --branch NAME"
	}
	return fmt.Sprintf("%s\nto take it: %s\nto drop it: git update-ref -d %s", message, take, a.Ref)
}

func appliedMessage(o *workspace.Offer, m workspace.Moved, backups string) string {
	branch := text.ShellWord(o.Branch)
	verb := "applied to"
	// `git reset --keep` would drop what is staged, and overwrite an ignored file.
	undo := "git switch --no-overwrite-ignore -C " + branch + " " + git.Short(m.From)
	switch {
	case m.From == "" && m.CheckedOut:
		undo = "git update-ref -d HEAD"
	case m.From == "":
		verb = "created"
		undo = "git branch -D " + branch
	case !m.CheckedOut:
		undo = "git branch -f " + branch + " " + git.Short(m.From)
	}
	if o.Rewrites {
		verb = "rewrote"
		undo += "\nthe old commits are kept at " + m.Replaced
	}
	message := fmt.Sprintf("%s %s, now at %s: %s\nto undo: %s",
		verb, text.Line(o.Branch), git.Short(m.To), o.Summary(), undo)
	if !m.CheckedOut {
		return message + "\nyour checkout is as it was; to go there: git switch " + branch
	}
	return message + backups + followUpLines(o)
}

func followUpLines(o *workspace.Offer) (lines string) {
	for _, command := range o.FollowUps {
		lines += "\nto bring your checkout up to date, run: " + text.Line(command)
	}
	return lines
}
