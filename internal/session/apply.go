package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/session/apply"
	"chock/internal/session/home"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// applier finds the agent's work, proves it, and offers it to the user. Package apply does the asking and the rest.
type applier struct {
	s *Session
	// here is nil until local is called.
	here *apply.Applier
	// offered is the workspace's commit when its work was last offered or handed back.
	offered string
	// blocked says why the last apply of this run moved no branch, unless the user wanted that.
	blocked error
	// offeredFiles is the commit of all the workspace's files, if the last offer was of files.
	offeredFiles string
	// doubted is set while branches are offered of which any may hold a commit that the model did not make.
	doubted bool
	// once, if set, is the mode for the /apply in progress.
	once config.ApplyMode
	// reconsider is set during an /apply, which asks again about work that the person refused earlier.
	reconsider bool
}

// local returns the applier for a checkout on this machine.
func (ap *applier) local() *apply.Applier {
	if ap.here == nil {
		ap.here = ap.aside()
	}
	return ap.here
}

// aside returns an applier that knows no earlier answer, and so may be used on another goroutine.
func (ap *applier) aside() *apply.Applier {
	s := ap.s
	return &apply.Applier{
		Workspace: s.ws,
		Gate:      &s.gate,
		Screen:    s.Screen,
		Evidence:  &s.checker,
		Log:       s.log.Append,
		Hold:      s.sinks.hold,
	}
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
func (ap *applier) run(ctx context.Context) error {
	for {
		if err := ap.offerAll(ctx); !errors.Is(err, errCaughtUp) {
			return err
		}
		if ap.s.record.Applied.Head == cmp.Or(ap.offeredFiles, ap.offered) {
			return nil
		}
	}
}

func (ap *applier) offerAll(ctx context.Context) (err error) {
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
		} else if err := ap.noteBlocked(err); err != nil || ap.blocked != nil {
			return err
		}
	}
	if !anyOffered {
		ap.s.Screen.Info("no new commits, so there is nothing to apply")
		return ap.s.checker.nothingToOffer(ctx)
	}
	return declined
}

// noteBlocked notes work that a check has refused, or that met an obstacle. It returns any other error.
func (ap *applier) noteBlocked(err error) error {
	err = ap.local().Explain(err)
	if blocked, ok := errors.AsType[apply.Blocked](err); ok {
		ap.blocked = blocked.Err
		return nil
	}
	return err
}

// aimed adds to the agent's current work the branch that the user named, and whether it has been waiting.
// Work waits if it was approved, and could not join its branch.
func (ap *applier) aimed(work workspace.Work) workspace.Work {
	work.To = ap.s.Delivery.Branch
	earlier := ap.s.record.Applied
	waiting := earlier != nil && !earlier.Integrated && work.Head != ap.s.record.Landed &&
		(earlier.Head == work.Head || earlier.Stored() == work.Head)
	work.Again = waiting && ap.s.gate.Decide(apply.Integration).Decision != policy.Deny
	return work
}

// deliver proves an offer, and has it put to the person where their checkout is.
func (ap *applier) deliver(ctx context.Context, offer *workspace.Offer, work workspace.Work) error {
	if offer.Empty() && ap.s.Home == nil { // a host's copy of the project may be out of date
		ap.s.Screen.Info("the project already has these commits")
		return nil
	}
	if err := ap.s.ws.Git().Commits.CheckSecrets(offer); err != nil {
		return err
	}
	result, err := ap.s.checker.proveOffer(ctx, offer, work)
	if err != nil {
		return err
	}
	if ap.s.Home != nil {
		request := ap.request(home.Commits, work, result)
		if offer.Files {
			request.Kind = home.Files
		}
		_, err := ap.sendHome(ctx, request)
		return blame(result, err)
	}
	if ap.reconsider {
		ap.local().Reconsider()
	}
	return blame(result, ap.local().Deliver(ctx, offer, ap.terms(result)))
}

// terms returns what a question says beside the work itself. The result may be nil.
func (ap *applier) terms(result *sessionlog.ProofResult) apply.Terms {
	terms := apply.Terms{
		Mode:      ap.mode(),
		Title:     ap.s.state.Title,
		Failed:    failed(result),
		Unwatched: ap.s.Interactive == nil,
	}
	if result != nil {
		terms.Proof = proofLines(result)
	}
	if ap.hasOutsideCommits() {
		terms.Outside = "the work holds a commit that was not made in one of the model's calls"
	}
	if ap.s.record.ProgramRanHere {
		terms.Outside = "the work comes from `chock exec`, and was not made in one of the model's calls"
	}
	return terms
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
