package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"chock/internal/agent/prompt"
	"chock/internal/agent/skills"
	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// subagent returns a child's session, which has done nothing yet. From here on it shares with its parent only what is safe to.
func (s *Session) subagent(begun sessionlog.SubagentStart, task string) *Session {
	project := *s.Project // a workspace keeps its lock there
	label := strings.TrimPrefix(fmt.Sprint(s.crew.label, ".", len(s.record.subagents)+1), ".")
	root := s.crew.root
	c := &Session{
		Options: Options{
			Dirs: s.Dirs, Operator: s.Operator, Project: &project, Task: task, Model: s.Model, ExportDir: s.ExportDir, ExportSyslog: s.ExportSyslog,
			Instructions: s.Instructions, Rules: s.Rules, DevShell: s.DevShell, NoNotices: s.NoNotices, MaxTurns: s.MaxTurns, Screen: subagentScreen{root.Screen, label}, Inbox: NewInbox(),
		},
		Ref: s.Relative(begun.Session), settings: s.settings, role: prompt.Subagent((project.RequireGit() != nil)), context: s.context, memory: s.memory, engine: s.engine,
		parent: s, crew: crew{sharedBudget: s.crew.sharedBudget, depth: s.crew.depth + 1, label: label},
	}
	c.memory.Session = c.ID
	c.settings.Budget = nil
	if begun.Reserved != nil {
		c.settings.Budget = &config.Budget{MaxCost: *begun.Reserved}
	}
	c.gate.Policy, c.gate.Model, c.gate.Kind, c.gate.Parent = s.gate.Policy, s.Model.Setup().Model, begun.Kind, &s.gate
	c.gate.Reviewer = c.review
	c.gate.Save = root.saveRule
	if root.Approver != nil {
		c.gate.Approver = subagentApprover{root.Approver, &root.gate, fmt.Sprintf("subagent [%s] (%s) asks:", label, begun.Kind)}
	}
	return c
}

// runForParent takes a subagent's session through all its steps.
func (s *Session) runForParent(ctx context.Context, files workspace.State, bundle workspace.CommitBundle) subagentResult {
	var outcome Outcome
	var err error
	if s.Project.RequireGit() != nil {
		outcome, err = s.runReadOnly(ctx)
	} else if err = s.openFrom(ctx, files, bundle); err != nil {
		s.abandon()
	} else {
		outcome, err = s.Close(ctx, s.Run(ctx))
	}
	if err != nil {
		outcome = outcomeOf(err)
	}
	end := sessionlog.SubagentEnd{Session: s.ID, Outcome: outcome.Reason.Outcome(), Detail: outcome.Detail, Reply: text.Cut(s.record.lastReply, 16<<10), Spent: s.state.Totals}
	end.Spent.Merge(s.record.delegated())
	return subagentResult{end, []workspace.CommitBundle{s.crew.parcel}, outcome.Reason == sessionlog.AuditGap}
}

// openFrom gives a subagent a workspace of its own, with its parent's commit and files.
func (s *Session) openFrom(ctx context.Context, files workspace.State, bundle workspace.CommitBundle) error {
	parent := s.parent.Env
	if err := s.lockSite(); err != nil {
		return err
	}
	s.ws.Origin, s.ws.Inherited = workspace.Origin{Base: parent.ws.Base, Branch: parent.ws.Branch}, files.Tree
	first := sessionlog.WorkspaceTree{Restored: true}
	for _, step := range []func() error{
		func() error { return s.resolve(ctx, &s.gate, s.Project, s.settings, &parent.grants) },
		s.ws.Tidy,
		func() error { return s.openSandbox(parent.layering.Beneath()) }, // it sees what its ancestors have installed
		func() error { return s.ws.Checkout(ctx) },
		func() error { return s.ws.Git().Bundler.Receive(ctx, bundle) },
		func() error { return s.ws.Git().Trees.Restore(ctx, files) },
		func() error { return recordTree(ctx, s.ws, s.ws.Git().Trees, s.Ref, files, workspace.State{}, &first) },
		func() error {
			return s.begin(ctx, []sessionlog.Body{sessionlog.WorkspaceOpen{Path: text.Valid(s.ws.Files()), Base: s.ws.Base, Branch: s.ws.Branch}, first})
		},
	} {
		if err := step(); err != nil {
			return err
		}
	}
	s.checkout, s.trees = inBackground(func() (struct{}, error) { return struct{}{}, nil }), s.newRecorder(ctx)
	return nil
}

// returnWork collects the work for the parent. An error keeps the workspace.
func (s *Session) returnWork(ctx context.Context) (err error) {
	if s.crew.parcel, err = s.ws.Git().Bundler.Return(ctx, s.record.inherited); err != nil {
		return fmt.Errorf("its work did not all come back, and is kept in its workspace: %w", err)
	}
	// The workspace is about to go, and the parent may be killed before it has the parcel.
	work, err := storeWork(s.Ref, s.crew.parcel)
	if err == nil {
		s.offered, err = s.ws.Git().Commits.Head(ctx)
	}
	if err != nil {
		return err
	}
	return s.log.Append(sessionlog.SubagentReturn{WorkBack: work})
}

// runReadOnly runs a subagent of a project that is not in git. It can change nothing, so it looks through its parent's sandbox.
func (s *Session) runReadOnly(ctx context.Context) (Outcome, error) {
	view := *s.parent.Env
	view.servers, s.Env, s.checkout, s.context.Skills = nil, &view, s.parent.checkout, skills.Library{}
	s.newExecutor(append(tool.Readers(), tool.Capabilities{Images: s.capabilities().Images, Spawn: s.maySpawn()}.Tools()...), s.ready)
	s.tools.NetworkRefusals = func() []string { return nil }
	if err := s.begin(ctx, nil); err != nil {
		return Outcome{}, err
	}
	err := s.Run(ctx)
	return s.end(outcomeOf(cmp.Or(err, s.stopSubagents(ctx)))), nil
}

// subagentScreen is a subagent's screen. The person sees its events and warnings, and its words go to its parent.
type subagentScreen struct {
	root  Screen
	label string
}

func (b subagentScreen) Event(e sessionlog.Event)                  { b.root.Subagent(b.label, e) }
func (b subagentScreen) Subagent(label string, e sessionlog.Event) { b.root.Subagent(label, e) }
func (b subagentScreen) Warn(words string)                         { b.root.Warn("[" + b.label + "] " + words) }
func (b subagentScreen) Info(words string)                         { b.Verbose(words) }
func (b subagentScreen) Fail(words string)                         { b.Verbose(words) }
func (b subagentScreen) Verbose(words string)                      { b.root.Verbose("[" + b.label + "] " + words) }
func (subagentScreen) Text(string)                                 {}
func (subagentScreen) Activity(string)                             {}
func (subagentScreen) Show([]string)                               {}

// subagentApprover is the person as a subagent reaches them: one question at a time, while the root has nothing to say.
type subagentApprover struct {
	approval.Approver
	root    *approval.Gate
	heading string
}

func (r subagentApprover) Ask(ctx context.Context, q protocol.Question) (answer protocol.Answer, err error) {
	q.Detail = append([]string{r.heading}, q.Detail...)
	err = r.root.WhileIdle(ctx, func() (err error) {
		answer, err = r.Approver.Ask(ctx, q)
		return err
	})
	return answer, err
}
