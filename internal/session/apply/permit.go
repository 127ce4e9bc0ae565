package apply

import (
	"context"

	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/workspace"
)

// earlyDecision is an answer to workspace.apply that the agent asked for in this run.
type earlyDecision struct {
	head    string
	refusal error
}

// Decided reports whether StoreEarly has had an answer for a commit, and returns the refusal if that was a no.
func (a *Applier) Decided(head string) (decided bool, refusal error) {
	if head == "" || head != a.decided.head {
		return false, nil
	}
	return true, a.decided.refusal
}

// Reconsider forgets an early no, because the person now asks for the work themselves.
func (a *Applier) Reconsider() {
	if a.decided.refusal != nil {
		a.decided = earlyDecision{}
	}
}

// StoreEarly asks about an offer that the agent makes before it has ended. On a yes it stores the commits at the
// session's ref, and moves no branch.
func (a *Applier) StoreEarly(ctx context.Context, offer *workspace.Offer, terms Terms, reason string) error {
	q := terms.withProof(a.question(offer, terms))
	q.Detail = append(q.Detail, "the agent asks before it has ended: "+reason,
		"a yes stores them at "+a.Workspace.Ref()+" now, and no branch moves until the session ends")
	a.Screen.Show(q.Detail)
	err := a.Gate.Permit(ctx, q)
	if approval.IsRefusal(err) || err == nil {
		a.decided = earlyDecision{offer.Head, err}
	}
	if err != nil {
		return err
	}
	if err := a.Hold(ctx); err != nil {
		return err
	}
	if err := a.commits().Store(offer); err != nil {
		return err
	}
	a.Evidence.Sign(offer.Filtered)
	a.approved = offer.Commits
	stored := a.storedEvent(offer)
	stored.Reason = "the session goes on"
	return a.Log(stored)
}

// permit asks only about what is still undecided.
func (a *Applier) permit(ctx context.Context, offer *workspace.Offer, terms Terms) error {
	q := terms.withProof(a.question(offer, terms))
	// A later promise still holds, as does a rule that denies it.
	decided, err := a.Decided(offer.Head)
	if decided && !offer.Files && !terms.Failed && a.Gate.Decide(q).Decision != policy.Deny {
		a.approved = nil
		return err
	}
	a.Screen.Show(q.Detail)
	once := a.asksOnce(offer)
	if once {
		q = rewriteQuestion(q)
	}
	if err := a.Gate.Permit(ctx, q); err != nil {
		if ref := a.Workspace.Ref(); len(a.approved) > 0 {
			a.Screen.Info("what was approved earlier stays at " + ref + "; to take it: git merge " + ref)
		}
		return err
	}
	if once {
		a.rewriteApproved = offer.Head
	}
	a.approved = nil
	return nil
}

// asksOnce reports whether a person would be asked both to apply an offer and to let it rewrite its branch.
// They then get the second question alone.
func (a *Applier) asksOnce(o *workspace.Offer) bool {
	asks := func(action string) bool { return a.Gate.WouldAskUser(approval.Question{Action: action}) }
	return o.Rewrites && asks(policy.WorkspaceApply) && asks(policy.WorkspaceRewrite)
}
