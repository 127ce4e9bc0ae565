package home

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/session/apply"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// errUnheard means that work has arrived which the request does not know of.
var errUnheard = errors.New("the work was applied meanwhile")

// visit is the answering of one request.
type visit struct {
	*Home
	request Request
	host    Host
	ws      *workspace.Workspace
	// events are those that the host has not been sent yet.
	events []Event
	// offer is nil until the objects have passed their checks.
	offer    *workspace.Offer
	proposed apply.Proposed
}

func (v *visit) run(ctx context.Context) error {
	if err := v.recoverMove(ctx); err != nil {
		return err
	}
	l, err := v.ledger.read()
	if err != nil {
		return err
	}
	if l.unheard(v.request.Heard) != nil {
		return errUnheard
	}
	past, err := v.believe(l)
	if err != nil {
		return fmt.Errorf("the host's work is refused: %w", err)
	}
	v.setUpGate()
	v.applier.Workspace = v.ws
	v.applier.Evidence = hostEvidence{v}
	v.applier.Log = v.log
	v.applier.Hold = v.hold
	if v.request.Reconsider {
		v.applier.Reconsider()
	}
	switch v.request.Kind {
	case Fetch, Push, Propose:
		return v.applier.Conceal(v.publish(ctx))
	default:
		return v.applier.Explain(v.deliver(ctx, past))
	}
}

// publish uses the person's git and logins, which never leave this machine.
func (v *visit) publish(ctx context.Context) (err error) {
	r := v.request
	v.ws.Distant.RunHook = func(ctx context.Context, hook workspace.Hook) (string, error) {
		return v.host.Call(ctx, Call{Hook: &hook})
	}
	switch r.Kind {
	case Fetch:
		return v.applier.Fetch(ctx, v.gate.Permit, r.Target.Remote)
	case Push:
		return v.applier.Push(ctx, v.gate.Permit, r.Work.Head, r.Target, hostTerms(r.Terms))
	}
	proposal := apply.Proposal{
		Base:   v.c.Base,
		Branch: v.c.Branch,
		Title:  hostLine(r.Proposal.Title),
		Proof:  hostLines("", r.Proposal.Proof),
	}
	v.proposed, err = v.applier.Propose(ctx, r.Work, proposal, hostTerms(r.Terms), nil)
	return err
}

// believe sets the workspace up from those of the request's claims that hold.
func (v *visit) believe(l *ledger) (past workspace.Past, err error) {
	r := v.request
	if err := checkWork(v.c.Project, r); err != nil {
		return past, err
	}
	c, err := newClaims(v.c.Project, l)
	if err != nil {
		return past, err
	}
	v.ws.Distant.Copied = c.copied(r.Copied)
	v.ws.Origin, err = c.origin(r, v.ws.Ref())
	return c.past(r.Past), err
}

func (v *visit) setUpGate() {
	v.gate.Log = v.log
	v.gate.Policy = v.c.Policy
	ceiling := hostCeiling(v.request.Decisions, func(action string) policy.Decision {
		return v.gate.Decide(approval.Question{Action: action}).Decision
	})
	v.gate.Policy.Ceilings = append(slices.Clip(v.c.Policy.Ceilings), ceiling)
}

func (v *visit) deliver(ctx context.Context, past workspace.Past) (err error) {
	r := v.request
	commits := v.ws.Git().Commits
	work := r.Work
	if v.c.Branch != "" && work.Branch == r.Origin.Branch {
		work.To = v.c.Branch
	}
	v.c.Screen.Activity("checking the commits")
	switch r.Kind {
	case Commits, Early:
		v.offer, err = commits.Offer(ctx, work, past)
	case Files:
		v.offer, err = commits.OfferFiles(ctx, work.Head, past)
	default:
		err = fmt.Errorf("%q is not something that a host may ask for", text.Truncate(string(r.Kind), 100))
	}
	if err != nil {
		return err
	}
	if v.offer != nil {
		defer v.offer.Close()
	}
	if v.offer == nil || v.offer.Empty() {
		v.c.Screen.Info("the project already has this work")
		return nil
	}
	if err := commits.CheckSecrets(v.offer); err != nil {
		return err
	}
	terms := hostTerms(r.Terms)
	terms.Mode = v.c.Mode
	if r.Kind != Early {
		return v.applier.Deliver(ctx, v.offer, terms)
	}
	if decided, refusal := v.applier.Decided(work.Head); decided {
		return refusal
	}
	return v.applier.StoreEarly(ctx, v.offer, terms, hostLine(r.Reason))
}

// log keeps events for the result. What changes the checkout goes in the ledger first, since the result may be lost.
func (v *visit) log(bodies ...sessionlog.Body) error {
	for _, body := range bodies {
		if err := v.record(body); err != nil {
			return err
		}
		v.gate.Fold(sessionlog.Event{Body: body})
		if event, ok := eventOf(body); ok {
			v.events = append(v.events, event)
		}
	}
	return nil
}

// hold has the host log the events so far, if an audit needs them before the act.
func (v *visit) hold(ctx context.Context) error {
	if !v.ws.Traced {
		return nil
	}
	events := v.events
	v.events = nil
	_, err := v.host.Call(ctx, Call{Events: events})
	return err
}

func (v *visit) record(body sessionlog.Body) error {
	if move, ok := body.(sessionlog.WorkspaceMove); ok {
		return v.ledger.update(func(l *ledger) error {
			if l.unheard(v.request.Heard) != nil { // another process had its yes first
				return errUnheard
			}
			l.Moving = &move
			return nil
		})
	}
	applied, ok := body.(sessionlog.WorkspaceApply)
	if !ok || !applied.Integrated {
		return nil
	}
	return v.ledger.update(func(l *ledger) error {
		if l.unheard(v.request.Heard) != nil {
			return errUnheard
		}
		l.Moving = nil
		l.Arrivals = append(l.Arrivals, arrival{Apply: applied, Before: v.events})
		if applied.Snapshot == "" {
			return nil
		}
		tree, err := v.offer.HeadTree()
		l.Snapshots = append(l.Snapshots, snapshot{Base: v.ws.Base, Commit: applied.Snapshot, Tree: tree})
		return err
	})
}

// recoverMove completes or takes back a move in which an earlier process died, and notes it if it arrived.
func (v *visit) recoverMove(ctx context.Context) error {
	if err := v.c.Project.Recover(ctx); err != nil {
		return err
	}
	return v.ledger.update(func(l *ledger) error {
		if l.Moving == nil {
			return nil
		}
		events, err := apply.Recover(v.ws, *l.Moving, v.c.Screen)
		for _, event := range events {
			l.Arrivals = append(l.Arrivals, arrival{Apply: event.(sessionlog.WorkspaceApply)})
			l.Moving = nil
		}
		return err
	})
}

// catchUp tells the session of the arrivals whose results it never got.
func (v *visit) catchUp() Result {
	l, err := v.ledger.read()
	if err != nil {
		return resultOf(nil, err)
	}
	last := l.Arrivals[len(l.Arrivals)-1].Apply
	if last.Snapshot != "" {
		v.c.Screen.Info("your files have had this work since an earlier yes")
	} else {
		v.c.Screen.Info(fmt.Sprintf("%s has had this work since an earlier yes, as %s",
			text.Line(last.Branch), git.Short(last.To)))
	}
	return Result{Events: l.unheard(v.request.Heard), Again: true}
}
