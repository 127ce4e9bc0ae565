package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"chock/internal/checkout"
	"chock/internal/session/apply"
	"chock/internal/session/home"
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
	s := pb.s
	pb.busy.Lock()
	defer pb.busy.Unlock()
	remote, err := workspace.FindRemote(s.Project, name)
	if err != nil {
		return nil, err
	}
	applier := s.applier.aside()
	if s.Home != nil {
		err = pb.askHome(ctx, home.Request{Kind: home.Fetch, Target: apply.Target{Remote: remote.Name}})
	} else {
		err = applier.Fetch(ctx, s.gate.PermitAside, remote.Name)
	}
	if err != nil {
		return nil, applier.Conceal(err)
	}
	refs, err := s.ws.Git().Remotes.Fetched(ctx, remote.Name)
	return refs, applier.Conceal(err)
}

// askHome is for the agent's commands, which do not run on the session's own goroutine.
func (pb *publisher) askHome(ctx context.Context, request home.Request) error {
	return pb.s.gate.WhileIdle(ctx, func() error {
		_, err := pb.s.applier.insistAtHome(ctx, request)
		return err
	})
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
	s := pb.s
	remote, err := workspace.FindRemote(s.Project, name)
	if err != nil {
		return err
	}
	applier := s.applier.aside()
	var result *sessionlog.ProofResult
	if s.checker.active() {
		// The session's own goroutine must stand still while this one uses the log and the model.
		err = s.gate.WhileIdle(ctx, func() (err error) {
			result, err = s.checker.provePush(ctx, commit)
			return err
		})
		if err != nil {
			return applier.Conceal(err)
		}
	}
	pb.busy.Lock()
	defer pb.busy.Unlock()
	target := apply.Target{Remote: remote.Name, Branch: branch}
	if s.Home != nil {
		request := s.applier.request(home.Push, workspace.Work{Head: commit}, result)
		request.Target = target
		err = pb.askHome(ctx, request)
	} else {
		err = applier.Push(ctx, s.gate.PermitAside, commit, target, s.applier.terms(result))
	}
	return applier.Conceal(blame(result, err))
}
