package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"chock/internal/approval"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/prompt"
	"chock/internal/sessionlog"
	"chock/internal/text"
	"chock/internal/tool"
	"chock/internal/workspace"
)

// Open readies a run: its policy, workspace, sandbox and log. If it fails,
// nothing has run and nothing new is left behind.
func Open(o Options) (_ *Session, err error) {
	s := &Session{Options: o}
	instructions, err := s.configure()
	if err != nil {
		return nil, Misuse{err}
	}
	defer func() {
		if err != nil {
			s.abandon()
		}
	}()
	s.Screen.Doing("opening the session")
	if err := s.claim(); err != nil {
		return nil, err
	}
	opened, err := s.place()
	if err != nil {
		return nil, err
	}
	if err := s.ws.Tidy(); err != nil {
		return nil, fmt.Errorf("the workspace cannot be prepared: %w", err)
	}
	if err := s.build(s.Dirs, s.Operator, s.layers()); err != nil {
		return nil, err
	}
	if err := s.begin(instructions, opened); err != nil {
		return nil, err
	}
	s.checkout = start(func() (struct{}, error) {
		defer s.box.Prepare()
		return struct{}{}, s.ws.Checkout()
	})
	if s.ws.Snapshot == "" && s.Model != nil {
		s.dirty = start(s.Project.Uncommitted)
	}
	s.announce(instructions)
	return s, nil
}

// configure reads today's files from the real project.
func (s *Session) configure() (_ []prompt.Instructions, err error) {
	root := s.Project.Root
	if s.settings, err = config.LoadProject(root); err != nil {
		return nil, err
	}
	saved, err := s.Dirs.SavedRules(root)
	if err != nil {
		return nil, err
	}
	s.gate = approval.Gate{
		Policy: policy.Policy{Flags: s.Rules, Project: s.settings.Policy.Rules, Operator: s.Operator.Policy.Rules, Saved: saved},
		Person: s.Person, Save: s.saveRule,
	}
	if s.Model == nil {
		return nil, nil
	}
	return prompt.Load(root)
}

func (s *Session) saveRule(action string) {
	if err := s.Dirs.SaveAllow(s.Project.Root, action); err != nil {
		s.Screen.Warn("the rule was not saved, so the yes holds for this session only: " + err.Error())
	} else {
		s.Screen.Say("saved in " + s.Dirs.SavedRulesFile(s.Project.Root))
	}
}

// claim makes this process the owner of the log, if there is one yet, and of the workspace.
func (s *Session) claim() (err error) {
	if s.Resume == nil {
		s.Ref = sessionlog.Store(s.Dirs.Sessions()).New(config.ProjectKey(s.Project.Root))
	} else if err := s.reopen(); err != nil {
		return err
	}
	if s.Model == nil && s.record.open == nil {
		return Misuse{NoWorkspace(s.ID)}
	}
	site := newSite(s.Dirs, s.Project, s.ID, s.settings)
	// The remains of a killed run take a moment to go.
	if site.lock, err = site.ws.Lock(5 * time.Second); errors.Is(err, workspace.ErrLive) {
		return Misuse{fmt.Errorf("%w; leave any `chock workspace shell` of session %s, and try again", err, s.ID)}
	} else if err != nil {
		return fmt.Errorf("the workspace cannot be made: %w", err)
	}
	s.site = site
	return nil
}

func (s *Session) reopen() (err error) {
	s.Ref = *s.Resume
	if s.log, err = sessionlog.Open(s.Path, s.fold); errors.Is(err, sessionlog.ErrRunning) {
		return Misuse{fmt.Errorf("session %s is running in another process; wait for it, or stop it there", s.ID)}
	}
	if err == nil {
		err = s.checkSeals()
	}
	if err != nil {
		return fmt.Errorf("session %s cannot be resumed, because its log %s is broken: %w; start a new session", s.ID, s.Path, err)
	}
	return nil
}

// begin logs the start of the run, all at once.
func (s *Session) begin(instructions []prompt.Instructions, opened []sessionlog.Body) (err error) {
	conf := sessionlog.SessionConfig{ConfigHash: s.settings.Hash(), SandboxHash: s.spec.Hash(), AllowDirty: s.AllowDirty}
	for _, f := range instructions {
		conf.InstructionFiles = append(conf.InstructionFiles, f.InstructionFile)
	}
	for _, r := range s.Rules {
		conf.PolicyRules = append(conf.PolicyRules, r.String())
	}
	box := sessionlog.SandboxOpen{Run: s.record.runs + 1, Reach: s.spec.Reach()}
	for _, gap := range s.box.Missing {
		box.MissingLayers = append(box.MissingLayers, string(gap.Layer))
	}
	events := append([]sessionlog.Body{conf, box}, opened...)
	if s.Model != nil {
		if setup := s.setup(instructions); !reflect.DeepEqual(setup, s.state.Setup) {
			events = append(events, sessionlog.ModelSetup{Setup: setup})
		}
		events = append(events, s.state.Interrupted()...)
	}
	if s.Task != "" {
		events = append(events, sessionlog.UserMessage{Text: s.Task})
	}
	if s.live = true; s.log != nil {
		err = s.log.Append(events...)
	} else {
		first := sessionlog.SessionStart{Format: sessionlog.Format, Session: s.ID, Project: text.Valid(s.Project.Root)}
		if s.log, err = sessionlog.Create(s.Path, s.fold, append([]sessionlog.Body{first}, events...)...); err != nil {
			return fmt.Errorf("the session log cannot be created: %w", err)
		}
	}
	s.gate.Log, s.gate.Model = s.log.Append, s.state.Setup.Model
	return err
}

func (s *Session) setup(instructions []prompt.Instructions) chat.Setup {
	setup := s.Model.Setup()
	setup.System, setup.Tools, setup.CacheKey = prompt.System(s.Project.Root, s.Subdir, instructions), tool.Defs(), s.ID
	return setup
}

// abandon undoes a run in which nothing happened. A resumed session keeps what it had.
func (s *Session) abandon() {
	s.Screen.Doing("")
	if s.site != nil {
		s.closeSandbox()
		if s.Resume == nil || !s.ws.Ready() {
			_ = s.ws.Remove() // the fault that led here is the one to report
		}
		s.ws.Unlock()
	}
	if s.log != nil {
		_ = s.log.Close()
	}
	if s.Resume == nil {
		_ = os.Remove(s.Path)
		// These go only if they are empty.
		for _, dir := range []string{filepath.Dir(s.Path), s.Dirs.Sessions(), s.Dirs.Workspaces(), s.Dirs.State, s.Dirs.BuildCache(s.Project.Root), s.Dirs.Cache} {
			_ = os.Remove(dir)
		}
	}
}
