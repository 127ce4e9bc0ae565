package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"chock/internal/agent/prompt"
	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/runenv"
	"chock/internal/sandbox"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

func reopenLog(s *Session) (err error) {
	if s.Handover != nil && s.Handover.Log != nil {
		s.log, err = sessionlog.Adopt(s.Handover.Log, s.observe)
		s.Publish = s.record.Published
	} else {
		s.log, err = sessionlog.Open(s.Path, s.observe)
	}
	if errors.Is(err, sessionlog.ErrRunning) {
		return exit.Misusef("session %s is running in another process; wait for it, or stop it there", s.ID)
	}
	if err == nil {
		err = checkSeals(s)
	}
	if err != nil {
		return fmt.Errorf("session %s cannot be resumed, because its log %s is broken: %w; start a new session",
			s.ID, s.Path, err)
	}
	return s.importer.err
}

// openingGate returns the gate that answers the questions at the start.
func openingGate(s *Session) *approval.Gate {
	if s.Handover != nil { // nobody can reach the run before it has begun
		s.gate.Approver = nil
		for _, action := range s.Handover.Granted {
			s.gate.Grant(action)
		}
	}
	if s.offersOnly() {
		return s.record.LastRunGate(s.gate.Bound())
	}
	return &s.gate
}

// recordProject notes which repository this is, and the fingerprints of the secrets that it was granted.
func recordProject(s *Session) error {
	repo, err := s.Project.Repository(s.Dirs)
	if err != nil {
		return err
	}
	if known, err := s.Dirs.Identity(repo); err == nil && known == nil {
		s.newRepository = repo
	}
	return errors.Join(s.Project.Claim(s.Dirs), s.Project.LoadGranted(s.Dirs, s.grants.Secrets))
}

// opener holds what is needed only while the user's own session is being opened.
type opener struct {
	s     *Session
	rules *runenv.Rules
	// kept holds the last run's flags that may tighten this run's policy.
	kept []policy.Rule
	// holder is the sandbox's first process, until the sandbox is built.
	holder *sandbox.Holder
	// events wait for the log, which can begin only once the sandbox's hash is known.
	events []sessionlog.Body
}

// open prepares a run: its policy, workspace, sandbox and log. If it fails, nothing has run and nothing new is left.
func open(ctx context.Context, o Options) (*Session, error) {
	kept, err := inherit(&o)
	if err != nil {
		return nil, exit.Misuse{Err: err}
	}
	rules, p, err := loadPolicy(o, kept)
	if err == nil {
		o.Model, err = admitModel(ctx, o, p.policy, o.Model)
	}
	if err != nil {
		return nil, exit.Misuse{Err: err}
	}
	if err := o.Delivery.Check(ctx, o.Project, o.Home == nil); err != nil {
		return nil, exit.Misuse{Err: err}
	}
	if err := admit(ctx, o); err != nil {
		return nil, err
	}
	ref := cmp.Or(o.New, history.NewRef(o.Dirs, o.Project))
	if o.Resume != nil {
		ref = *o.Resume
	}
	op := &opener{s: newSession(o, ref, p), rules: rules, kept: kept}
	op.s.gate.Save = op.saveRule
	op.s.Screen.Activity("opening the session")
	for _, step := range []func(context.Context) error{
		op.claim,
		op.readProject,
		op.askQuestions,
		op.admitGuest,
		op.chooseCheck,
		op.prepareWorkspace,
		op.buildSandbox,
		op.start,
	} {
		if err := step(ctx); err != nil {
			if op.holder != nil {
				op.holder.Close()
			}
			op.s.abandon()
			return nil, err
		}
	}
	return op.s, nil
}

// claim makes this process the owner of the log, if there is one yet, and of the workspace.
func (op *opener) claim(context.Context) error {
	s := op.s
	if s.Resume != nil {
		if err := reopenLog(s); err != nil {
			return err
		}
	}
	ws := runenv.NewWorkspace(s.Dirs, s.Project, s.ID, s.settings)
	ws.Relayed = s.Home != nil
	if err := op.checkResumable(ws); err != nil {
		return exit.Misuse{Err: err}
	}
	if err := s.lock(ws); err != nil {
		return err
	}
	op.holder = sandbox.StartHolder(ws.LockFile())
	if s.Handover == nil {
		s.gate.Revoke()
	}
	return nil
}

func (op *opener) checkResumable(ws *workspace.Workspace) error {
	s := op.s
	if err := checkHasTask(s); err != nil {
		return err
	}
	if s.Resume != nil && !s.offersOnly() {
		if parent := s.record.Parent; parent != "" { // alone, it would be free of its parent's policy and budget
			return fmt.Errorf("session %s is a subagent's; go on with its parent, %s, or fork it", s.ID, parent)
		}
		if err := RefuseTicket(s.Ref); err != nil {
			return err
		}
	}
	if s.record.Workspace == nil {
		if s.offersOnly() || s.Command != nil {
			return history.NoWorkspace(s.ID)
		}
		return nil
	}
	if err := ws.CheckReusable(*s.record.Workspace); err != nil {
		return err
	}
	if s.offersOnly() && ws.Git() == nil {
		return fmt.Errorf("the project of session %s is not in git, so there are no commits to apply; "+
			"run: chock workspace adopt %[1]s", s.ID)
	}
	return nil
}

// readProject reads the project's files, the prompt and any transcript to import.
func (op *opener) readProject(context.Context) (err error) {
	s := op.s
	s.Project.Progress = s.Screen.Info
	if err := runenv.Survey(s.Dirs, s.Operator, s.Project, s.settings); err != nil {
		return err
	}
	if s.Model != nil {
		if s.Task, err = s.loadPrompt(s.Options); err != nil {
			return exit.Misuse{Err: err}
		}
		s.memory.Session = s.ID
	}
	op.events, err = s.importer.read()
	return err
}

// askQuestions asks about the project's rules, and then about what the project wants in its sandbox.
func (op *opener) askQuestions(ctx context.Context) (err error) {
	s := op.s
	gate := openingGate(s)
	gate.Log = func(events ...sessionlog.Body) error {
		op.events = append(op.events, events...)
		return nil
	}
	if err := op.askForTrust(ctx); err != nil {
		return err
	}
	if err := op.askAboutOwn(ctx); err != nil {
		return err
	}
	s.grants, err = runenv.Resolve(ctx, gate, s.Project, s.Program.needs(s.settings), nil)
	if err == nil {
		err = op.chooseSystem(ctx, gate)
	}
	if err == nil {
		err = s.grants.ResolveServices(ctx, op.images(gate), s.Project, s.settings)
	}
	s.gate.Approver = s.Approver
	return err
}

func (op *opener) askForTrust(ctx context.Context) error {
	s := op.s
	if s.offersOnly() || s.Handover != nil {
		return nil
	}
	trusted, err := op.rules.Ask(ctx, &s.gate)
	if err != nil || !trusted {
		return err
	}
	return op.reloadRules()
}

func (op *opener) chooseCheck(context.Context) error {
	events, err := op.s.checker.configure(op.rules)
	op.events = append(op.events, events...)
	return exit.Misused(err)
}

func (op *opener) prepareWorkspace(ctx context.Context) error {
	s := op.s
	opened, err := s.placer().choose(ctx)
	if err != nil {
		return err
	}
	op.events = append(op.events, opened...)
	// In a small project the first request waits for the search for unseen files, so it starts now. In a large one it
	// would only slow the rest of the start.
	if !s.offersOnly() && !s.Project.Large() {
		s.notices.unseen = inBackground(s.ws.Unseen)
	}
	if err := s.ws.Prepare(); err != nil {
		return fmt.Errorf("the workspace cannot be prepared: %w", err)
	}
	if s.Resume != nil && !s.ws.Ready() {
		if dropped := s.installs().Restore(s.ws); len(dropped) > 0 {
			s.notices.add(prompt.Notice("installs", "The person has installed packages in these folders since, "+
				"so you have theirs in place of what you installed: "+text.ListSome(dropped)))
		}
	}
	return nil
}

func (op *opener) buildSandbox(context.Context) (err error) {
	s := op.s
	c := runenv.Config{
		Dirs:      s.Dirs,
		Operator:  s.Operator,
		Settings:  s.settings,
		Workspace: s.ws,
		DevShell:  s.DevShell,
		Holder:    op.holder,
	}
	for _, dir := range slices.Concat(op.keptFolders(), s.Added) {
		if err := s.checkAdded(dir); err != nil {
			return exit.Misusef("--add-dir: %w", err)
		}
		c.Added = append(c.Added, dir)
	}
	s.Program.describe(&c)
	s.program.addMeter(&c)
	op.holder = nil
	if s.env, err = runenv.Open(s.completeConfig(c)); err != nil {
		return err
	}
	if s.DevShell != "" && s.env.Nix == nil {
		return exit.Misusef("--dev-shell needs Nix, and nix is not on PATH; install it, or leave the flag out")
	}
	return exit.Misused(s.connectSandbox(s.Publish))
}

// start begins the log, and fills the workspace in the background.
func (op *opener) start(ctx context.Context) error {
	s := op.s
	if err := recordProject(s); err != nil {
		return fmt.Errorf("the project cannot be recorded: %w", err)
	}
	conf := s.configEvent()
	conf.Repository = string(op.rules.Repository)
	conf.PolicyRules = ruleStrings(slices.Concat(op.kept, s.Rules))
	s.fromPerson = true
	if err := s.begin(ctx, conf, op.events...); err != nil {
		return err
	}
	s.checkout = inBackground(func() (struct{}, error) {
		defer s.env.Sandbox.Prepare()
		isNew := !s.ws.Ready()
		if err := s.ws.Checkout(ctx); err != nil || !isNew {
			return struct{}{}, err
		}
		if s.Resume != nil {
			s.installs().Finish(s.ws)
		}
		return struct{}{}, history.RecordRefs(s.Ref, s.ws)
	})
	if !s.offersOnly() && s.notices.unseen == nil {
		s.notices.unseen = inBackground(s.ws.Unseen)
	}
	s.trees = newRecorder(ctx, s)
	// A kept workspace may hold what the user, or an interrupted call, did.
	if s.trees != nil && s.record.WorkspaceUsed {
		s.trees.start(sessionlog.WorkspaceTree{})
	}
	s.announce().all(op.rules.Warning())
	s.announce().program()
	return checkDevShell(ctx, s)
}

func (op *opener) saveRule(action string) { saveRule(op.s.Options, op.rules.Repository, action) }
