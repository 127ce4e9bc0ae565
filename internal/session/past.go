package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"chock/internal/base/exit"
	"chock/internal/base/git"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/sandbox/toolchain"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
	"chock/internal/workspace"
)

// Recording is a session's log, read to be replayed or forked.
type Recording struct {
	Options
	events   []sessionlog.Event
	record   record
	settings config.Project
	rules    policy.Policy
}

// ReadRecording reads the session o.Resume, and refuses a broken log.
func ReadRecording(o Options) (_ *Recording, err error) {
	p := &Recording{Options: o}
	if report := seal.Verify(o.Resume.Path, o.Dirs.SealKey()); report.Status == seal.Broken {
		return nil, fmt.Errorf("the log of session %s is broken: %s", o.Resume.ID, report.Detail)
	}
	if _, err := sessionlog.ScanFile(o.Resume.Path, func(e sessionlog.Event) {
		p.events = append(p.events, e)
		p.record.fold(e)
	}); err != nil {
		return nil, err
	}
	if (o.Project.RequireGit() != nil) || slices.ContainsFunc(p.events, func(e sessionlog.Event) bool {
		open, ok := e.Body.(sessionlog.WorkspaceOpen)
		return ok && open.Overlay
	}) {
		return nil, exit.Misusef("the project of session %s is not in git, so its files were not recorded", o.Resume.ID)
	}
	var rules *Rules
	if p.settings, err = o.Operator.Project(o.Project.Root); err == nil {
		rules, err = LoadRules(o.Dirs, o.Operator, o.Project, p.settings)
	}
	if err != nil {
		return nil, exit.Misuse{Err: err}
	}
	p.rules, p.settings = rules.Policy, rules.Settings
	return p, survey(o.Dirs, o.Operator, o.Project, p.settings)
}

// rebuild makes a workspace like the one that open stands for, with no network and no devices.
func (p *Recording) rebuild(ctx context.Context, id string, open sessionlog.WorkspaceOpen) (_ *Env, err error) {
	for _, commit := range []string{open.Base, open.Snapshot} {
		if commit == "" {
			continue
		}
		if found, err := p.Project.Commit(commit); found != commit {
			return nil, errors.Join(fmt.Errorf("the session began from commit %s, which the project no longer has; fetch it, and try again", git.Short(commit)), err)
		}
	}
	s := newEnv(p.Dirs, p.Project, id, p.settings)
	s.ws.Origin = workspace.Origin{Base: open.Base, Branch: open.Branch, Snapshot: open.Snapshot}
	if s.lock, err = s.ws.Lock(0); err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		func() error { return s.resolve(ctx, p.record.lastRunGate(p.rules), p.Project, p.settings, nil) },
		s.ws.Tidy,
		func() error {
			s.devices = nil
			return s.plan(p.Dirs, p.Operator, p.settings, toolchain.Layers{Own: s.layers()}, nil)
		},
		s.build,
		func() error { return s.ws.Checkout(ctx) },
		func() error { return s.ws.Lender().LendObjects(ctx, p.syncedTo()...) },
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, s.discard())
		}
	}
	return s, nil
}

// discard removes a workspace that no log names.
func (s *Env) discard() error {
	s.closeSandbox()
	defer s.release()
	if err := s.ws.Remove(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// syncedTo lists the commits of the person's that came into the workspace after it was made.
func (p *Recording) syncedTo() (commits []string) {
	for _, e := range p.events {
		if synced, ok := e.Body.(sessionlog.WorkspaceSync); ok {
			commits = append(commits, synced.Base, synced.Snapshot)
		}
	}
	return commits
}
