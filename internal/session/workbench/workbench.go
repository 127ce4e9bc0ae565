package workbench

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"chock/internal/agent/prompt"
	"chock/internal/base/exit"
	"chock/internal/base/fault"
	"chock/internal/base/git"
	"chock/internal/base/secret"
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

// WorkbenchOptions are all that a workbench is given.
type WorkbenchOptions struct {
	Dirs     config.Dirs
	Operator config.Operator
	Project  *workspace.Project
	Settings config.Project
	// Worktree has the files for the prompt. Those that it lacks are the project's.
	Worktree string
	// Dir holds the workbench's files. Name sets its refs apart from those of other workbenches.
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
	// answers holds the events that decided the grants. Each session's log begins with them.
	answers []sessionlog.Body

	agent, clean *workspace.Workspace
	// filling is the agent's checkout being made ahead, and captured its files as the last session left them.
	filling  errgroup.Group
	captured *workspace.Capture
	// advancing is the pristine checkout being made ready ahead, and advanced is closed when its last move is done.
	advancing errgroup.Group
	advanced  chan struct{}
	// installed is what the set-up made, and built what the tests of a trusted commit left to build on.
	installed, built []workspace.Bound
}

// OpenWorkbench takes the workbench in o.Dir as it finds it. Nothing is checked out until it is needed.
func OpenWorkbench(ctx context.Context, o WorkbenchOptions) (_ *Workbench, err error) {
	wb := &Workbench{WorkbenchOptions: o}
	if err := wb.loadRules(ctx); err != nil {
		return nil, exit.Misuse{Err: err}
	}
	if err := runenv.Survey(o.Dirs, o.Operator, o.Project, o.Settings); err != nil {
		return nil, err
	}
	if wb.context, err = session.LoadContext(o.Dirs, o.Operator, o.Project, o.Settings,
		session.Locator(o.Project, o.Worktree), nil); err != nil {
		return nil, exit.Misuse{Err: err}
	}
	gate := wb.gate()
	gate.Log = func(events ...sessionlog.Body) error {
		wb.answers = append(wb.answers, events...)
		return nil
	}
	if wb.grants, err = runenv.Resolve(ctx, gate, o.Project, o.Settings, nil); err != nil {
		return nil, err
	}
	images := runenv.Images{
		Dirs: o.Dirs, Root: o.Project.Root, Gate: gate, CAFile: o.CAFile, Progress: o.Project.Progress,
	}
	if err := wb.grants.ChooseSystem(ctx, images, o.Settings); err != nil {
		return nil, err
	}
	if err := wb.grants.ResolveServices(ctx, images, o.Project, o.Settings); err != nil {
		return nil, err
	}
	if err := o.Project.LoadGranted(o.Dirs, wb.grants.Secrets); err != nil {
		return nil, err
	}
	wb.grants.NixBuild = false // the rubric would lack what an agent was given
	wb.agent = wb.checkout("agent")
	wb.clean = wb.checkout("clean")
	wb.clean.Clean = true
	wb.agent.Outputs = buildcache.Of(o.Dirs.BuildCache(o.Project.Root)).Outputs()
	// The remains of a killed run take a moment to go.
	if _, err = wb.clean.Lock(10 * time.Second); err == nil {
		_, err = wb.agent.Lock(10 * time.Second)
	}
	if err != nil {
		wb.Close()
		return nil, err
	}
	return wb, nil
}

// loadRules asks about the project's rules if a person is there, as they are at the start of most runs.
func (wb *Workbench) loadRules(ctx context.Context) error {
	wb.Operator.Claude = withoutLocalAsks(wb.Operator.Claude)
	wb.Settings.Claude = withoutLocalAsks(wb.Settings.Claude)
	rules, err := runenv.LoadRules(wb.Dirs, wb.Operator, wb.Project, wb.Settings)
	if err != nil {
		return err
	}
	gate := wb.gate()
	gate.Approver = wb.Approver
	trusted, err := rules.Ask(ctx, gate)
	if err != nil {
		return err
	}
	if trusted {
		return wb.loadRules(ctx)
	}
	wb.policy = rules.Policy
	wb.Settings = rules.Settings
	wb.untrusted = rules.Warning()
	return wb.Project.Claim(wb.Dirs)
}

// withoutLocalAsks drops Claude Code's asks about what stays in the sandbox. They suit a person at a terminal, and
// would detain every ticket.
func withoutLocalAsks(files []config.ClaudeSettings) (kept []config.ClaudeSettings) {
	for _, file := range files {
		file.Ask = slices.DeleteFunc(slices.Clone(file.Ask), func(rule string) bool {
			rule = strings.TrimSpace(rule)
			return !strings.HasPrefix(rule, "Web") && !strings.HasPrefix(rule, "mcp__")
		})
		kept = append(kept, file)
	}
	return kept
}

func (wb *Workbench) checkout(role string) *workspace.Workspace {
	return &workspace.Workspace{
		Dir:      filepath.Join(wb.Dir, wb.Name+"-"+role),
		Project:  wb.Project,
		Origin:   wb.Origin,
		Settings: wb.Settings.Source,
		Denied:   wb.grants.Denied,
		Reused:   true,
	}
}

// AgentFiles is where the agent's files are, for a workbench that may not open.
func AgentFiles(dir, name string) string {
	return (&Workbench{WorkbenchOptions: WorkbenchOptions{Dir: dir, Name: name}}).checkout("agent").Files()
}

// gate answers by the rules alone, and logs nothing.
func (wb *Workbench) gate() *approval.Gate {
	return &approval.Gate{Policy: wb.policy, Log: func(...sessionlog.Body) error { return nil }}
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
	return pm.d.installing().Decide(approval.Question{Action: action, Tool: tool}).Decision.Unattended()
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
		if (v.Action.Overlaps("call.*") || v.Action.Overlaps("exec.*")) && v.Decision != policy.Allow &&
			!pm.Allows(string(v.Action), string(v.Tool)) {
			actions = append(actions, string(v.Action))
		}
	}
	return actions
}

// PrepareCheckout has the agent's checkout made while other things go on.
func (wb *Workbench) PrepareCheckout() {
	wb.filling.Go(wb.agent.Git().Reuser.Fill)
}

// filled waits for the checkout that PrepareCheckout began, if it did.
func (wb *Workbench) filled() error { return wb.filling.Wait() }

// Secrets are those that every sandbox here is granted.
func (wb *Workbench) Secrets() *secret.Set { return wb.grants.Secrets }

// Used reports whether an agent has had its checkout.
func (wb *Workbench) Used() bool { return wb.agent.Ready() }

// Capture stores the agent's files in the project, as a tree.
func (wb *Workbench) Capture(ctx context.Context) (workspace.Capture, error) {
	if wb.captured != nil {
		return *wb.captured, nil
	}
	c, err := wb.capture(ctx)
	if _, fromGit := errors.AsType[*git.Error](err); fromGit && !fault.NoSpace(err) {
		salvaged := c
		if err = wb.agent.Git().Reuser.Repair(); err == nil {
			c, err = wb.capture(ctx)
			c.Kept = slices.Concat(salvaged.Kept, c.Kept)
			c.Unfit = slices.Concat(salvaged.Unfit, c.Unfit)
		}
	}
	return c, err
}

// captureAhead uses a session's sandbox while it is open, which saves building another. Tree is "" unless the session
// knows it. If this fails, Capture tries again.
func (wb *Workbench) captureAhead(ctx context.Context, tree string) {
	var captured workspace.Capture
	var err error
	if tree != "" {
		captured, err = wb.agent.Git().Reuser.CaptureTree(ctx, tree)
	}
	if tree == "" || err != nil {
		captured, err = wb.agent.Git().Reuser.Capture(ctx)
	}
	if err == nil {
		wb.captured = &captured
		wb.prepareFiles(captured)
	}
}

func (wb *Workbench) capture(ctx context.Context) (workspace.Capture, error) {
	env, err := wb.openAgentSandbox(ctx)
	if err != nil {
		return workspace.Capture{}, err
	}
	defer env.Close()
	return wb.agent.Git().Reuser.Capture(ctx)
}

// Keep has write make a commit in the project, and keeps that from a gc for as long as the workbench lasts.
func (wb *Workbench) Keep(write func() (string, error)) (string, error) {
	return wb.agent.Git().Commits.Keep(write)
}

// KeepCaptured is Keep for a commit that adds nothing to a capture's tree.
func (wb *Workbench) KeepCaptured(write func() (string, error)) (string, error) {
	return wb.agent.Git().Reuser.KeepCommit(write)
}

// KeepTrial is Keep for a commit that is only read, and lasts until the next such commit.
func (wb *Workbench) KeepTrial(write func() (string, error)) (string, error) {
	if err := wb.advancing.Wait(); err != nil {
		return "", err
	}
	return wb.clean.Git().Commits.Keep(write)
}

// CopyOut copies to dir the files that a session wrote and that a captured tree lacks, and returns them.
func (wb *Workbench) CopyOut(ref sessionlog.Ref, tree, dir string) ([]string, error) {
	logged, err := history.Read(ref)
	if err != nil && len(logged.Written) == 0 {
		return nil, nil // a log that is lost names no file, and `chock sessions` reports it
	}
	return wb.agent.Git().Reuser.CopyOut(logged.Written, tree, dir)
}

// Land moves the checked-out branch, and the agent's, to a kept commit of the captured tree.
// It returns the ref that keeps any local changes which it replaced.
func (wb *Workbench) Land(
	ctx context.Context, commit string, c workspace.Capture, owner string,
) (backup string, _ error) {
	backup, err := wb.agent.Git().Commits.Land(ctx, commit, owner)
	if err == nil {
		wb.captured = &workspace.Capture{Tree: c.Tree}
	}
	return backup, err
}

// Close lets go of the workbench, and keeps its files.
func (wb *Workbench) Close() {
	_ = wb.advancing.Wait() // the next run makes a new checkout
	wb.agent.Unlock()
	wb.clean.Unlock()
	wb.Project.Hold = nil
}

// Remove deletes the workbench.
func (wb *Workbench) Remove() error {
	defer wb.Close()
	_ = errors.Join(wb.filled(), wb.advancing.Wait()) // whatever they made goes too
	return errors.Join(wb.agent.Remove(), wb.clean.Remove(), workspace.RemoveAll(wb.Dir))
}
