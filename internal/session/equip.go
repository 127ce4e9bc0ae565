package session

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"chock/internal/agent/tool"
	"chock/internal/agent/webfetch"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
)

// NewExecutor returns tools that work in the site's sandbox, and have nothing of a session's.
func (s *Env) NewExecutor(tools tool.Set, gate *approval.Gate, known *tool.KnownFiles) *tool.Executor {
	return &tool.Executor{
		Tools: tools, Sandbox: s.sandbox, Root: s.ws.Project.Root, Env: s.env, Spool: s.spool, Gate: gate, Known: known,
		CappedBy: s.cappedBy, Devices: s.AttachedDevices, Hints: s.hints(), Nix: s.nix, Secrets: s.secrets,
		Ready: func(context.Context) error { return nil }, Denied: func(string) string { return "" },
		NetworkRefusals: func() []string { return nil }, Warn: func(string) {},
	}
}

func (s *Session) newExecutor(tools tool.Set, ready func(context.Context) error) {
	b := s.NewExecutor(tools, &s.gate, &s.known)
	b.Ready = ready
	b.Denied = s.deniedBy
	b.NetworkRefusals = s.proxy.TakeRefusals
	b.Fetcher = s.proxy.Fetcher
	b.Warn = s.Screen.Warn
	b.Plan = func() sessionlog.Plan { return s.state.Plan }
	b.Offer = s.offerNow
	b.Provide = s.provide
	b.Spawn = s.spawn
	b.Memory, b.Skills, b.Engine, b.Images = s.memory, s.context.Skills, s.engine, s.capabilities().Images
	b.Progress = s.Progress
	b.Output = s.CommandOutput
	s.tools = b
	if s.Inbox != nil {
		b.Controls = s.Inbox.controls
	}
}

// toolset is that of an agent with a session to itself.
func (s *Session) toolset() tool.Set {
	able := s.capabilities()
	able.Commits, able.Spawn = s.Project.RequireGit() == nil && s.parent == nil, s.maySpawn()
	tools := slices.Concat(tool.Workers(), tool.SessionTools(), able.Tools())
	for _, server := range s.connected {
		tools = tools.Serving(server)
	}
	return tools
}

func (s *Session) capabilities() tool.Capabilities {
	return tool.Capabilities{
		Images: s.Model != nil && s.Model.Setup().Images, Skills: len(s.context.Skills.Items) > 0,
		Fetch: true, Search: s.engine != nil, Nix: s.nix != nil, Provide: s.nix != nil && s.provides,
	}
}

func (s *Session) findEngine() {
	if s.Operator.Search == nil {
		return
	}
	if key, err := s.Operator.Search.Credential(s.Dirs); err != nil {
		s.Screen.Warn(fmt.Sprintf("the agent has no web_search, as the engine has no key: %v", err))
	} else {
		s.engine = &webfetch.Engine{Search: *s.Operator.Search, Key: key}
	}
}

// setUp collects what a killed run's subagents left, adds the servers' tools, and logs what the model is now given.
func (s *Session) setUp(ctx context.Context) error {
	if err := s.recoverSubagents(ctx); err != nil {
		return err
	}
	if err := s.connectServers(ctx); err != nil {
		return err
	}
	if s.context.Place == nil {
		s.context.Place = s.describePlace(ctx)
	}
	return s.log.Append(s.newSetup()...)
}

// closeTools ends the background commands and the servers.
func (s *Session) closeTools() {
	s.tools.Close()
	var closing sync.WaitGroup
	for _, server := range s.connected {
		closing.Go(server.Close)
	}
	closing.Wait()
}
