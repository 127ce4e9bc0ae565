package workbench

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"chock/internal/agent/prompt"
	"chock/internal/base/exit"
	"chock/internal/base/fault"
	"chock/internal/base/git"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/runenv"
	"chock/internal/session"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
	"chock/internal/workspace/buildcache"
)

// WorkbenchOptions are all that a desk is given.
type WorkbenchOptions struct {
	Dirs     config.Dirs
	Operator config.Operator
	Project  *workspace.Project
	Settings config.Project
	// Worktree has the files for the prompt. Those that it lacks are the project's.
	Worktree string
	// Dir holds the desk's files. Name sets its refs apart from those of other desks.
	Dir, Name string
	Origin    workspace.Origin
	// CAFile holds more certificates for the proxy to trust, or is "".
	CAFile string
	// Approver, if set, may be asked whether to trust the project's rules, and nothing else.
	Approver approval.Approver
}

// Workbench is where a program works through many sessions, with nobody to ask. It has two
// checkouts: the agent's, which lasts from one session to the next, and a pristine one
// for tests and readers, which nothing of the agent's reaches but a commit.
type Workbench struct {
	WorkbenchOptions
	policy  policy.Policy
	context prompt.Context
	grants  runenv.Grants
	// untrusted is the warning about the project's rules, or "".
	untrusted string
	// answers settled the grants, and begin each session's log.
	answers []sessionlog.Body

	work, clean *workspace.Workspace
	// filling is the agent's checkout being made ahead, and captured its files as the last session left them.
	filling  errgroup.Group
	captured *workspace.Capture
	// installed is what the set-up made, and built what the tests of a trusted commit left to build on.
	installed, built []workspace.Bound
}

// OpenWorkbench takes the desk in o.Dir as it finds it. Nothing is checked out until it is needed.
func OpenWorkbench(ctx context.Context, o WorkbenchOptions) (_ *Workbench, err error) {
	d := &Workbench{WorkbenchOptions: o}
	if err := d.loadRules(ctx); err != nil {
		return nil, exit.Misuse{Err: err}
	}
	if err := runenv.Survey(o.Dirs, o.Operator, o.Project, o.Settings); err != nil {
		return nil, err
	}
	if d.context, err = session.LoadContext(o.Dirs, o.Project, o.Settings, session.Locator(o.Project, o.Worktree), nil); err != nil {
		return nil, exit.Misuse{Err: err}
	}
	gate := d.gate()
	gate.Log = func(events ...sessionlog.Body) error {
		d.answers = append(d.answers, events...)
		return nil
	}
	if d.grants, err = runenv.Resolve(ctx, gate, o.Project, o.Settings, nil); err != nil {
		return nil, err
	}
	if err := o.Project.LoadGranted(o.Dirs, d.grants.Secrets); err != nil {
		return nil, err
	}
	d.grants.NixBuild = false // the rubric would lack what an agent was given
	d.work = d.checkout("agent")
	d.clean = d.checkout("clean")
	d.work.Outputs = buildcache.Of(o.Dirs.BuildCache(o.Project.Root)).Outputs()
	// The remains of a killed run take a moment to go.
	if _, err = d.clean.Lock(10 * time.Second); err == nil {
		_, err = d.work.Lock(10 * time.Second)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// loadRules asks about the project's rules if a person is there, as they are at the start of most runs.
func (d *Workbench) loadRules(ctx context.Context) error {
	rules, err := runenv.LoadRules(d.Dirs, d.Operator, d.Project, d.Settings)
	if err != nil {
		return err
	}
	gate := d.gate()
	gate.Approver = d.Approver
	trusted, err := rules.Ask(ctx, gate)
	if err != nil {
		return err
	}
	if trusted {
		return d.loadRules(ctx)
	}
	d.policy = rules.Policy
	d.Settings = rules.Settings
	d.untrusted = rules.Warning()
	return d.Project.Claim(d.Dirs)
}

func (d *Workbench) checkout(role string) *workspace.Workspace {
	return &workspace.Workspace{Dir: filepath.Join(d.Dir, d.Name+"-"+role), Project: d.Project, Origin: d.Origin, Settings: d.Settings.Source}
}

// AgentFiles is where the agent's files are, for a desk that may not open.
func AgentFiles(dir, name string) string {
	return (&Workbench{WorkbenchOptions: WorkbenchOptions{Dir: dir, Name: name}}).checkout("agent").Files()
}

// gate answers by the rules alone, and logs nothing.
func (d *Workbench) gate() *approval.Gate {
	return &approval.Gate{Policy: d.policy, Log: func(...sessionlog.Body) error { return nil }}
}

// Refusals says what the project's settings ask for and do not get.
func (pm Permissions) Refusals() []string {
	if pm.d.untrusted == "" {
		return pm.d.grants.Refusals
	}
	return append([]string{pm.d.untrusted}, pm.d.grants.Refusals...)
}

// Allows reports whether a command of the agent's would be granted an action.
func (pm Permissions) Allows(action, tool string) bool {
	return pm.d.gate().Decide(approval.Question{Action: action, Tool: tool}).Decision.Unattended()
}

// SkillActions are those that reading the skills takes.
func (pm Permissions) SkillActions() (actions []string) {
	for _, skill := range pm.d.context.Skills.Items {
		actions = append(actions, policy.Skill+skill.Layer)
	}
	return slices.Compact(actions)
}

// Withheld lists the written rules about calls and programs that do not end in a yes.
func (pm Permissions) Withheld() (actions []string) {
	for _, v := range pm.d.policy.Rules() {
		if (v.Action.Overlaps("call.*") || v.Action.Overlaps("exec.*")) && v.Decision != policy.Allow && !pm.Allows(string(v.Action), string(v.Tool)) {
			actions = append(actions, string(v.Action))
		}
	}
	return actions
}

// PrepareCheckout has the agent's checkout made while other things go on.
func (d *Workbench) PrepareCheckout() {
	d.filling.Go(d.work.Git().Reuser.Fill)
}

// filled waits for the checkout that PrepareCheckout began, if it did.
func (d *Workbench) filled() error { return d.filling.Wait() }

// Used reports whether an agent has had its checkout.
func (d *Workbench) Used() bool { return d.work.Ready() }

// Capture stores the agent's files in the project, as a tree.
func (d *Workbench) Capture(ctx context.Context) (workspace.Capture, error) {
	if d.captured != nil {
		return *d.captured, nil
	}
	c, err := d.capture(ctx)
	if _, fromGit := errors.AsType[*git.Error](err); fromGit && !fault.NoSpace(err) {
		if err = d.work.Git().Reuser.Repair(); err == nil {
			return d.capture(ctx)
		}
	}
	return c, err
}

func (d *Workbench) capture(ctx context.Context) (workspace.Capture, error) {
	env, err := d.openAgentSandbox(ctx)
	if err != nil {
		return workspace.Capture{}, err
	}
	defer env.Close()
	return d.work.Git().Reuser.Capture(ctx)
}

// Keep has write make a commit in the project, and keeps that from a gc for as long as the desk lasts.
func (d *Workbench) Keep(write func() (string, error)) (string, error) {
	return d.work.Git().Commits.Keep(write)
}

// CopyOut copies to dir the files that a session wrote and that a captured tree lacks, and returns them.
func (d *Workbench) CopyOut(ref sessionlog.Ref, tree, dir string) ([]string, error) {
	logged, err := history.Read(ref)
	if err != nil && len(logged.Written) == 0 {
		return nil, nil // a log that is lost names no file, and `chock sessions` reports it
	}
	return d.work.Git().Reuser.CopyOut(logged.Written, tree, dir)
}

// Land moves the checked-out branch, and the agent's, to a kept commit of the captured tree.
// It returns the ref that keeps any local changes which it replaced.
func (d *Workbench) Land(ctx context.Context, commit string, c workspace.Capture, owner string) (backup string, _ error) {
	backup, err := d.work.Git().Commits.Land(ctx, commit, owner)
	if err == nil {
		d.captured = &workspace.Capture{Tree: c.Tree}
	}
	return backup, err
}

// Close lets go of the desk, and keeps its files.
func (d *Workbench) Close() {
	d.work.Unlock()
	d.clean.Unlock()
	d.Project.Hold = nil
}

// Remove deletes the desk.
func (d *Workbench) Remove() error {
	defer d.Close()
	_ = d.filled() // whatever it made goes too
	return errors.Join(d.work.Remove(), d.clean.Remove(), workspace.RemoveAll(d.Dir))
}
