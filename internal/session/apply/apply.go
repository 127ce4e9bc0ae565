// Package apply asks the person about an agent's work, and on a yes brings it to their checkout.
//
// It runs where the checkout is. A session on this machine calls it directly, and package home calls it for a session
// on another, so both get the same questions and the same checks.
package apply

import (
	"context"
	"errors"
	"fmt"

	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Screen is what the person reads.
type Screen interface {
	Activity(string)
	Info(string)
	Warn(string)
	Show([]string)
}

// Evidence signs the proofs of work that the project now has.
type Evidence interface {
	// Sign stores the proof of a commit's files, if there is one.
	Sign(commit string)
	// Line signs the commit that a branch has moved to, and returns what to add to the message about that move.
	Line(commit string) string
}

// Applier brings one session's work to the project. It remembers the person's answers from one offer to the next.
type Applier struct {
	Workspace *workspace.Workspace
	Gate      *approval.Gate
	Screen    Screen
	Evidence  Evidence
	Log       func(...sessionlog.Body) error
	// Hold returns nil once the required audit sinks have the log. It is called after a yes, and before the act.
	Hold func(context.Context) error

	// decided is the answer to the last offer that the agent made before its end.
	decided earlyDecision
	// approved lists the commits that were stored then, as an offer shows them.
	approved []string
	// rewriteApproved is the head whose rewrite of its branch a person has agreed to.
	rewriteApproved string
}

// Terms are what the session knows about an offer, beside its objects.
type Terms struct {
	// Mode is the way in which commits are to join their branch.
	Mode config.ApplyMode
	// Title is the subject of a squashed commit.
	Title string
	// Outside, if set, says why the model may not have made all of the work.
	Outside string
	// Proof shows the result of the check, if there is one, and Failed says that it is a failure.
	Proof  []string
	Failed bool
	// Unwatched is set if the person cannot type /diff, so that the question has to say how to look first.
	Unwatched bool
}

// Blocked is the error for work that did not arrive, though nobody refused it. The person has been told why.
type Blocked struct{ Err error }

func (b Blocked) Error() string { return b.Err.Error() }

func (a *Applier) commits() workspace.Commits { return a.Workspace.Git().Commits }

// Deliver asks about an offer that has passed CheckSecrets. On a yes it stores the work, and moves its branch or
// writes its files. A no is an *approval.Refusal.
func (a *Applier) Deliver(ctx context.Context, offer *workspace.Offer, terms Terms) error {
	if err := a.permit(ctx, offer, terms); err != nil {
		return err
	}
	if err := a.Hold(ctx); err != nil {
		return err
	}
	if offer.Files {
		return a.deliverFiles(ctx, offer)
	}
	a.Screen.Activity("applying the commits")
	if err := a.commits().Store(offer); err != nil {
		return fmt.Errorf("the commits cannot be stored in the project: %w", err)
	}
	a.Evidence.Sign(offer.Filtered)
	applied := a.storedEvent(offer)
	moved, err := a.integrate(ctx, offer, terms, &applied)
	if err == nil {
		a.Screen.Info(appliedMessage(offer, moved, BackupLines(a.Workspace)) + a.Evidence.Line(moved.To))
	}
	return a.settle(ctx, applied, err)
}

func (a *Applier) deliverFiles(ctx context.Context, offer *workspace.Offer) error {
	if err := a.commits().Store(offer); err != nil {
		return fmt.Errorf("the files cannot be stored in the project: %w", err)
	}
	applied := a.storedEvent(offer)
	applied.Mode = string(config.Files)
	err := a.Gate.Permit(ctx, Integration)
	if err == nil {
		err = a.Hold(ctx)
	}
	if err == nil {
		err = a.commits().WriteFiles(ctx, offer)
	}
	if err == nil {
		applied.Snapshot = a.Workspace.Snapshot
		a.Screen.Info("applied to your files, uncommitted: " + offer.Summary() + BackupLines(a.Workspace) +
			followUpLines(offer))
	}
	return a.settle(ctx, applied, err)
}

// Explain tells the person of work that a check has refused, and returns that as Blocked. Any other error is returned
// as it is.
func (a *Applier) Explain(err error) error {
	if _, filtered := errors.AsType[workspace.FilterRefusal](err); filtered {
		a.Screen.Warn(text.Line(err.Error()) +
			"\nset the filter up, or have the agent rewrite its commits without that change")
	} else if workspace.IsRefusal(err) {
		a.Screen.Warn(text.Line(err.Error()) + "\nhave the agent rewrite its commits without it")
	} else {
		return err
	}
	return Blocked{err}
}

// settle logs what became of stored work. An obstacle or a no leaves it at its ref.
func (a *Applier) settle(ctx context.Context, applied sessionlog.WorkspaceApply, err error) error {
	applied.Integrated = err == nil
	if err != nil {
		applied.Reason = text.Valid(err.Error())
	}
	_, obstacle := errors.AsType[checkout.Obstacle](err)
	refused := approval.IsRefusal(err)
	switch {
	case err == nil:
	case obstacle || refused:
		a.Screen.Warn(leftAtRefMessage(applied))
		if logErr := a.Log(applied); logErr != nil || a.wantedAtRef(refused || errors.Is(err, errLeftAtRef)) {
			return logErr
		}
		return Blocked{err}
	case ctx.Err() == nil:
		err = fmt.Errorf("the commits are at %s, and applying them failed: %w", applied.Ref, err)
	}
	return errors.Join(err, a.Log(applied))
}

// record logs what is about to be done, and then holds.
func (a *Applier) record(ctx context.Context, act sessionlog.Body) error {
	if err := a.Log(act); err != nil {
		return err
	}
	return a.Hold(ctx)
}

// storedEvent describes an offer that is at the session's ref.
func (a *Applier) storedEvent(o *workspace.Offer) sessionlog.WorkspaceApply {
	event := sessionlog.WorkspaceApply{Head: o.Head, Ref: a.Workspace.Ref(), Branch: o.Branch, Elsewhere: o.Elsewhere}
	event.Commits = o.IDs
	if o.Filtered != o.Head {
		event.Filtered = o.Filtered
	}
	return event
}

// wantedAtRef reports whether a rule or a person asked that the work stop at its ref. Declined says that
// the question about the branch got no yes, which is no input of anyone's if nobody was there.
func (a *Applier) wantedAtRef(declined bool) bool {
	return declined && (a.Gate.Attended() || a.Gate.Decide(Integration).Decision == policy.Deny)
}

const errLeftAtRef = checkout.Obstacle("no way to integrate it was chosen")

// Integration is the question whether stored work may change a branch or the person's files.
var Integration = approval.Question{Action: policy.WorkspaceIntegrate, Prompt: "Move the branch too?"}

var modes = []protocol.Choice{
	{Key: "l", Name: "leave", Meaning: "leave it at the ref"},
	{Key: "m", Name: string(config.Merge), Meaning: "merge"},
	{Key: "r", Name: string(config.Rebase), Meaning: "rebase"},
	{Key: "s", Name: string(config.Squash), Meaning: "squash"},
}

// rewriteMode is the mode that the log gives for a branch that was replaced.
const rewriteMode = "rewrite"

func (a *Applier) integrate(
	ctx context.Context, o *workspace.Offer, terms Terms, applied *sessionlog.WorkspaceApply,
) (moved workspace.Moved, err error) {
	if err := a.Gate.Permit(ctx, Integration); err != nil {
		return moved, err
	}
	if applied.Mode, err = a.chooseMode(ctx, o, terms); err != nil {
		return moved, err
	}
	// An offer that changes the policy got this far only on a person's yes.
	plan := workspace.Plan{
		Mode:           config.ApplyMode(applied.Mode),
		Title:          terms.Title,
		PolicyApproved: o.ChangesPolicy,
	}
	plan.Moving = func(m workspace.Moved) error {
		return a.record(ctx, sessionlog.WorkspaceMove{
			Head:      o.Head,
			Branch:    o.Branch,
			Mode:      applied.Mode,
			From:      m.From,
			To:        m.To,
			Commits:   m.Commits,
			Elsewhere: o.Elsewhere,
		})
	}
	moved, err = a.commits().Integrate(ctx, o, plan)
	if err == nil {
		applied.From = moved.From
		applied.To = moved.To
		applied.Commits = moved.Commits
		applied.Replaced = moved.Replaced
	}
	return moved, err
}

// chooseMode settles how stored work joins its branch, and asks whatever is still open about that.
func (a *Applier) chooseMode(ctx context.Context, o *workspace.Offer, terms Terms) (string, error) {
	switch {
	case o.Rewrites && a.rewriteApproved == o.Head:
		return rewriteMode, nil
	case o.Rewrites:
		q := rewriteQuestion(a.question(o, Terms{Outside: terms.Outside, Unwatched: terms.Unwatched}))
		q.NeedsUser = "" // the first question had that yes
		return rewriteMode, a.Gate.Permit(ctx, q)
	case terms.commitMode() != config.AskMode || o.Branch == "":
		return string(terms.commitMode()), nil
	case o.Creates():
		return string(config.Merge), nil
	}
	q := approval.Question{Action: policy.WorkspaceIntegrate, Prompt: "How should it join " + o.Branch + "?"}
	mode, err := a.Gate.Choose(ctx, q, modes)
	if err == nil && mode == modes[0].Name {
		err = errLeftAtRef
	}
	return mode, err
}

// commitMode is the mode for work that comes back as commits, though the project may prefer files.
func (t Terms) commitMode() config.ApplyMode {
	if t.Mode == config.Files {
		return config.Merge
	}
	return t.Mode
}
