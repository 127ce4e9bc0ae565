package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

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
	// offeredFiles is the commit of all the workspace's files, if the last offer was of files.
	offeredFiles string
	// rewriteApproved is the head whose rewrite of its branch a person has agreed to.
	rewriteApproved string
	// doubted is set while branches are offered of which any may hold a commit that the model did not make.
	doubted bool
	// once, if set, is the mode for the /apply in progress.
	once config.ApplyMode
}

// mode returns the way in which approved work is to come back.
func (ap *applier) mode() config.ApplyMode {
	return cmp.Or(ap.once, ap.s.Delivery.Mode, ap.s.settings.Apply.Mode)
}

// wantsFiles reports whether the work is to come back uncommitted. The resolution of the user's conflict always does.
func (ap *applier) wantsFiles(ctx context.Context) (bool, error) {
	if ap.s.parent != nil || ap.s.ws.Git() == nil {
		return false, nil
	}
	if ap.s.Delivery.asFiles(ap.mode()) {
		return true, nil
	}
	return ap.s.ws.Git().Commits.Resolves(ctx)
}

// run offers the workspace's work, and on a yes brings it to the project.
func (ap *applier) run(ctx context.Context) (err error) {
	ap.s.Screen.Activity("checking the commits")
	if err := ap.s.ready(ctx); err != nil {
		return err
	}
	ap.s.notices.reportUnseen(time.Minute)
	if ap.s.ws.Git() == nil {
		return nil
	}
	others, current, err := ap.s.ws.Git().Commits.Work(ctx)
	if err != nil {
		return err
	}
	ap.offered = current.Head
	if err := ap.checkOutsideCommits(); err != nil {
		return err
	}
	ap.blocked = nil
	ap.offeredFiles = ""
	if ap.s.Attempt.withholdsOffer() {
		return ap.s.Attempt.conclude(ctx, ap.s)
	}
	if asFiles, err := ap.wantsFiles(ctx); err != nil {
		return err
	} else if asFiles {
		return ap.s.fileApplier().run(ctx)
	}
	if ap.s.Delivery.Request && ap.s.Interactive == nil {
		if localToo, err := ap.s.publisher.requestAtEnd(ctx, current); err != nil || !localToo {
			return err
		}
	}
	return ap.offerBranches(ctx, append(others, ap.aimed(current)))
}

// offerBranches asks about each branch in turn. It stops at one that cannot move, whose work the session's ref keeps.
func (ap *applier) offerBranches(ctx context.Context, branches []workspace.Work) error {
	var declined error
	anyOffered := false
	// An apply clears the log's mark, and only the current branch is watched between calls.
	ap.doubted = ap.hasOutsideCommits() || len(branches) > 1 && ap.s.hasBackgroundWriters()
	defer func() { ap.doubted = false }()
	for _, work := range branches {
		offer, err := ap.s.ws.Git().Commits.Offer(ctx, work, ap.s.record.Past())
		if offer != nil {
			anyOffered = true
			err = ap.deliver(ctx, offer, work)
			offer.Close()
		}
		if approval.IsRefusal(err) {
			if !isCheckFailure(declined) { // that one decides the exit code
				declined = err
			}
		} else if err := ap.noteRefusal(err); err != nil || ap.blocked != nil {
			return err
		}
	}
	if !anyOffered {
		ap.s.Screen.Info("no new commits, so there is nothing to apply")
		return ap.s.checker.nothingToOffer(ctx)
	}
	return declined
}

// noteRefusal reports work that a check has refused, and notes it as blocked. It returns any other error.
func (ap *applier) noteRefusal(err error) error {
	if _, filtered := errors.AsType[workspace.FilterRefusal](err); filtered {
		ap.s.Screen.Warn(text.Line(err.Error()) +
			"\nset the filter up, or have the agent rewrite its commits without that change")
	} else if workspace.IsRefusal(err) {
		ap.s.Screen.Warn(text.Line(err.Error()) + "\nhave the agent rewrite its commits without it")
	} else {
		return err
	}
	ap.blocked = err
	return nil
}

// aimed adds to the agent's current work the branch that the user named, and whether it has been waiting.
// Work waits if it was approved, and could not join its branch.
func (ap *applier) aimed(work workspace.Work) workspace.Work {
	work.To = ap.s.Delivery.Branch
	earlier := ap.s.record.Applied
	waiting := earlier != nil && !earlier.Integrated && work.Head != ap.s.record.Landed &&
		(earlier.Head == work.Head || earlier.Stored() == work.Head)
	work.Again = waiting && ap.s.gate.Decide(integration).Decision != policy.Deny
	return work
}

// deliver asks about an offer, and on a yes stores it and moves its branch.
func (ap *applier) deliver(ctx context.Context, offer *workspace.Offer, work workspace.Work) error {
	if offer.Empty() {
		ap.s.Screen.Info("the project already has these commits")
		return nil
	}
	if err := ap.s.ws.Git().Commits.CheckSecrets(offer); err != nil {
		return err
	}
	if err := ap.permitApply(ctx, offer, work); err != nil {
		return err
	}
	ap.s.Screen.Activity("applying the commits")
	if err := ap.s.ws.Git().Commits.Store(offer); err != nil {
		return fmt.Errorf("the commits cannot be stored in the project: %w", err)
	}
	ap.s.checker.sign(offer.Filtered)
	applied := ap.storedEvent(offer)
	moved, err := ap.integrate(ctx, offer, &applied)
	if err == nil {
		ap.s.Screen.Info(appliedMessage(offer, moved, ap.backupLines()) + ap.s.checker.evidenceLine(moved.To))
	}
	return ap.settle(ctx, applied, err)
}

// settle logs what became of stored work. An obstacle or a no leaves it at its ref, which is no error.
func (ap *applier) settle(ctx context.Context, applied sessionlog.WorkspaceApply, err error) error {
	applied.Integrated = err == nil
	if err != nil {
		applied.Reason = text.Valid(err.Error())
	}
	_, obstacle := errors.AsType[checkout.Obstacle](err)
	refused := approval.IsRefusal(err)
	switch {
	case err == nil:
	case obstacle || refused:
		if !ap.wantedAtRef(refused || errors.Is(err, errLeftAtRef)) {
			ap.blocked = err
		}
		ap.s.Screen.Warn(leftAtRefMessage(applied))
		err = nil
	case ctx.Err() == nil:
		err = fmt.Errorf("the commits are at %s, and applying them failed: %w", applied.Ref, err)
	}
	return errors.Join(err, ap.s.log.Append(applied))
}

// storedEvent describes an offer that is at the session's ref.
func (ap *applier) storedEvent(o *workspace.Offer) sessionlog.WorkspaceApply {
	event := sessionlog.WorkspaceApply{Head: o.Head, Ref: ap.s.ws.Ref(), Branch: o.Branch, Elsewhere: o.Elsewhere}
	event.Commits = o.IDs
	if o.Filtered != o.Head {
		event.Filtered = o.Filtered
	}
	return event
}

// wantedAtRef reports whether a rule or a person asked that the work stop at its ref. Declined says that
// the question about the branch got no yes, which is no input of anyone's if nobody was there.
func (ap *applier) wantedAtRef(declined bool) bool {
	return declined && (ap.s.gate.Attended() || ap.s.gate.Decide(integration).Decision == policy.Deny)
}

const errLeftAtRef = checkout.Obstacle("no way to integrate it was chosen")

var integration = approval.Question{Action: policy.WorkspaceIntegrate, Prompt: "Move the branch too?"}

var modes = []protocol.Choice{
	{Key: "l", Name: "leave", Meaning: "leave it at the ref"},
	{Key: "m", Name: string(config.Merge), Meaning: "merge"},
	{Key: "r", Name: string(config.Rebase), Meaning: "rebase"},
	{Key: "s", Name: string(config.Squash), Meaning: "squash"},
}

// rewriteMode is the mode that the log gives for a branch that was replaced.
const rewriteMode = "rewrite"

func (ap *applier) integrate(
	ctx context.Context, o *workspace.Offer, applied *sessionlog.WorkspaceApply,
) (moved workspace.Moved, err error) {
	if err := ap.s.gate.Permit(ctx, integration); err != nil {
		return moved, err
	}
	if err := ap.chooseMode(ctx, o, applied); err != nil {
		return moved, err
	}
	// An offer that changes the policy got this far only on a person's yes.
	plan := workspace.Plan{
		Mode:           config.ApplyMode(applied.Mode),
		Title:          ap.s.state.Title,
		PolicyApproved: o.ChangesPolicy,
	}
	plan.Moving = func(m workspace.Moved) error {
		return ap.s.sinks.record(ctx, sessionlog.WorkspaceMove{
			Head:      o.Head,
			Branch:    o.Branch,
			Mode:      applied.Mode,
			From:      m.From,
			To:        m.To,
			Commits:   m.Commits,
			Elsewhere: o.Elsewhere,
		})
	}
	moved, err = ap.s.ws.Git().Commits.Integrate(ctx, o, plan)
	if err == nil {
		applied.From = moved.From
		applied.To = moved.To
		applied.Commits = moved.Commits
		applied.Replaced = moved.Replaced
	}
	return moved, err
}

// chooseMode settles how stored work joins its branch, and asks whatever is still open about that.
func (ap *applier) chooseMode(ctx context.Context, o *workspace.Offer, applied *sessionlog.WorkspaceApply) (err error) {
	applied.Mode = string(ap.commitMode())
	switch {
	case o.Rewrites:
		applied.Mode = rewriteMode
		if ap.rewriteApproved == o.Head {
			return nil
		}
		q := rewriteQuestion(ap.s.questioner().apply(o))
		q.NeedsUser = "" // the first question had that yes
		return ap.s.gate.Permit(ctx, q)
	case ap.commitMode() != config.AskMode || o.Branch == "":
		return nil
	case o.Creates():
		applied.Mode = string(config.Merge)
		return nil
	}
	q := approval.Question{Action: policy.WorkspaceIntegrate, Prompt: "How should it join " + o.Branch + "?"}
	if applied.Mode, err = ap.s.gate.Choose(ctx, q, modes); err == nil && applied.Mode == modes[0].Name {
		return errLeftAtRef
	}
	return err
}

// commitMode is the mode for work that comes back as commits, though the project may prefer files.
func (ap *applier) commitMode() config.ApplyMode {
	if ap.mode() == config.Files {
		return config.Merge
	}
	return ap.mode()
}

// asksOnce reports whether a person would be asked both to apply an offer and to let it rewrite its branch.
// They then get the second question alone.
func (ap *applier) asksOnce(o *workspace.Offer) bool {
	asks := func(action string) bool { return ap.s.gate.WouldAskUser(approval.Question{Action: action}) }
	return o.Rewrites && asks(policy.WorkspaceApply) && asks(policy.WorkspaceRewrite)
}

// hasOutsideCommits reports whether the work may hold a commit that none of the model's calls made.
func (ap *applier) hasOutsideCommits() bool {
	r := &ap.s.record
	return ap.doubted || r.HasOutsideCommit || r.ProgramRanHere || r.SeenHead == "" && ap.s.hasBackgroundWriters()
}

// checkOutsideCommits logs the files again if the commit to offer is not the one that the last call left.
func (ap *applier) checkOutsideCommits() error {
	if err := ap.s.trees.flush(); err != nil || ap.offered == ap.s.record.SeenHead {
		return err
	}
	return ap.s.trees.recordNow("")
}
