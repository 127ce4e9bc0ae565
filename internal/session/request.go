package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"chock/internal/agent/prompt"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/forge"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// requestPlan is a pull request that is about to be asked for.
type requestPlan struct {
	outgoing
	base  string
	forge *forge.Client
	// ownBranch is set if the branch has a name of Chock's making, because the agent worked on the base branch itself.
	ownBranch bool
}

// planRequest finds the branches and the forge of a request. It sends nothing.
func (pb *publisher) planRequest(ctx context.Context, work workspace.Work) (plan requestPlan, err error) {
	project := pb.s.Project
	if plan.remote, err = workspace.FindRemote(project, ""); err != nil {
		return plan, err
	}
	plan.head = work.Head
	plan.base = pb.s.ws.Git().Remotes.DefaultBranch(plan.remote.Name)
	named := strings.TrimPrefix(pb.s.Delivery.Base, plan.remote.Name+"/")
	if pb.Known(plan.remote.Name)["refs/heads/"+named] != "" {
		plan.base = named
	}
	plan.branch = cmp.Or(pb.s.Delivery.Branch, work.Branch)
	if plan.branch == "" || plan.branch == plan.base {
		plan.branch = "chock/" + strings.ToLower(pb.s.ID)
		plan.ownBranch = true
	}
	plan.forge, err = connectForge(ctx, project, plan.remote)
	plan.also = "a pull request into " + plan.base + " is then opened, or updated, with your login"
	return plan, err
}

// connectForge finds a remote's forge, and the person's login there. It sends nothing.
func connectForge(ctx context.Context, project *workspace.Project, remote checkout.Remote) (*forge.Client, error) {
	address := forge.ParseRemote(remote.URL).Resolve(ctx, project.Until(ctx))
	kind := forge.Kind(strings.ToLower(os.Getenv("CHALK_FORGE")))
	place, err := forge.Locate(address, kind, os.Getenv("CHALK_FORGE_URL"))
	if errors.Is(err, forge.ErrUnknown) {
		return nil, fmt.Errorf("%s (%s) is not known to be at GitHub or GitLab; "+
			"if it is, set CHALK_FORGE to github or gitlab", remote.Name, remote.URL)
	} else if err != nil {
		return nil, err
	}
	return forge.Connect(ctx, place)
}

// request pushes the agent's commits, and opens or updates their pull request. Title may be "".
func (pb *publisher) request(ctx context.Context, work workspace.Work, title string) (requestPlan, error) {
	plan, err := pb.planRequest(ctx, work)
	if err != nil {
		return plan, err
	}
	subjects, err := pb.s.ws.Git().Remotes.Subjects(ctx, plan.remote.Name, plan.base, work.Head)
	if err != nil {
		return plan, err
	}
	if len(subjects) == 0 {
		return plan, errNothingToRequest
	}
	if len(subjects) == 1 {
		title = cmp.Or(title, subjects[0])
	}
	title = text.Flatten(pb.s.grants.Secrets.Mask(cmp.Or(title, pb.s.state.Title, subjects[0])), 200)
	plan.also += "; its title is: " + title
	if plan.proof, err = pb.s.checker.provePush(ctx, work.Head); err != nil {
		return plan, err
	}
	gate := &pb.s.gate
	asks := gate.WouldAskUser(approval.Question{Action: policy.GitPush}) || failed(plan.proof) && gate.Attended()
	if plan.proof != nil && !asks { // otherwise the question shows it
		pb.s.Screen.Show(proofLines(plan.proof))
	}
	if err := pb.push(ctx, pb.s.gate.Permit, plan.outgoing); err != nil {
		return plan, err
	}
	if err := pb.s.sinks.hold(ctx); err != nil {
		return plan, fmt.Errorf("%s was pushed, but its pull request was not opened: %w", plan.branch, err)
	}
	pb.s.Screen.Activity("opening the pull request")
	// A request that is open keeps its text, which a person may have written.
	opened, err := plan.forge.Find(ctx, plan.branch, 0)
	verb := "updated"
	if err == nil && opened == nil {
		verb = "opened"
		opened = &forge.Opened{}
		body := pb.requestBody(subjects, plan.proof)
		request := forge.Request{Head: plan.branch, Base: plan.base, Title: title, Body: body}
		*opened, _, err = plan.forge.Submit(ctx, request)
	}
	if err != nil {
		return plan, fmt.Errorf("%s was pushed, but its pull request was not opened: %w", plan.branch, err)
	}
	pb.s.Screen.Info(text.Line(fmt.Sprintf("pushed %s, and %s its pull request: %s", plan.branch, verb, opened.URL)))
	return plan, pb.s.log.Append(sessionlog.RemoteRequest{Branch: text.Valid(plan.branch), URL: text.Valid(opened.URL)})
}

var errNothingToRequest = errors.New("there is no commit that the base branch lacks, so no pull request was opened")

// requestBody has the check's result, if there is one, and the commits. They are indented as code, so that no mention
// or command in them takes effect.
func (pb *publisher) requestBody(subjects []string, result *sessionlog.ProofResult) string {
	var body strings.Builder
	list := func(heading string, lines []string) {
		body.WriteString(heading + "\n\n")
		for _, line := range lines {
			body.WriteString("    " + text.Line(pb.s.grants.Secrets.Mask(line)) + "\n")
		}
		body.WriteString("\n")
	}
	if result != nil {
		list("Chock ran the project's check when it opened this request:", publicLines(result))
	}
	list("This request has these commits:", firstLines(subjects))
	return body.String() + "It was opened from Chock session `" + pb.s.ID + "`.\n"
}

// requestAtEnd is --pr. It reports whether the work is also to be offered to a branch of the user's.
func (pb *publisher) requestAtEnd(ctx context.Context, work workspace.Work) (localToo bool, _ error) {
	plan, err := pb.request(ctx, work, "")
	switch {
	case errors.Is(err, errNothingToRequest):
		pb.s.Screen.Info(err.Error())
		return true, nil
	case err == nil:
		return !plan.ownBranch && !pb.s.gate.Closed(approval.Question{Action: policy.WorkspaceApply}), nil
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
	news := "The person pushed your commits to " + plan.branch + ", which has a pull request."
	return c.log.Append(prompt.Notice("request", news))
}
