package session

import (
	"context"
	"errors"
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
func (ap *applier) offerNow(ctx context.Context, reason string) (string, error) {
	_, work, err := ap.s.ws.Git().Commits.Work(ctx)
	if err != nil {
		return "", err
	}
	head := work.Head
	work.To = ap.s.Delivery.Branch
	if head != "" && head == ap.decided.head {
		return "These commits were approved already.", ap.decided.refusal
	}
	offer, err := ap.s.ws.Git().Commits.Offer(ctx, work, ap.s.record.Past())
	if offer == nil {
		return "There is no new commit, so nobody was asked. Commit first.", err
	}
	defer offer.Close()
	err = ap.s.ws.Git().Commits.CheckSecrets(offer)
	if workspace.IsRefusal(err) {
		return "", ap.s.gate.Refuse(approval.Question{Action: policy.WorkspaceApply},
			err.Error()+"; rewrite your commits without it")
	}
	if err != nil {
		return "", err
	}
	result, err := ap.s.checker.proveOffer(ctx, offer, work)
	if err != nil {
		return "", err
	}
	if failed(result) { // the person is asked about failing work only when the agent has had its rounds
		return "Nobody was asked. " + feedback(result), nil
	}
	q := withProof(ap.s.questioner().apply(offer), result)
	q.Detail = append(q.Detail, "the agent asks before it has ended: "+reason,
		"a yes stores them at "+ap.s.ws.Ref()+" now, and no branch moves until the session ends")
	ap.s.Screen.Show(q.Detail)
	err = ap.s.gate.Permit(ctx, q)
	if approval.IsRefusal(err) || err == nil {
		ap.decided = earlyDecision{head, err}
	}
	if err != nil {
		return "", err
	}
	if err := ap.s.sinks.hold(ctx); errors.Is(err, ErrAuditGap) {
		ap.s.Screen.Warn(err.Error())
		return "Approved, but not stored yet, as the session's log has not reached the audit system. Go on.", nil
	} else if err != nil {
		return "", err
	}
	if err := ap.s.ws.Git().Commits.Store(offer); err != nil {
		return "", err
	}
	ap.s.checker.sign(offer.Filtered)
	ap.approved = offer.Commits
	stored := ap.storedEvent(offer)
	stored.Reason = "the session goes on"
	return fmt.Sprintf("Approved, and stored at %s. No branch has moved. Later commits are asked about when you end.",
			ap.s.ws.Ref()),
		ap.s.log.Append(stored)
}

// permitApply returns nil once an offer is approved, and the required sinks have that approval.
func (ap *applier) permitApply(ctx context.Context, offer *workspace.Offer, work workspace.Work) error {
	if err := ap.askAbout(ctx, offer, work); err != nil {
		return err
	}
	return ap.s.sinks.hold(ctx)
}

// askAbout asks only about what is still undecided.
func (ap *applier) askAbout(ctx context.Context, offer *workspace.Offer, work workspace.Work) error {
	result, err := ap.s.checker.proveOffer(ctx, offer, work)
	if err != nil {
		return err
	}
	q := withProof(ap.s.questioner().apply(offer), result)
	// A later promise still holds, as does a rule that denies it.
	if offer.Head == ap.decided.head && !failed(result) && ap.s.gate.Decide(q).Decision != policy.Deny {
		return ap.decided.refusal
	}
	ap.s.Screen.Show(q.Detail)
	once := ap.asksOnce(offer)
	if once {
		q = rewriteQuestion(q)
	}
	err = ap.s.gate.Permit(ctx, q)
	if once && err == nil {
		ap.rewriteApproved = offer.Head
	}
	if err != nil && len(ap.approved) > 0 {
		ap.s.Screen.Info("what was approved earlier stays at " + ap.s.ws.Ref() +
			"; to take it: git merge " + ap.s.ws.Ref())
	}
	return blame(result, err)
}
