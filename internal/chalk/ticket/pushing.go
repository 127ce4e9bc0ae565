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
)

// pushRequest describes a push of this ticket's work, to its branch or to a fleet's ref, with what the checks need.
func (t *LockedTicket) pushRequest(remote, ref, commit string) (checkout.Push, error) {
	p := checkout.Push{Remote: remote, Ref: ref, Commit: commit, Approved: t.State.Approved, PrePush: t.prePush}
	p.Origin, _ = t.Repo.Remote()
	if p.Origin == "" { // the fleet's remote is then the only way for the base to travel
		return p, nil
	}
	var err error
	p.Others, err = t.others()
	return p, err
}

// others returns the commits whose history is not the ticket's: where it started, and the person's own branches.
func (t *LockedTicket) others() ([]string, error) {
	args := []string{"for-each-ref", "--format=%(objectname) %(refname:strip=2)"}
	// A branch that has the ticket's first commit, such as a backup, was made from the ticket.
	made, err := t.Repo.Here.Input(git.Revisions(t.State.Tip, t.State.Start), "rev-list", "--ignore-missing", "--first-parent", "--fixed-strings",
		"--grep="+string(t.State.Ticket)+": ", "--grep=chore("+string(t.State.Ticket)+"): ", "--stdin")
	if err != nil {
		return nil, err
	}
	if own := strings.Fields(made); len(own) > 0 && t.State.Start != "" {
		args = append(args, "--no-contains", own[len(own)-1])
	}
	branches, err := t.Repo.Here.Run(append(args, "refs/heads/")...)
	commits := only([]string{t.State.Start}, func(id string) bool { return id != "" })
	for line := range strings.Lines(branches) {
		id, branch, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, _ := OfBranch(branch); name == "" && (t.State.Start != "" || branch == t.State.Base) {
			commits = append(commits, id)
		}
	}
	return commits, err
}

// startFrom returns the last commit that is not a ticket's, for a ticket that begins at a base.
func (r *Repo) startFrom(base Base) string {
	if stackedOn, _ := OfBranch(base.Branch); stackedOn != "" {
		state, _ := r.Folder(stackedOn).Load() // without its state, the person's branches still count
		if state != nil {
			return state.Start
		}
		return ""
	}
	return base.Commit
}

// predictPush returns what a push of the ticket's branch would ask a person about. It does not use the network.
func (t *LockedTicket) predictPush(ctx context.Context, check string) ([]checkout.Finding, error) {
	remote, _ := t.Repo.Remote()
	if remote == "" {
		return nil, nil
	}
	p, err := t.pushRequest(remote, "refs/heads/"+t.State.Ticket.Branch(), t.State.Tip)
	if err != nil {
		return nil, err
	}
	return t.Repo.Here.Predict(ctx, p, check)
}

// nameForeign tells the person, at the start, of the commits that will hold the push back.
func (t *LockedTicket) nameForeign(ctx context.Context) {
	findings, _ := t.predictPush(ctx, checkout.ForeignCommits) // the push itself reports a fault
	if len(findings) > 0 {
		t.Repo.Out.Warn(fmt.Sprintf("%v\nthe ticket's push waits until %s is pushed, or for your yes at `chalk submit`",
			&checkout.PushRefused{Findings: findings}, t.State.Base))
	}
}

// detainForCI returns a *setback if CI would run files that nobody has read.
func (r *run) detainForCI(ctx context.Context) error {
	if !r.ticket.settings.AutoRequest {
		return nil
	}
	findings, err := r.ticket.predictPush(ctx, checkout.CIFiles)
	if err != nil || len(findings) == 0 {
		return err
	}
	var paths []string
	for _, f := range findings {
		paths = append(paths, f.Path)
	}
	return &failure{reason: text.Line("the work changes the forge's CI files (" + text.Some(paths) + ")"),
		next: "run `chalk submit`, which shows those changes and pushes on your yes", unread: true}
}

// pushApproved pushes, and puts what stops that to the person, if there is one and a yes would help.
func (t *LockedTicket) pushApproved(ctx context.Context, p checkout.Push) error {
	err := t.Repo.pushTo(ctx, p)
	refused, ok := errors.AsType[*checkout.PushRefused](err)
	if !ok || !refused.Approvable() || t.Confirm == nil {
		return err
	}
	for _, f := range refused.Findings {
		t.Repo.Out.Alert(f.Reason)
		if f.Check == checkout.CIFiles {
			t.Repo.Out.Alert(t.changeTo(f))
		}
	}
	if err := t.Confirm("Push this?"); err != nil {
		return err
	}
	for _, f := range refused.Findings {
		t.State.Approved = append(t.State.Approved, f.Key)
	}
	p.Approved = slices.Clone(t.State.Approved)
	return t.Repo.pushTo(ctx, p)
}

// changeTo shows the whole of a change that the person is to approve.
func (t *LockedTicket) changeTo(f checkout.Finding) string {
	from, err := t.Repo.Here.Tree(f.Commit)
	patch := ""
	if err == nil {
		patch, err = t.Repo.Here.Run("diff-tree", "--patch", "--text", from, t.State.Tip, "--", f.Path)
	}
	if err != nil {
		return "the change cannot be shown: " + err.Error()
	}
	return text.Escape(patch)
}

// pushRemedy says what the person can do about a push that failed.
func (t *LockedTicket) pushRemedy(err error) error {
	safe := "the work is safe on " + t.State.Branch + "; "
	refused, ok := errors.AsType[*checkout.PushRefused](err)
	switch {
	case !ok:
		return advised{err, safe + "mend that, then run `chalk submit`"}
	case !refused.Approvable():
		return advised{notReady(err), safe + "rewrite its commits without that, then run `chalk submit`"}
	case refused.Findings[0].Check == checkout.ForeignCommits:
		return advised{notReady(err), safe + "push " + t.State.Base + " and run `chalk submit`, or say yes there to publish those commits too"}
	}
	return advised{notReady(err), safe + "run `chalk submit`, which shows that and pushes on your yes"}
}
