package session

import (
	"context"
	"fmt"

	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/workspace"
)

// earlyDecision is an answer to workspace.apply that the agent asked for in this run.
type earlyDecision struct {
	head    string
	refusal error
}

// offerNow asks about the commits so far, and on a yes stores them at the session's ref.
func (s *Session) offerNow(ctx context.Context, reason string) (string, error) {
	head, err := s.ws.Git().Commits.Head(ctx)
	if err != nil {
		return "", err
	}
	if head != "" && head == s.decided.head {
		return "These commits were approved already.", s.decided.refusal
	}
	offer, err := s.ws.Git().Commits.Offer(ctx, head, s.record.Landed)
	if offer == nil {
		return "There is no new commit, so nobody was asked. Commit first.", err
	}
	defer offer.Close()
	err = s.ws.Git().Commits.CheckSecrets(offer)
	if workspace.IsRefusal(err) {
		return "", s.gate.Refuse(approval.Question{Action: policy.WorkspaceApply}, err.Error()+"; rewrite your commits without it")
	}
	if err != nil {
		return "", err
	}
	q := s.question(offer)
	q.Detail = append(q.Detail, "the agent asks before it has ended: "+reason, "a yes stores them at "+s.ws.Ref()+" now, and no branch moves until the session ends")
	s.Screen.Show(q.Detail)
	err = s.gate.Permit(ctx, q)
	if approval.IsRefusal(err) || err == nil {
		s.decided = earlyDecision{head, err}
	}
	if err != nil {
		return "", err
	}
	if err := s.ws.Git().Commits.Store(offer); err != nil {
		return "", err
	}
	s.approved = offer.Commits
	stored := s.storedEvent(offer)
	stored.Reason = "the session goes on"
	return fmt.Sprintf("Approved, and stored at %s. No branch has moved. Later commits are asked about when you end.", s.ws.Ref()),
		s.log.Append(stored)
}

// permitApply asks only about what is still undecided.
func (s *Session) permitApply(ctx context.Context, offer *workspace.Offer) error {
	q := s.question(offer)
	// A later promise still holds, as does a rule that denies it.
	if offer.Head == s.decided.head && s.gate.Decide(q).Decision != policy.Deny {
		return s.decided.refusal
	}
	s.Screen.Show(q.Detail)
	err := s.gate.Permit(ctx, q)
	if err != nil && len(s.approved) > 0 {
		s.Screen.Info("what was approved earlier stays at " + s.ws.Ref() + "; to take it: git merge " + s.ws.Ref())
	}
	return err
}
