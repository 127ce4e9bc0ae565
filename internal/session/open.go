package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Open readies a run: its policy, workspace, sandbox and log. If it fails,
// nothing has run and nothing new is left behind.
func Open(ctx context.Context, o Options) (_ *Session, err error) {
	s := &Session{Options: o}
	s.crew.sharedBudget, s.Inbox = &sharedBudget{root: s}, cmp.Or(o.Inbox, NewInbox())
	if err := s.inherit(); err != nil {
		return nil, exit.Misuse{Err: err}
	}
	if err := s.configure(); err != nil {
		return nil, exit.Misuse{Err: err}
	}
	defer func() {
		if err != nil {
			s.abandon()
		}
	}()
	s.Screen.Activity("opening the session")
	if err := s.claim(); err != nil {
		return nil, err
	}
	s.holder = sandbox.StartHolder(s.lock)
	if s.Handover == nil {
		s.gate.Revoke()
	}
	s.Project.Progress = s.Screen.Info
	if err := Survey(s.Dirs, s.Operator, s.Project, s.settings); err != nil {
		return nil, err
	}
	if s.Model != nil {
		if err := s.loadPrompt(); err != nil {
			return nil, exit.Misuse{Err: err}
		}
	}
	// The answers shape the sandbox, whose hash begins the log, so they are logged just after.
	answers, err := s.readImport()
	if err != nil {
		return nil, err
	}
	gate := s.openingGate()
	gate.Log = func(events ...sessionlog.Body) error {
		answers = append(answers, events...)
		return nil
	}
	if err := s.askForTrust(ctx); err != nil {
		return nil, err
	}
	if err := s.resolve(ctx, gate, s.Project, s.settings, nil); err != nil {
		return nil, err
	}
	s.gate.Approver = s.Approver
	opened, err := s.chooseWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	// The first request waits for a small project's answer. A large one's would only slow the rest of the start.
	if s.Model != nil && !s.Project.Large() {
		s.unseen = inBackground(s.ws.Unseen)
	}
	if err := s.ws.Tidy(); err != nil {
		return nil, fmt.Errorf("the workspace cannot be prepared: %w", err)
	}
	if err := s.openSandbox(toolchain.Layers{}); err != nil {
		return nil, err
	}
	if err := s.recordProject(); err != nil {
		return nil, fmt.Errorf("the project cannot be recorded: %w", err)
	}
	if err := s.begin(ctx, append(answers, opened...)); err != nil {
		return nil, err
	}
	s.startCheckout(ctx)
	s.announce()
	return s, s.checkDevShell(ctx)
}

// startCheckout fills the workspace beside the first request.
func (s *Session) startCheckout(ctx context.Context) {
	s.checkout = inBackground(func() (struct{}, error) {
		defer s.sandbox.Prepare()
		return struct{}{}, s.ws.Checkout(ctx)
	})
	if s.Model != nil && s.unseen == nil {
		s.unseen = inBackground(s.ws.Unseen)
	}
	if s.Project.RequireGit() == nil {
		// A kept workspace may hold what a person, or an interrupted call, did.
		s.trees = s.newRecorder(ctx)
		if s.record.used {
			s.trees.start(sessionlog.WorkspaceTree{})
		}
	}
}

// openSandbox builds the sandbox, which also sees the changes in the layers that over names.
func (s *Session) openSandbox(over toolchain.Layers) error {
	over.Own = s.layers()
	s.shell = s.DevShell
	s.provided = func() []string { return s.record.provided }
	if err := s.plan(s.Dirs, s.Operator, s.settings, over, &s.gate); err != nil {
		return err
	}
	if s.DevShell != "" && s.host.Nix == nil {
		return exit.Misuse{Err: errors.New("--dev-shell needs Nix, and nix is not on PATH; install it, or leave the flag out")}
	}
	if err := s.build(); err != nil {
		return err
	}
	for _, port := range s.Publish {
		if err := s.proxy.Publish(s.sandbox, port); err != nil {
			return exit.Misuse{Err: err}
		}
	}
	s.newExecutor(s.toolset(), s.ready)
	return nil
}

func (s *Session) saveRule(action string) {
	if err := s.Dirs.SaveAllow(s.rules.repo, action); err != nil {
		s.Screen.Warn("the rule was not saved, so the yes holds for this session only: " + err.Error())
	} else {
		s.Screen.Info("saved in " + s.Dirs.SavedRulesFile(s.rules.repo))
	}
}

// claim makes this process the owner of the log, if there is one yet, and of the workspace.
func (s *Session) claim() (err error) {
	if s.Resume == nil {
		s.Ref = cmp.Or(s.New, NewRef(s.Dirs, s.Project))
	} else if err := s.reopen(); err != nil {
		return err
	}
	if parent := s.record.parent; parent != "" && s.Model != nil { // alone, it would be free of its parent's policy and budget
		return exit.Misusef("session %s is a subagent's; go on with its parent, %s, or fork it", s.ID, parent)
	}
	if s.Resume != nil && s.Model != nil {
		if err := RefuseTicket(s.Ref); err != nil {
			return err
		}
	}
	if (s.Model == nil || s.Command != nil) && s.record.open == nil {
		return exit.Misuse{Err: NoWorkspace(s.ID)}
	}
	if err := s.record.checkProjectKind(s.Project, s.Dirs, s.ID); err != nil {
		return err
	}
	if s.Model == nil && (s.Project.RequireGit() != nil) {
		return exit.Misusef("the project of session %s is not in git, so there are no commits to apply; run: chock workspace adopt %[1]s", s.ID)
	}
	return s.lockSite()
}

// NewRef names a new session of a project.
func NewRef(dirs config.Dirs, project *workspace.Project) sessionlog.Ref {
	return sessionlog.Store(dirs.Sessions()).New(config.ProjectKey(project.Root))
}

func (s *Session) lockSite() (err error) {
	site := newEnv(s.Dirs, s.Project, s.ID, s.settings)
	// The remains of a killed run take a moment to go.
	if site.lock, err = site.ws.Lock(5 * time.Second); errors.Is(err, workspace.ErrLive) {
		return exit.Misusef("%w; leave any `chock workspace shell` of session %s, and try again", err, s.ID)
	} else if err != nil {
		return fmt.Errorf("the workspace cannot be made: %w", err)
	}
	s.Env = site
	return nil
}

func (s *Session) reopen() (err error) {
	s.Ref = *s.Resume
	if s.Handover != nil && s.Handover.Log != nil {
		s.log, err = sessionlog.Adopt(s.Handover.Log, s.observe)
		s.Publish = s.record.published
	} else {
		s.log, err = sessionlog.Open(s.Path, s.observe)
	}
	if errors.Is(err, sessionlog.ErrRunning) {
		return exit.Misusef("session %s is running in another process; wait for it, or stop it there", s.ID)
	}
	if err == nil {
		err = s.checkSeals()
	}
	if err != nil {
		return fmt.Errorf("session %s cannot be resumed, because its log %s is broken: %w; start a new session", s.ID, s.Path, err)
	}
	return s.importErr
}

// begin logs the start of the run, all at once.
func (s *Session) begin(ctx context.Context, opened []sessionlog.Body) (err error) {
	conf := sessionlog.SessionConfig{ConfigHash: s.settings.Hash(), SandboxHash: s.spec.Hash(), AllowDirty: s.AllowDirty, Instructions: s.Instructions}
	if s.nix != nil {
		conf.DevShell = s.nix.Shell
	}
	for _, b := range s.Operator.Bundles {
		conf.OrgBundles = append(conf.OrgBundles, sessionlog.InstructionFile{Layer: "organisation", Path: b.Path, SHA256: b.SHA256})
	}
	for _, f := range s.context.Instructions {
		conf.InstructionFiles = append(conf.InstructionFiles, f.InstructionFile)
	}
	if s.rules != nil {
		conf.Repository = string(s.rules.repo)
	}
	for _, r := range slices.Concat(s.kept, s.Rules) {
		conf.PolicyRules = append(conf.PolicyRules, r.String())
	}
	box := sessionlog.SandboxOpen{Run: s.record.runs + 1, Reach: s.spec.Reach(),
		WriteExecuteRule: s.sandbox.WriteExecuteRule(), LimitsBy: string(s.sandbox.Means()), Published: s.Publish}
	for _, gap := range s.sandbox.Missing {
		box.MissingLayers = append(box.MissingLayers, string(gap.Layer))
	}
	events := append([]sessionlog.Body{conf, box}, opened...)
	if s.Model != nil {
		if s.toolchainPins() == "" { // else the versions can be asked for only in the checkout
			s.context.Place = s.describePlace(ctx)
		}
		if len(s.servers) == 0 && s.context.Place != nil { // else the tools or the prompt are not known yet
			events = append(events, s.newSetup()...)
		}
		events = append(events, s.state.Interrupted()...)
	}
	delivered, restored := s.leftovers()
	events = append(events, delivered...)
	if s.Inbox != nil { // clients can join as soon as the first event is logged
		s.Inbox.logging.Lock()
		defer s.Inbox.logging.Unlock()
	}
	if s.Task != "" {
		events = append(events, sessionlog.UserMessage{Text: s.secrets.Mask(s.Task)})
	}
	s.live = true
	if s.log != nil {
		err = s.log.Append(events...)
	} else {
		first := sessionlog.SessionStart{Format: sessionlog.Format, Session: s.ID, Project: text.Valid(s.Project.Root)}
		if s.parent != nil {
			first.Parent = s.parent.ID
			first.Kind = s.gate.Kind
		}
		if s.log, err = sessionlog.Create(s.Path, s.observe, append([]sessionlog.Body{first}, events...)...); err != nil {
			return fmt.Errorf("the session log cannot be created: %w", err)
		}
	}
	s.log.Mask = s.secrets.Mask
	s.gate.Log = s.log.Append
	s.startSinks()
	if err == nil && s.Inbox != nil {
		err = s.Inbox.attach(s.log, restored)
	}
	return cmp.Or(err, s.importErr)
}

// openingGate returns the gate that answers the questions at the start.
func (s *Session) openingGate() *approval.Gate {
	if s.Handover != nil { // nobody can reach the run before it has begun
		s.gate.Approver = nil
		for _, action := range s.Handover.Granted {
			s.gate.Grant(action)
		}
	}
	if s.Model == nil {
		return s.record.lastRunGate(s.gate.Bound())
	}
	return &s.gate
}

// recordProject notes which repository this is, and the fingerprints of the secrets that it was granted.
func (s *Session) recordProject() error {
	repo, err := s.Project.Repository(s.Dirs)
	if err != nil {
		return err
	}
	if known, err := s.Dirs.Identity(repo); err == nil && known == nil {
		s.newRepository = repo
	}
	return errors.Join(s.Project.Claim(s.Dirs), s.Project.LoadGranted(s.Dirs, s.secrets))
}

// abandon undoes a run in which nothing happened. A resumed session keeps what it had.
func (s *Session) abandon() {
	s.Screen.Activity("")
	s.Inbox.close()
	if s.tools != nil {
		s.closeTools()
	}
	if s.Env != nil {
		s.closeSandbox()
		if s.Resume == nil || !s.ws.Ready() {
			_ = s.ws.Remove() // the fault that led here is the one to report
		}
		s.cache.Unmake()
		s.release()
	}
	for _, one := range s.sinks {
		one.Stop()
	}
	if s.log != nil {
		_ = s.log.Close()
	}
	if s.Resume != nil || s.holdsOnlyCopy() {
		s.mentionQueued()
	} else {
		s.Inbox.forgetLog()
		_ = os.Remove(s.Path)
		_ = os.Remove(s.Attachment(importFile))
		_ = os.Remove(s.Attachment(packsFile))
		if os.Remove(filepath.Dir(s.Path)) == nil && s.newRepository != "" { // the project has no other session
			s.Dirs.ForgetIdentity(s.newRepository)
			_ = s.Project.Stores.Of(s.Project.CommonDir).Clear(context.Background())
		}
		// These go only if they are empty.
		for _, dir := range []string{s.Dirs.Sessions(), s.Dirs.Workspaces(), s.Dirs.State, s.Dirs.Cache} {
			_ = os.Remove(dir)
		}
	}
}
