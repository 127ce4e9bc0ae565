package ticket

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// requester pushes a finished ticket and opens its request.
type requester struct {
	t *LockedTicket
}

func (l *LockedTicket) requester() requester { return requester{l} }

// pushRequest describes a push of this ticket's work, to its branch or to a fleet's ref, with what the checks need.
func (rq requester) pushRequest(remote, ref, commit string) (checkout.Push, error) {
	p := checkout.Push{
		Remote:   remote,
		Ref:      ref,
		Commit:   commit,
		Approved: rq.t.State.Approved,
		PrePush:  rq.t.committer().prePush,
	}
	p.Origin, _ = rq.t.Repo.Remotes().Remote()
	if p.Origin == "" { // the fleet's remote is then the only way for the base to travel
		return p, nil
	}
	p.Upstream = rq.t.Repo.Remotes().baseRemote()
	var err error
	p.Others, err = rq.others()
	return p, err
}

// others returns the commits whose history is not the ticket's: where it started, and the person's own branches.
func (rq requester) others() ([]string, error) {
	args := []string{"for-each-ref", "--format=%(objectname) %(refname:strip=2)"}
	// A branch that has the ticket's first commit, such as a backup, was made from the ticket.
	made, err := rq.t.Repo.Here.Input(git.Revisions(rq.t.State.Tip, rq.t.State.Start), "rev-list", "--ignore-missing",
		"--first-parent", "--fixed-strings",
		"--grep="+string(rq.t.State.Ticket)+": ", "--grep=chore("+string(rq.t.State.Ticket)+"): ",
		"--grep="+rq.t.subject(beginsSpec), "--grep="+rq.t.subject(writesSpec), "--grep="+rq.t.subject(draftsSpec),
		"--stdin")
	if err != nil {
		return nil, err
	}
	if own := strings.Fields(made); len(own) > 0 && rq.t.State.Start != "" {
		args = append(args, "--no-contains", own[len(own)-1])
	}
	branches, err := rq.t.Repo.Here.Run(append(args, "refs/heads/")...)
	commits := only([]string{rq.t.State.Start}, func(id string) bool { return id != "" })
	for line := range strings.Lines(branches) {
		id, branch, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, _ := OfBranch(branch); name == "" && (rq.t.State.Start != "" || branch == rq.t.State.Base) {
			commits = append(commits, id)
		}
	}
	return commits, err
}

// startFrom returns the last commit that is not a ticket's, for a ticket that begins at a base.
func (rm Remotes) startFrom(base Base) string {
	if stackedOn, _ := OfBranch(base.Branch); stackedOn != "" {
		state, _ := rm.r.Folder(stackedOn).Load() // without its state, the person's branches still count
		if state != nil {
			return state.Start
		}
		return ""
	}
	return base.Commit
}

// predictPush returns what a push of the ticket's branch would ask a person about. It does not use the network.
func (rq requester) predictPush(ctx context.Context, check string) ([]checkout.Finding, error) {
	remote, _ := rq.t.Repo.Remotes().Remote()
	if remote == "" {
		return nil, nil
	}
	p, err := rq.pushRequest(remote, "refs/heads/"+rq.t.State.Ticket.Branch(), rq.t.State.Tip)
	if err != nil {
		return nil, err
	}
	return rq.t.Repo.Here.Pusher().Predict(ctx, p, check)
}

// nameForeign tells the person, at the start, of the commits that will hold the push back.
func (rq requester) nameForeign(ctx context.Context) {
	findings, _ := rq.predictPush(ctx, checkout.ForeignCommits) // the push itself reports an error
	if len(findings) > 0 {
		rq.t.Repo.Out.Warn(fmt.Sprintf("%v\nthe ticket's push waits until %s is pushed, "+
			"or for your yes at `chalk submit`",
			&checkout.PushRefused{Findings: findings}, rq.t.State.Base))
	}
}

// detainForCI returns a *setback if CI would run files that nobody has read.
func (r *run) detainForCI(ctx context.Context) error {
	if !r.ticket.settings.AutoRequest {
		return nil
	}
	findings, err := r.ticket.requester().predictPush(ctx, checkout.CIFiles)
	if err != nil || len(findings) == 0 {
		return err
	}
	var paths []string
	for _, f := range findings {
		paths = append(paths, f.Path)
	}
	return &failure{
		reason: text.Line("the work changes the forge's CI files (" + text.ListSome(paths) + ")"),
		next:   "run `chalk submit`, which shows those changes and pushes on your yes",
		unread: true,
	}
}

// pushApproved pushes, and puts what stops that to the person, if there is one and a yes would help.
func (rq requester) pushApproved(ctx context.Context, p checkout.Push) error {
	err := rq.t.journal.push(ctx, p)
	refused, ok := errors.AsType[*checkout.PushRefused](err)
	if !ok || !refused.Approvable() || rq.t.Confirm == nil {
		return err
	}
	for _, f := range refused.Findings {
		rq.t.Repo.Out.Alert(f.Reason)
		if f.Check == checkout.CIFiles {
			rq.t.Repo.Out.Alert(rq.changeTo(f))
		}
	}
	if err := rq.t.Confirm("Push this?"); err != nil {
		return err
	}
	for _, f := range refused.Findings {
		rq.t.State.Approved = append(rq.t.State.Approved, f.Key)
	}
	p.Approved = slices.Clone(rq.t.State.Approved)
	if refused.Findings[0].Check != policyCheck {
		return rq.t.journal.push(ctx, p)
	}
	yes := sessionlog.ApprovalAnswer{Action: pushAction(p), Allowed: true, Answer: protocol.Yes.Name, By: "terminal"}
	if err := rq.t.journal.add(yes); err != nil {
		return err
	}
	return rq.pushApproved(ctx, p) // the push's own checks come after the policy
}

// changeTo shows the whole of a change that the person is to approve.
func (rq requester) changeTo(f checkout.Finding) string {
	from, err := rq.t.Repo.Here.Tree(f.Commit)
	patch := ""
	if err == nil {
		patch, err = rq.t.Repo.Here.Run("diff-tree", "--patch", "--text", from, rq.t.State.Tip, "--", f.Path)
	}
	if err != nil {
		return "the change cannot be shown: " + err.Error()
	}
	return text.Escape(patch)
}

// pushRemedy says what the person can do about a push that failed.
func (rq requester) pushRemedy(err error) error {
	safe := "the work is safe on " + rq.t.State.Branch + "; "
	refused, ok := errors.AsType[*checkout.PushRefused](err)
	switch _, isDenied := errors.AsType[PushDenied](err); {
	case isDenied:
		return withAdvice{err, safe + "run `chalk submit` once the rule allows the push"}
	case !ok:
		return withAdvice{err, safe + "fix that, then run `chalk submit`"}
	case !refused.Approvable():
		return withAdvice{notReady(err), safe + "rewrite its commits without that, then run `chalk submit`"}
	case refused.Findings[0].Check == checkout.ForeignCommits:
		return withAdvice{
			notReady(err), safe + "push " + rq.t.State.Base +
				" and run `chalk submit`, or say yes there to publish those commits too",
		}
	}
	return withAdvice{notReady(err), safe + "run `chalk submit`, which shows that and pushes on your yes"}
}
