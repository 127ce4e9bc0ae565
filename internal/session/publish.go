package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
	"chock/internal/workspace/gitserver"
)

// publisher does the session's fetches and pushes, and opens its pull request. All of that happens outside the
// sandbox, with the user's own git and logins, after a question.
type publisher struct {
	s *Session
	// busy lets one fetch or push run at a time, since the agent's commands may start several.
	busy sync.Mutex
	// serving is set if the agent's git can reach the project's remotes.
	serving bool
}

// permitFunc is Gate.Permit or Gate.PermitAside, depending on the goroutine.
type permitFunc func(context.Context, approval.Question) error

// serve lets git in the sandbox reach the project's remotes through the session.
func (pb *publisher) serve() {
	pb.serving = true
	pb.s.env.Proxy.Handle(workspace.RemoteHost, gitserver.Handler{Remotes: pb, ObjectFormat: pb.s.Project.ObjectFormat})
}

// asksItself reports whether a git command which names that remote, or "" for the usual one, gets its question here.
func (pb *publisher) asksItself(remote string) bool {
	if !pb.serving {
		return false
	}
	settings, _ := pb.s.Project.Settings() // without them there is no remote, so the command is asked about
	named := func(r checkout.Remote) bool { return remote == "" || r.Name == remote }
	return slices.ContainsFunc(settings.Remotes(), named)
}

// Fetch implements gitserver.Remotes.
func (pb *publisher) Fetch(ctx context.Context, name string) (map[string]string, error) {
	pb.busy.Lock()
	defer pb.busy.Unlock()
	remote, err := workspace.FindRemote(pb.s.Project, name)
	if err != nil {
		return nil, err
	}
	detail := fmt.Sprintf("your git would fetch from %s (%s), and move its tracking branches in your repository",
		remote.Name, remote.URL)
	q := approval.Question{Action: policy.GitFetch, Tool: "run_command", Logged: true, Detail: []string{detail}}
	if err := pb.s.gate.PermitAside(ctx, q); err != nil {
		return nil, err
	}
	refs, err := pb.s.ws.Git().Remotes.Fetch(ctx, remote.Name)
	return refs, pb.forAgent(err)
}

// Known implements gitserver.Remotes.
func (pb *publisher) Known(name string) map[string]string {
	pb.busy.Lock()
	defer pb.busy.Unlock()
	return pb.s.ws.Git().Remotes.Known(name)
}

// Push implements gitserver.Remotes.
func (pb *publisher) Push(ctx context.Context, name, ref, commit string) error {
	branch, isBranch := strings.CutPrefix(ref, "refs/heads/")
	if !isBranch {
		return errors.New("only a branch can be pushed from here; the person can push a tag")
	}
	remote, err := workspace.FindRemote(pb.s.Project, name)
	if err != nil {
		return err
	}
	want := outgoing{remote: remote, branch: branch, head: commit}
	if pb.s.checker.active() {
		// The session's own goroutine must stand still while this one uses the log and the model.
		err = pb.s.gate.WhileIdle(ctx, func() (err error) {
			want.proof, err = pb.s.checker.provePush(ctx, commit)
			return err
		})
	}
	if err == nil {
		err = pb.push(ctx, pb.s.gate.PermitAside, want)
	}
	return pb.forAgent(err)
}

// forAgent keeps from the agent what the user's git printed, which may quote an address with a token in it.
func (pb *publisher) forAgent(err error) error {
	failed, fromGit := errors.AsType[*git.Error](err)
	if !fromGit {
		return err
	}
	pb.s.Screen.Warn(text.Line(failed.Error()))
	if strings.Contains(failed.Stderr, "[rejected]") {
		return errors.New("the remote's branch has moved; fetch, and look at what is new")
	}
	return errors.New("the person's git failed, and they were shown why")
}

// outgoing is a push that somebody wants.
type outgoing struct {
	remote       checkout.Remote
	branch, head string
	// also, if set, is a line for the question on what follows the push.
	also string
	// proof is the result for head, or nil if it needs none.
	proof *sessionlog.ProofResult
}

// push asks once, and then pushes.
func (pb *publisher) push(ctx context.Context, permit permitFunc, want outgoing) error {
	pb.busy.Lock()
	defer pb.busy.Unlock()
	remotes := pb.s.ws.Git().Remotes
	out, err := remotes.Prepare(ctx, want.remote, want.branch, want.head)
	if err != nil {
		return err
	}
	defer out.Close()
	q := withProof(pb.question(out, want.also), want.proof)
	if out.Rewrites && pb.s.gate.Decide(approval.Question{Action: policy.GitPush}).Decision == policy.Deny {
		q.Action = policy.GitPush // a rule against pushes holds for forced ones too
	}
	if err := permit(ctx, q); err != nil {
		return blame(want.proof, err)
	}
	if err := pb.s.sinks.hold(ctx); err != nil {
		return err
	}
	pushed := sessionlog.RemotePush{
		Remote: want.remote.Name, Branch: text.Valid(want.branch), Head: want.head, Forced: out.Rewrites,
	}
	err = remotes.Push(ctx, out, func(commit string) error {
		pb.s.checker.sign(commit)
		pushed.Commits = out.Sent
		return pb.s.sinks.record(ctx, sessionlog.RemotePushing(pushed))
	})
	if _, onlyNotes := errors.AsType[*checkout.NotesError](err); onlyNotes {
		pb.s.Screen.Warn(text.Line(err.Error()))
	} else if err != nil {
		return err
	}
	return pb.s.log.Append(pushed)
}

func (pb *publisher) question(out *workspace.Outgoing, also string) approval.Question {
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
	if pb.s.applier.hasOutsideCommits() {
		q.NeedsUser = pb.s.questioner().outsideWork()
	}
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
