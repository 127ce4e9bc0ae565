package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"chock/internal/agent/mcp"
	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/policy"
	"chock/internal/runenv"
	"chock/internal/sandbox"
	"chock/internal/session/history"
	"chock/internal/session/required"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// lock makes the session the owner of its workspace.
func (s *Session) lock(ws *workspace.Workspace) error {
	_, err := ws.Lock(5 * time.Second) // the processes of a killed run take a moment to go
	if errors.Is(err, workspace.ErrLive) {
		return exit.Misusef("%w; leave any `chock workspace shell` of session %s, and try again", err, s.ID)
	}
	if err != nil {
		return fmt.Errorf("the workspace cannot be made: %w", err)
	}
	s.ws = ws
	return nil
}

// completeConfig adds the session's own parts to a sandbox's configuration.
func (s *Session) completeConfig(c runenv.Config) runenv.Config {
	c.Grants = s.grants
	c.Provided = func() []string { return s.record.Provided }
	if c.Relay == nil {
		c.Gate = &s.gate
	}
	return c
}

// configEvent describes the settings that the run is under.
func (s *Session) configEvent() sessionlog.SessionConfig {
	conf := sessionlog.SessionConfig{
		ConfigHash:   s.settings.Hash(),
		SandboxHash:  s.env.Spec.Hash(),
		AllowDirty:   s.AllowDirty,
		Instructions: s.Instructions,
		PolicyRules:  ruleStrings(s.Rules),
	}
	if s.env.Nix != nil {
		conf.DevShell = s.env.Nix.Shell
	}
	conf.OrgBundles = required.Logged(s.Operator.Bundles)
	granted := s.grants.Actions()
	for _, name := range s.Variables {
		if slices.Contains(granted, name.Action()) {
			conf.Variables = append(conf.Variables, string(name))
		}
	}
	for _, secret := range s.Secrets {
		if slices.Contains(granted, secret.Action()) {
			conf.Secrets = append(conf.Secrets, string(secret.Name))
		}
	}
	for _, f := range s.settings.ServerFiles.Read {
		conf.ServerFiles = append(conf.ServerFiles,
			sessionlog.InstructionFile{Layer: "project", Path: f.Path, SHA256: f.SHA256})
	}
	for _, f := range s.context.Instructions {
		conf.InstructionFiles = append(conf.InstructionFiles, f.InstructionFile)
	}
	return conf
}

func ruleStrings(rules []policy.Rule) (written []string) {
	for _, rule := range rules {
		written = append(written, rule.String())
	}
	return written
}

func sandboxEvent(env *runenv.Env, run int, published []int) sessionlog.SandboxOpen {
	event := sessionlog.SandboxOpen{
		Run:              run,
		Reach:            env.Spec.Reach(),
		WriteExecuteRule: env.Sandbox.WriteExecuteRule(),
		Debug:            env.Spec.Debug || sandbox.Lacks(env.Sandbox.Missing, sandbox.Seccomp),
		LimitsBy:         string(env.Sandbox.Means()),
		Published:        published,
		Added:            env.Added,
	}
	for _, gap := range env.Sandbox.Missing {
		event.MissingLayers = append(event.MissingLayers, string(gap.Layer))
	}
	return event
}

// begin gives the agent its tools, and logs the start of the run in one write.
func (s *Session) begin(ctx context.Context, conf sessionlog.SessionConfig, opened ...sessionlog.Body) error {
	s.tools = newExecutor(s)
	if s.Model != nil {
		s.hooks.prepare()
	}
	events := []sessionlog.Body{conf, sandboxEvent(s.env, s.record.Runs+1, s.Publish), s.identityEvent()}
	events = append(events, opened...)
	if s.Model != nil {
		if s.describer().toolchainPins() == "" { // with pins, the versions can be asked for only in the checkout
			s.context.Place = s.describer().describe(ctx)
		}
		if len(s.grants.Servers) == 0 && s.context.Place != nil { // otherwise the tools or the prompt are not known yet
			events = append(events, s.newSetup()...)
		}
		events = append(events, s.state.Interrupted()...)
	}
	if s.Model != nil && len(s.grants.Withheld) > 0 {
		s.notices.add(secretsNotice(s.grants.Withheld))
	}
	if s.Model != nil && len(s.env.Added) > 0 {
		s.notices.add(foldersNotice(s.env.Added))
	}
	if s.Model != nil {
		s.notices.tellOfServices()
	}
	delivered, restored := s.messages().leftovers(ctx)
	events = append(events, delivered...)
	s.taskWaits = s.hooks.screensMessages() || s.fromPerson && s.Model != nil && mcp.IsCommand(s.Task)
	if !s.taskWaits {
		events = append(events, s.taskEvents()...)
	}
	// Clients can join as soon as the first event is logged, and their messages must wait for the rest.
	s.Inbox.logging.Lock()
	defer s.Inbox.logging.Unlock()
	s.live = true
	if err := s.sinks.start(ctx, func() error { return s.appendOrCreate(events) }); err != nil {
		return err
	}
	s.log.Mask = s.grants.Secrets.Mask
	s.gate.Log = s.log.Append
	if err := s.Inbox.attach(s.log, restored); err != nil {
		return err
	}
	return s.importer.err
}

func (s *Session) appendOrCreate(events []sessionlog.Body) (err error) {
	if s.log != nil {
		return s.log.Append(events...)
	}
	first := sessionlog.SessionStart{Format: sessionlog.Format, Session: s.ID, Project: text.Valid(s.Project.Root)}
	if s.parent != nil {
		first.Parent = s.parent.ID
		first.Kind = s.gate.Kind
	}
	s.log, err = sessionlog.Create(s.Path, s.observe, append([]sessionlog.Body{first}, events...)...)
	if err != nil {
		return fmt.Errorf("the session log cannot be created: %w", err)
	}
	return nil
}

// abandon undoes a run in which nothing happened. A resumed session keeps what it had.
func (s *Session) abandon() {
	s.Screen.Activity("")
	s.Inbox.close()
	if s.tools != nil {
		s.closeTools()
	}
	if s.env != nil {
		s.env.CloseSandbox()
	}
	if s.ws != nil {
		if s.Resume == nil || !s.ws.Ready() {
			_ = s.ws.Remove() // the error that led here is the one to report
		}
		s.ws.Unlock()
	}
	if s.env != nil {
		s.env.Cache.Unmake()
	}
	onRecord := s.sinks.abandon(errNeverBegan)
	if s.log != nil {
		_ = s.log.Close()
	}
	if s.Resume != nil || onRecord || s.messages().holdsOnlyCopy() {
		s.messages().mentionQueued()
	} else {
		s.Inbox.forgetLog()
		removeTraces(s)
	}
}

// removeTraces deletes the log of a session that never ran, and whatever was made only for it.
func removeTraces(s *Session) {
	for _, path := range append(history.Attachments(s.Ref), s.Path) {
		_ = os.Remove(path)
	}
	if os.Remove(filepath.Dir(s.Path)) == nil && s.newRepository != "" { // the project has no other session
		s.Dirs.ForgetIdentity(s.newRepository)
		_ = s.Project.Stores.Of(s.Project.CommonDir).Clear(context.Background())
	}
	for _, dir := range []string{s.Dirs.Sessions(), s.Dirs.Workspaces(), s.Dirs.State, s.Dirs.Cache} {
		_ = os.Remove(dir) // this fails unless the folder is empty
	}
}
