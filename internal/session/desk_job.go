package session

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"chock/internal/agent/claudecode"
	"chock/internal/agent/skills"
	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sandbox/toolchain"
	"chock/internal/sessionlog"
)

// Job is one session at a desk.
type Job struct {
	// Commit, if set, makes the agent a reader of that commit. Else it works in its own checkout.
	Commit string
	// Role starts the system prompt.
	Role, Task string
	Report     *tool.Report
	Agent
	// MaxCost is in USD. The project's own budget holds too.
	MaxCost  float64
	MaxTurns int
	Screen   Screen
	// Opened hears of the session before anything is spent.
	Opened func(sessionlog.Ref) error
}

// Result is how a job's session went.
type Result struct {
	// Head is the hash of the log's last line.
	Head   string
	Model  string
	Totals sessionlog.Totals
	// Refused lists the actions that the agent tried and was not granted.
	Refused []string
}

// Run runs a job to its report. The error says why the agent stopped short of that.
func (d *Workbench) Run(ctx context.Context, job Job) (Result, error) {
	s := &Session{settings: d.Settings, role: job.Role, context: d.context, Options: Options{
		Dirs: d.Dirs, Operator: d.Operator, Project: d.Project, Task: job.Task, Model: job.Model, MaxTurns: job.MaxTurns, Screen: job.Screen,
	}}
	s.crew.sharedBudget = &sharedBudget{root: s}
	s.Ref, s.gate.Policy = NewRef(d.Dirs, d.Project), d.policy
	s.gate.Reviewer, s.gate.Model = s.review, job.Name()
	if own := s.settings.Budget; own == nil || job.MaxCost < own.MaxCost {
		s.settings.Budget = &config.Budget{MaxCost: job.MaxCost}
	}
	var guest *claudecode.Session
	if job.Claude != nil {
		guest = job.Claude.NewSession()
	}
	if err := d.seat(ctx, s, job, guest); err != nil {
		return Result{}, err
	}
	s.announce()
	err := job.Opened(s.Ref)
	model := job.Name()
	if err == nil && guest != nil {
		err = s.runClaudeCode(ctx, guest, job)
		model = guest.Model()
	} else if err == nil {
		err = s.runToReport(ctx, job.Report)
	}
	s.closeTools()
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	s.proxy.Close()
	if job.Commit == "" { // this spares Capture a sandbox; after a fault, it starts over
		if c, err := d.work.Git().Reuser.Capture(ctx); err == nil {
			d.captured = &c
		}
	}
	s.Env.Close()
	err = cmp.Or(err, s.log.Append(sessionlog.WorkspaceClose{})) // the desk's, so no resume may count on it
	if outcome := s.end(outcomeOf(err)); outcome.Reason == sessionlog.AuditGap {
		err = ErrAuditGap
	} else if err == nil && outcome.Code != 0 {
		err = errors.New(outcome.Detail)
	}
	return Result{Head: s.log.Chain().Head.Hash(), Model: model, Totals: s.state.Totals, Refused: s.record.refused}, err
}

func (s *Session) runToReport(ctx context.Context, report *tool.Report) error {
	if err := s.setUp(ctx); err != nil {
		return err
	}
	a := s.agent()
	a.Done, a.Unfinished = report.Given, reportReminder(report)
	return a.Run(ctx)
}

// seat builds the job's sandbox, and begins its log.
func (d *Workbench) seat(ctx context.Context, s *Session, job Job, guest *claudecode.Session) (err error) {
	s.findEngine()
	var layers toolchain.Layers
	if job.Commit != "" {
		s.context.Skills = skills.Library{}
		s.Env, layers, err = d.cleanSite(job.Commit, filepath.Join(d.Dir, "trial"))
	} else if s.Env, layers, err = d.agentSite(); err == nil && d.work.Ready() {
		err = d.work.Git().Reuser.Rebase(d.work.Base)
	}
	gate := &s.gate
	if guest != nil {
		gate = nil
		s.relay = guest
		s.servers = nil
		s.jit.Lifted = s.jit.Lifted || !s.jit.Written // the CLI has a JIT
	}
	if err == nil {
		err = d.open(ctx, s.Env, layers, gate)
	}
	if err == nil {
		tools := append(tool.Workers(), s.capabilities().Tools()...)
		if job.Commit != "" {
			tools = tool.Readers()
			s.servers = nil
		}
		s.newExecutor(tools.With(job.Report), func(context.Context) error { return nil })
		opened := sessionlog.WorkspaceOpen{Path: text.Valid(s.ws.Files()), Base: s.ws.Base, Branch: s.ws.Branch}
		err = s.begin(ctx, append(slices.Clip(d.answers), opened))
	}
	if err != nil {
		s.Env.Close()
	}
	return err
}
