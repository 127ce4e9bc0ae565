package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Fetches and pushes happen outside the sandbox, with the person's own git and logins, after a question.

// Permit is Gate.Permit or Gate.PermitAside, depending on the goroutine.
type Permit func(context.Context, approval.Question) error

// Fetch asks, and then has the person's git fetch from the remote with a name.
func (a *Applier) Fetch(ctx context.Context, permit Permit, name string) error {
	remote, err := workspace.FindRemote(a.Workspace.Project, name)
	if err != nil {
		return err
	}
	detail := fmt.Sprintf("your git would fetch from %s (%s), and move its tracking branches in your repository",
		remote.Name, remote.URL)
	q := approval.Question{Action: policy.GitFetch, Tool: "run_command", Logged: true, Detail: []string{detail}}
	if err := permit(ctx, q); err != nil {
		return err
	}
	return a.Workspace.Project.Pusher().FetchTracking(ctx, remote.Name)
}

// Conceal shows the person what their git printed, and returns an error without it. It may quote an address with a
// token in it, which is not for an agent or a host.
func (a *Applier) Conceal(err error) error {
	failed, fromGit := errors.AsType[*git.Error](err)
	if !fromGit {
		return err
	}
	a.Screen.Warn(text.Line(failed.Error()))
	if strings.Contains(failed.Stderr, "[rejected]") {
		return errors.New("the remote's branch has moved; fetch, and look at what is new")
	}
	return errors.New("the person's git failed, and they were shown why")
}

// Target is a branch of the remote with a name.
type Target struct{ Remote, Branch string }

// Push asks once, and then pushes a commit of the agent's.
func (a *Applier) Push(ctx context.Context, permit Permit, head string, to Target, terms Terms) error {
	remote, err := workspace.FindRemote(a.Workspace.Project, to.Remote)
	if err != nil {
		return err
	}
	out, err := a.Workspace.Git().Remotes.Prepare(ctx, remote, to.Branch, head)
	if err != nil {
		return err
	}
	defer out.Close()
	return a.push(ctx, permit, out, terms.withProof(pushQuestion(out, terms, "")))
}

func (a *Applier) push(ctx context.Context, permit Permit, out *workspace.Outgoing, q approval.Question) error {
	if out.Rewrites && a.Gate.Decide(approval.Question{Action: policy.GitPush}).Decision == policy.Deny {
		q.Action = policy.GitPush // a rule against pushes holds for forced ones too
	}
	if err := permit(ctx, q); err != nil {
		return err
	}
	if err := a.Hold(ctx); err != nil {
		return err
	}
	pushed := sessionlog.RemotePush{
		Remote: out.Remote.Name, Branch: text.Valid(out.Branch), Head: out.Head, Forced: out.Rewrites,
	}
	err := a.Workspace.Git().Remotes.Push(ctx, out, func(commit string) error {
		a.Evidence.Sign(commit)
		pushed.Commits = out.Sent
		return a.record(ctx, sessionlog.RemotePushing(pushed))
	})
	if _, onlyNotes := errors.AsType[*checkout.NotesError](err); onlyNotes {
		a.Screen.Warn(text.Line(err.Error()))
	} else if err != nil {
		return err
	}
	return a.Log(pushed)
}

// pushQuestion returns the question whether to push. Also, if set, is a line on what follows the push.
func pushQuestion(out *workspace.Outgoing, terms Terms, also string) approval.Question {
	q := approval.Question{Action: policy.GitPush, Tool: "run_command", Prompt: "Push?", Logged: true, Diff: out.Diff}
	where := fmt.Sprintf("%s on %s (%s)", out.Branch, out.Remote.Name, out.Remote.URL)
	if out.Rewrites {
		q.Action = policy.GitForcePush
		q.Prompt = "Force the push?"
		out.DroppedPushed = 0 // they all are, which the question says already
		q.Detail = rewriteLines(out.Offer, where)
	}
	q.Detail = append(q.Detail, fmt.Sprintf("%s to push to %s:", text.Count(len(out.Commits), "commit"), where))
	q.Detail = slices.Concat(q.Detail, firstLines(out.Commits), out.Stat)
	if also != "" {
		q.Detail = append(q.Detail, also)
	}
	q.NeedsUser = terms.Outside
	if out.ChangesPolicy {
		q.NeedsUser = changesPolicy
	}
	if len(out.CIFiles) > 0 {
		q.NeedsUser = "the work changes files that CI runs with the repository's secrets: " + text.ListSome(out.CIFiles)
	}
	if q.NeedsUser != "" {
		q.Detail = append(q.Detail, "! "+q.NeedsUser)
	}
	return q
}
