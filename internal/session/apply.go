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

// Apply offers the workspace's commits, and on a yes brings them to the project.
func (s *Session) Apply(ctx context.Context) (err error) {
	s.Screen.Activity("checking the commits")
	if err := s.ready(ctx); err != nil {
		return err
	}
	s.reportUnseen(time.Minute)
	if s.ws.Git() == nil {
		return nil
	}
	if s.offered, err = s.ws.Git().Commits.Head(ctx); err != nil {
		return err
	}
	if err := s.checkOutsideCommits(); err != nil {
		return err
	}
	s.blocked = nil
	offer, err := s.offer(ctx)
	if refusal, ok := errors.AsType[workspace.FilterRefusal](err); ok {
		s.blocked = err
		s.Screen.Warn(text.Line(refusal.Error()) + "\nset the filter up, or have the agent rewrite its commits without that change")
		return nil
	}
	if offer == nil {
		if err == nil {
			s.Screen.Info("no new commits, so there is nothing to apply")
		}
		return err
	}
	defer offer.Close()
	if len(offer.Commits) == 0 {
		s.Screen.Info("the project already has these commits")
		return nil
	}
	err = s.ws.Git().Commits.CheckSecrets(offer)
	if workspace.IsRefusal(err) {
		s.blocked = err
		s.Screen.Warn(text.Line(err.Error()) + "\nhave the agent rewrite its commits without it")
		return nil
	}
	if err != nil {
		return err
	}
	if err := s.permitApply(ctx, offer); err != nil {
		return err
	}
	s.Screen.Activity("applying the commits")
	if err := s.ws.Git().Commits.Store(offer); err != nil {
		return fmt.Errorf("the commits cannot be stored in the project: %w", err)
	}
	applied := s.storedEvent(offer)
	err = s.integrate(ctx, offer, &applied)
	applied.Integrated = err == nil
	if err != nil {
		applied.Reason = text.Valid(err.Error())
	}
	_, obstacle := errors.AsType[checkout.Obstacle](err)
	_, refused := errors.AsType[*approval.Refusal](err)
	switch {
	case err == nil:
		s.reportApplied(offer, applied)
	case obstacle || refused:
		if !s.wantedAtRef(refused || errors.Is(err, errLeftAtRef)) {
			s.blocked = err
		}
		s.reportLeftAtRef(applied)
		err = nil
	case ctx.Err() == nil:
		err = fmt.Errorf("the commits are at %s, and applying them failed: %w", applied.Ref, err)
	}
	return errors.Join(err, s.log.Append(applied))
}

// storedEvent says that an offer is at the session's ref.
func (s *Session) storedEvent(o *workspace.Offer) sessionlog.WorkspaceApply {
	event := sessionlog.WorkspaceApply{Head: o.Head, Ref: s.ws.Ref(), Branch: o.Branch}
	if o.Filtered != o.Head {
		event.Filtered = o.Filtered
	}
	return event
}

// offer collects the commits to ask about. Those that were approved, and could not join the branch, are among them.
func (s *Session) offer(ctx context.Context) (*workspace.Offer, error) {
	earlier := s.record.Applied
	waiting := earlier != nil && !earlier.Integrated && s.offered != s.record.Landed &&
		(earlier.Head == s.offered || earlier.Stored() == s.offered)
	if waiting && s.gate.Decide(integration).Decision != policy.Deny {
		return s.ws.Git().Commits.OfferAgain(ctx, s.offered, s.record.Landed)
	}
	return s.ws.Git().Commits.Offer(ctx, s.offered, s.record.Landed)
}

// wantedAtRef reports whether a rule or a person asked that the work stop at its ref. Declined says that
// the question about the branch got no yes, which is no wish of anyone's if nobody was there.
func (s *Session) wantedAtRef(declined bool) bool {
	return declined && (s.gate.Attended() || s.gate.Decide(integration).Decision == policy.Deny)
}

const errLeftAtRef = checkout.Obstacle("no way to integrate it was chosen")

var integration = approval.Question{Action: policy.WorkspaceIntegrate, Prompt: "Move the branch too?"}

func (s *Session) question(o *workspace.Offer) approval.Question {
	const mostCommits = 30
	how := fmt.Sprintf("%s into %s", s.settings.Apply.Mode, o.Branch)
	switch {
	case o.Branch == "" || s.gate.Decide(integration).Decision == policy.Deny:
		how = "store at " + s.ws.Ref() + ", moving no branch"
	case s.settings.Apply.Mode == config.AskMode:
		how = "bring into " + o.Branch + ", in a way you choose next"
	}
	q := approval.Question{Action: policy.WorkspaceApply, Prompt: "Apply?", Shown: true, Logged: true, Diff: o.Diff}
	commits := slices.DeleteFunc(slices.Clone(o.Commits), func(commit string) bool { return slices.Contains(s.approved, commit) })
	if earlier := len(o.Commits) - len(commits); earlier > 0 {
		how += fmt.Sprintf(", on top of %d approved earlier", earlier)
	}
	q.Detail = append(q.Detail, fmt.Sprintf("%s to %s:", text.Count(len(commits), "commit"), how))
	for _, commit := range commits[:min(len(commits), mostCommits)] {
		q.Detail = append(q.Detail, text.Brief(commit, 120))
	}
	if more := len(commits) - mostCommits; more > 0 {
		q.Detail = append(q.Detail, fmt.Sprintf("and %d more", more))
	}
	q.Detail = append(q.Detail, o.Stat...)
	for _, path := range o.RunsOnHost {
		q.Detail = append(q.Detail, "! may run outside the sandbox, on your machine or in CI: "+path)
	}
	if s.hasOutsideCommits() {
		q.NeedsUser = "the work holds a commit that was not made in one of the model's calls"
		q.Detail = append(q.Detail, "! "+q.NeedsUser)
	}
	if o.ChangesPolicy {
		q.NeedsUser = "the work changes " + config.ProjectFile
		q.Detail = append(q.Detail, "! "+q.NeedsUser+", the policy of later sessions")
	}
	if d := s.gate.Decide(q).Decision; s.gate.Attended() && s.Interactive == nil && (d == policy.Ask || d == policy.Allow && q.NeedsUser != "") {
		hint := "To look first, in another terminal: chock approve --diff %s (or chock workspace shell, or path)"
		q.Detail = append(q.Detail, fmt.Sprintf(hint, s.ID))
	}
	return q
}

var modes = []protocol.Choice{
	{Key: "l", Name: "leave", Meaning: "leave it at the ref"},
	{Key: "m", Name: string(config.Merge), Meaning: "merge"},
	{Key: "r", Name: string(config.Rebase), Meaning: "rebase"},
	{Key: "s", Name: string(config.Squash), Meaning: "squash"},
}

func (s *Session) integrate(ctx context.Context, o *workspace.Offer, applied *sessionlog.WorkspaceApply) (err error) {
	if err := s.gate.Permit(ctx, integration); err != nil {
		return err
	}
	applied.Mode = string(s.settings.Apply.Mode)
	if s.settings.Apply.Mode == config.AskMode && o.Branch != "" {
		q := approval.Question{Action: policy.WorkspaceIntegrate, Prompt: "How should it join " + o.Branch + "?"}
		if applied.Mode, err = s.gate.Choose(ctx, q, modes); err != nil {
			return err
		}
		if applied.Mode == modes[0].Name {
			return errLeftAtRef
		}
	}
	// An offer that changes the policy got this far only on a person's yes.
	plan := workspace.Plan{Mode: config.ApplyMode(applied.Mode), Title: s.state.Title, PolicyApproved: o.ChangesPolicy}
	plan.Moving = func(from, to string) error {
		return s.log.Append(sessionlog.WorkspaceMove{Head: o.Head, Branch: o.Branch, Mode: applied.Mode, From: from, To: to})
	}
	from, to, err := s.ws.Git().Commits.Integrate(ctx, o, plan)
	if err == nil {
		applied.From = from
		applied.To = to
	}
	return err
}

func (s *Session) reportLeftAtRef(a sessionlog.WorkspaceApply) {
	message := fmt.Sprintf("the work is at %s, and no branch moved: %s", a.Ref, text.Line(a.Reason))
	if strings.HasPrefix(a.Reason, checkout.WouldLose) {
		message += "\nfirst commit those or move them aside, since git itself would overwrite an ignored file"
	}
	s.Screen.Warn(fmt.Sprintf("%s\nto take it: git merge %s\nto drop it: git update-ref -d %[2]s", message, a.Ref))
}

func (s *Session) reportApplied(o *workspace.Offer, a sessionlog.WorkspaceApply) {
	// `git reset --keep` would drop what is staged, and overwrite an ignored file.
	undo := "git switch --no-overwrite-ignore -C " + text.ShellWord(a.Branch) + " " + git.Short(a.From)
	if a.From == "" {
		undo = "git update-ref -d HEAD"
	}
	words := fmt.Sprintf("applied to %s, now at %s: %s\nto undo: %s", a.Branch, git.Short(a.To), o.Summary(), undo)
	words += s.backupLines()
	for _, command := range o.FollowUps {
		words += "\nto bring your checkout up to date, run: " + text.Line(command)
	}
	if o.Unsigned() {
		words += "\nthe commits are not signed, as your key stays outside; to sign them: git rebase --force-rebase --gpg-sign " + cmp.Or(git.Short(a.From), "--root")
	}
	s.Screen.Info(words)
}

// hasOutsideCommits reports whether the work may hold a commit that none of the model's calls made.
func (s *Session) hasOutsideCommits() bool {
	return s.record.HasOutsideCommit || s.record.SeenHead == "" && s.hasBackgroundWriters()
}

// checkOutsideCommits logs the files again if the commit to offer is not the one that the last call left.
func (s *Session) checkOutsideCommits() error {
	if err := s.trees.flush(); err != nil || s.offered == s.record.SeenHead {
		return err
	}
	return s.trees.recordNow("")
}
