package session

import (
	"context"
	"errors"
	"fmt"

	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/session/home"
	"chock/internal/workspace"
)

// offerNow asks about the commits so far, and on a yes stores them at the session's ref.
func (ap *applier) offerNow(ctx context.Context, reason string) (string, error) {
	_, work, err := ap.s.ws.Git().Commits.Work(ctx)
	if err != nil {
		return "", err
	}
	work.To = ap.s.Delivery.Branch
	if decided, refusal := ap.local().Decided(work.Head); decided {
		return "These commits were approved already.", refusal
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
	if ap.s.Home != nil {
		request := ap.request(home.Early, work, result)
		request.Reason = reason
		_, err = ap.insistAtHome(ctx, request)
	} else {
		err = ap.local().StoreEarly(ctx, offer, ap.terms(result), reason)
	}
	if errors.Is(err, ErrAuditGap) {
		ap.s.Screen.Warn(err.Error())
		return "Approved, but not stored yet, as the session's log has not reached the audit system. Go on.", nil
	} else if err != nil {
		return "", err
	}
	return fmt.Sprintf("Approved, and stored at %s. No branch has moved. Later commits are asked about when you end.",
		ap.s.ws.Ref()), nil
}
