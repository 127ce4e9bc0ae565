package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// applier offers the agent's commits to the user, and brings the approved ones to the project.
type applier struct {
	s *Session
	// decided is the answer to the last request_action of this run.
	decided earlyDecision
	// approved lists the commits that were stored before the run's end, as an offer shows them.
	approved []string
	// offered is the workspace's commit when its work was last offered or handed back.
	offered string
	// blocked says why the last apply of this run moved no branch, unless the user wanted that.
	blocked error
}

// run offers the workspace's commits, and on a yes brings them to the project.
func (ap *applier) run(ctx context.Context) (err error) {
	ap.s.Screen.Activity("checking the commits")
	if err := ap.s.ready(ctx); err != nil {
		return err
	}
	ap.s.notices.reportUnseen(time.Minute)
	if ap.s.ws.Git() == nil {
		return nil
	}
	if ap.offered, err = ap.s.ws.Git().Commits.Head(ctx); err != nil {
		return err
	}
	if err := ap.checkOutsideCommits(); err != nil {
		return err
	}
	ap.blocked = nil
	offer, err := ap.offer(ctx)
	if refusal, ok := errors.AsType[workspace.FilterRefusal](err); ok {
		ap.blocked = err
		ap.s.Screen.Warn(text.Line(refusal.Error()) +
			"\nset the filter up, or have the agent rewrite its commits without that change")
		return nil
	}
	if offer == nil {
		if err == nil {
			ap.s.Screen.Info("no new commits, so there is nothing to apply")
		}
		return err
	}
	defer offer.Close()
	if len(offer.Commits) == 0 {
		ap.s.Screen.Info("the project already has these commits")
		return nil
	}
	err = ap.s.ws.Git().Commits.CheckSecrets(offer)
	if workspace.IsRefusal(err) {
		ap.blocked = err
		ap.s.Screen.Warn(text.Line(err.Error()) + "\nhave the agent rewrite its commits without it")
		return nil
	}
	if err != nil {
		return err
	}
	if err := ap.permitApply(ctx, offer); err != nil {
		return err
	}
	ap.s.Screen.Activity("applying the commits")
	if err := ap.s.ws.Git().Commits.Store(offer); err != nil {
		return fmt.Errorf("the commits cannot be stored in the project: %w", err)
	}
	applied := ap.storedEvent(offer)
	err = ap.integrate(ctx, offer, &applied)
	applied.Integrated = err == nil
	if err != nil {
		applied.Reason = text.Valid(err.Error())
	}
	_, obstacle := errors.AsType[checkout.Obstacle](err)
	_, refused := errors.AsType[*approval.Refusal](err)
	switch {
	case err == nil:
		ap.reportApplied(offer, applied)
	case obstacle || refused:
		if !ap.wantedAtRef(refused || errors.Is(err, errLeftAtRef)) {
			ap.blocked = err
		}
		ap.reportLeftAtRef(applied)
		err = nil
	case ctx.Err() == nil:
		err = fmt.Errorf("the commits are at %s, and applying them failed: %w", applied.Ref, err)
	}
	return errors.Join(err, ap.s.log.Append(applied))
}

// storedEvent is set if an offer is at the session's ref.
func (ap *applier) storedEvent(o *workspace.Offer) sessionlog.WorkspaceApply {
	event := sessionlog.WorkspaceApply{Head: o.Head, Ref: ap.s.ws.Ref(), Branch: o.Branch}
	if o.Filtered != o.Head {
		event.Filtered = o.Filtered
	}
	return event
}

// offer collects the commits to ask about. Those that were approved, and could not join the branch, are among them.
func (ap *applier) offer(ctx context.Context) (*workspace.Offer, error) {
	earlier := ap.s.record.Applied
	waiting := earlier != nil && !earlier.Integrated && ap.offered != ap.s.record.Landed &&
		(earlier.Head == ap.offered || earlier.Stored() == ap.offered)
	if waiting && ap.s.gate.Decide(integration).Decision != policy.Deny {
		return ap.s.ws.Git().Commits.OfferAgain(ctx, ap.offered, ap.s.record.Landed)
	}
	return ap.s.ws.Git().Commits.Offer(ctx, ap.offered, ap.s.record.Landed)
}

// wantedAtRef reports whether a rule or a person asked that the work stop at its ref. Declined says that
// the question about the branch got no yes, which is no input of anyone's if nobody was there.
func (ap *applier) wantedAtRef(declined bool) bool {
	return declined && (ap.s.gate.Attended() || ap.s.gate.Decide(integration).Decision == policy.Deny)
}

const errLeftAtRef = checkout.Obstacle("no way to integrate it was chosen")

var integration = approval.Question{Action: policy.WorkspaceIntegrate, Prompt: "Move the branch too?"}

func (ap *applier) question(o *workspace.Offer) approval.Question {
	const mostCommits = 30
	how := fmt.Sprintf("%s into %s", ap.s.settings.Apply.Mode, o.Branch)
	switch {
	case o.Branch == "" || ap.s.gate.Decide(integration).Decision == policy.Deny:
		how = "store at " + ap.s.ws.Ref() + ", moving no branch"
	case ap.s.settings.Apply.Mode == config.AskMode:
		how = "bring into " + o.Branch + ", in a way you choose next"
	}
	q := approval.Question{Action: policy.WorkspaceApply, Prompt: "Apply?", Shown: true, Logged: true, Diff: o.Diff}
	commits := slices.DeleteFunc(slices.Clone(o.Commits),
		func(commit string) bool { return slices.Contains(ap.approved, commit) })
	if earlier := len(o.Commits) - len(commits); earlier > 0 {
		how += fmt.Sprintf(", on top of %d approved earlier", earlier)
	}
	q.Detail = append(q.Detail, fmt.Sprintf("%s to %s:", text.Count(len(commits), "commit"), how))
	for _, commit := range commits[:min(len(commits), mostCommits)] {
		q.Detail = append(q.Detail, text.Truncate(commit, 120))
	}
	if more := len(commits) - mostCommits; more > 0 {
		q.Detail = append(q.Detail, fmt.Sprintf("and %d more", more))
	}
	q.Detail = append(q.Detail, o.Stat...)
	for _, path := range o.RunsOnHost {
		q.Detail = append(q.Detail, "! may run outside the sandbox, on your machine or in CI: "+path)
	}
	if ap.hasOutsideCommits() {
		q.NeedsUser = "the work holds a commit that was not made in one of the model's calls"
		q.Detail = append(q.Detail, "! "+q.NeedsUser)
	}
	if o.ChangesPolicy {
		q.NeedsUser = "the work changes " + config.ProjectFile
		q.Detail = append(q.Detail, "! "+q.NeedsUser+", the policy of later sessions")
	}
	if d := ap.s.gate.Decide(q).Decision; ap.s.gate.Attended() && ap.s.Interactive == nil &&
		(d == policy.Ask || d == policy.Allow && q.NeedsUser != "") {
		hint := "To look first, in another terminal: chock approve --diff %s (or chock workspace shell, or path)"
		q.Detail = append(q.Detail, fmt.Sprintf(hint, ap.s.ID))
	}
	return q
}

var modes = []protocol.Choice{
	{Key: "l", Name: "leave", Meaning: "leave it at the ref"},
	{Key: "m", Name: string(config.Merge), Meaning: "merge"},
	{Key: "r", Name: string(config.Rebase), Meaning: "rebase"},
	{Key: "s", Name: string(config.Squash), Meaning: "squash"},
}

func (ap *applier) integrate(ctx context.Context, o *workspace.Offer, applied *sessionlog.WorkspaceApply) (err error) {
	if err := ap.s.gate.Permit(ctx, integration); err != nil {
		return err
	}
	applied.Mode = string(ap.s.settings.Apply.Mode)
	if ap.s.settings.Apply.Mode == config.AskMode && o.Branch != "" {
		q := approval.Question{Action: policy.WorkspaceIntegrate, Prompt: "How should it join " + o.Branch + "?"}
		if applied.Mode, err = ap.s.gate.Choose(ctx, q, modes); err != nil {
			return err
		}
		if applied.Mode == modes[0].Name {
			return errLeftAtRef
		}
	}
	// An offer that changes the policy got this far only on a person's yes.
	plan := workspace.Plan{
		Mode:           config.ApplyMode(applied.Mode),
		Title:          ap.s.state.Title,
		PolicyApproved: o.ChangesPolicy,
	}
	plan.Moving = func(from, to string) error {
		return ap.s.log.Append(sessionlog.WorkspaceMove{
			Head:   o.Head,
			Branch: o.Branch,
			Mode:   applied.Mode,
			From:   from,
			To:     to,
		})
	}
	from, to, err := ap.s.ws.Git().Commits.Integrate(ctx, o, plan)
	if err == nil {
		applied.From = from
		applied.To = to
	}
	return err
}

func (ap *applier) reportLeftAtRef(a sessionlog.WorkspaceApply) {
	message := fmt.Sprintf("the work is at %s, and no branch moved: %s", a.Ref, text.Line(a.Reason))
	if strings.HasPrefix(a.Reason, checkout.WouldLose) {
		message += "\nfirst commit those or move them aside, since git itself would overwrite an ignored file"
	}
	ap.s.Screen.Warn(fmt.Sprintf("%s\nto take it: git merge %s\nto drop it: git update-ref -d %[2]s", message, a.Ref))
}

func (ap *applier) reportApplied(o *workspace.Offer, a sessionlog.WorkspaceApply) {
	// `git reset --keep` would drop what is staged, and overwrite an ignored file.
	undo := "git switch --no-overwrite-ignore -C " + text.ShellWord(a.Branch) + " " + git.Short(a.From)
	if a.From == "" {
		undo = "git update-ref -d HEAD"
	}
	message := fmt.Sprintf("applied to %s, now at %s: %s\nto undo: %s", a.Branch, git.Short(a.To), o.Summary(), undo)
	message += ap.backupLines()
	for _, command := range o.FollowUps {
		message += "\nto bring your checkout up to date, run: " + text.Line(command)
	}
	if o.Unsigned() {
		message += "\nthe commits are not signed, as your key stays outside; " +
			"to sign them: git rebase --force-rebase --gpg-sign " + cmp.Or(git.Short(a.From), "--root")
	}
	ap.s.Screen.Info(message)
}

// hasOutsideCommits reports whether the work may hold a commit that none of the model's calls made.
func (ap *applier) hasOutsideCommits() bool {
	return ap.s.record.HasOutsideCommit || ap.s.record.SeenHead == "" && ap.s.hasBackgroundWriters()
}

// checkOutsideCommits logs the files again if the commit to offer is not the one that the last call left.
func (ap *applier) checkOutsideCommits() error {
	if err := ap.s.trees.flush(); err != nil || ap.offered == ap.s.record.SeenHead {
		return err
	}
	return ap.s.trees.recordNow("")
}
