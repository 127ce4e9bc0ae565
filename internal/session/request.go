package session

import (
	"context"
	"errors"

	"chock/internal/agent/prompt"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/session/apply"
	"chock/internal/session/home"
	"chock/internal/workspace"
)

// request has the agent's commits pushed, and their pull request opened or updated. Title may be "".
func (pb *publisher) request(ctx context.Context, work workspace.Work, title string) (from apply.Proposed, _ error) {
	s := pb.s
	result, err := s.checker.provePush(ctx, work.Head)
	if err != nil {
		return from, err
	}
	mask := s.grants.Secrets.Mask
	proposal := apply.Proposal{Base: s.Delivery.Base, Branch: s.Delivery.Branch, Title: mask(title)}
	if result != nil {
		for _, line := range publicLines(result) {
			proposal.Proof = append(proposal.Proof, mask(line))
		}
	}
	pb.busy.Lock()
	defer pb.busy.Unlock()
	if s.Home == nil {
		from, err = s.applier.local().Propose(ctx, work, proposal, s.applier.terms(result), s.grants.Secrets)
		return from, blame(result, err)
	}
	request := s.applier.request(home.Propose, work, result)
	request.Terms.Title = mask(request.Terms.Title)
	request.Proposal = proposal
	answer, err := s.applier.insistAtHome(ctx, request)
	return answer.Proposed, blame(result, err)
}

// requestAtEnd is --pr. It reports whether the work is also to be offered to a branch of the user's.
func (pb *publisher) requestAtEnd(ctx context.Context, work workspace.Work) (localToo bool, _ error) {
	plan, err := pb.request(ctx, work, "")
	switch {
	case errors.Is(err, apply.ErrNothingToPropose):
		pb.s.Screen.Info(err.Error())
		return true, nil
	case err == nil:
		return !plan.OwnBranch && !pb.s.gate.Closed(approval.Question{Action: policy.WorkspaceApply}), nil
	case approval.IsRefusal(err) || errors.Is(err, ErrAuditGap) || ctx.Err() != nil:
		return false, err
	}
	pb.s.applier.blocked = err
	return false, nil
}

// request is /pr.
func (c *conversation) request(ctx context.Context, title string) error {
	if err := errors.Join(c.ready(ctx), c.Project.RequireGit()); err != nil {
		return err
	}
	if err := c.commitRest(ctx, title); err != nil {
		return err
	}
	_, work, err := c.ws.Git().Commits.Work(ctx)
	if err != nil {
		return err
	}
	c.applier.offered = work.Head
	if err := c.applier.checkOutsideCommits(); err != nil {
		return err
	}
	plan, err := c.publisher.request(ctx, work, title)
	if err != nil {
		return err
	}
	news := "The person pushed your commits to " + plan.Branch + ", which has a pull request."
	return c.log.Append(prompt.Notice("request", news))
}
