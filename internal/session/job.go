package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/agent/claudecode"
	"chock/internal/agent/prompt"
	"chock/internal/agent/skills"
	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/runenv"
	"chock/internal/session/history"
	"chock/internal/session/required"
	"chock/internal/sessionlog"
)

// Job is an unattended session in a workspace that its caller owns. It ends when the agent calls the report's tool.
// It takes no messages, and its work is the caller's to collect.
type Job struct {
	// Sandbox describes the sandbox. The session adds its own gate.
	Sandbox runenv.Config
	Policy  policy.Policy
	// Answers are the events that decided the sandbox's grants. They begin the log.
	Answers []sessionlog.Body

	// Role and Context make the system prompt.
	Role    string
	Context prompt.Context
	Report  *tool.Report
	// ReadOnly gives the agent only the tools that change nothing.
	ReadOnly bool
	// Subagents lets the agent start others.
	Subagents bool
	// MaxCost is in USD. The project's own budget holds too.
	MaxCost float64
	// Claude, if set, does the work in place of Chock's own loop and Options.Model.
	Claude *claudecode.CLI

	// Opened is called once the session has a log, before anything is spent.
	Opened func(sessionlog.Ref) error
	// Stopped is called once the agent has stopped, while the sandbox is still open.
	// It gets the tree of the workspace's files, or "" if the session does not know that.
	Stopped func(tree string)
}

// JobResult says how a job's session went.
type JobResult struct {
	// Head is the hash of the log's last line.
	Head  string
	Model string
	// Totals include what subagents spent.
	Totals sessionlog.Totals
	// Refused lists the actions that the agent tried and was not granted.
	Refused []string
}

// RunJob runs a job to its report. The error says why the agent stopped short of that.
func RunJob(ctx context.Context, o Options, job Job) (JobResult, error) {
	if err := admit(ctx, o); err != nil {
		return JobResult{}, err
	}
	s := newSession(o, history.NewRef(o.Dirs, o.Project), job.parts(o))
	s.ws = job.Sandbox.Workspace
	s.grants = job.Sandbox.Grants
	if job.ReadOnly {
		s.grants.Servers = nil
	}
	var claude *claudecode.Session
	if job.Claude != nil {
		claude = job.Claude.NewSession()
		job.Sandbox.Relay = claude
		s.gate.Model = job.Claude.Origin().Model
		s.grants.Servers = nil
		s.grants.JIT.Lifted = s.grants.JIT.Lifted || !s.grants.JIT.Written // Claude Code has a JIT
	}
	if err := job.open(ctx, s); err != nil {
		return JobResult{}, err
	}
	result := JobResult{Model: s.gate.Model}
	err := job.Opened(s.Ref)
	if s.trees != nil { // earlier sessions may have left uncommitted files, which a replay must start from
		s.trees.start(sessionlog.WorkspaceTree{Restored: true})
	}
	if err == nil && claude != nil {
		err = job.runClaudeCode(ctx, s, claude)
		result.Model = claude.Model()
	} else if err == nil {
		err = s.runAgent(ctx)
	}
	err = job.close(ctx, s, err)
	result.Head = s.log.Chain().Head.Hash()
	result.Totals = s.state.Totals
	result.Totals.Merge(s.record.Delegated())
	result.Refused = s.record.Refused
	return result, err
}

func (job Job) parts(o Options) parts {
	p := parts{
		settings:    job.Sandbox.Settings,
		policy:      job.Policy,
		role:        job.Role,
		context:     job.Context,
		engine:      findEngine(o),
		report:      job.Report,
		readOnly:    job.ReadOnly,
		noSubagents: !job.Subagents,
	}
	if job.ReadOnly || job.Claude != nil { // Claude Code finds its own skills
		p.context.Skills = skills.Library{}
	}
	if own := p.settings.Budget; own == nil || job.MaxCost < own.MaxCost {
		p.settings.Budget = &config.Budget{MaxCost: job.MaxCost}
	}
	return p
}

func (job Job) open(ctx context.Context, s *Session) (err error) {
	if job.Claude != nil && job.Sandbox.Grants.System.Image != nil { // an image rarely has it
		job.Sandbox.Program = "claude"
	}
	if s.env, err = runenv.OpenAndCheckOut(ctx, s.completeConfig(job.Sandbox)); err != nil {
		return err
	}
	s.checkout = finished()
	if err := s.begin(ctx, s.configEvent(), append(slices.Clip(job.Answers), s.ws.OpenEvent())...); err != nil {
		s.env.Close()
		return err
	}
	if !job.ReadOnly && job.Claude == nil {
		s.trees = newRecorder(ctx, s)
		if err := history.RecordRefs(s.Ref, s.ws); err != nil {
			s.Screen.Warn("the branches were not recorded, so a replay will lack them: " + err.Error())
		}
	}
	s.announce().all("")
	return nil
}

// close ends the session, which stopped for the given cause or nil, and leaves the workspace to the caller.
func (job Job) close(ctx context.Context, s *Session, cause error) error {
	subagentsErr := s.subagents.stop(ctx)
	s.closeTools()
	s.env.Proxy.Close()
	job.Stopped(s.trees.finalTree())
	treesErr := s.trees.flush()
	s.env.Close()
	cause = cmp.Or(cause, subagentsErr, treesErr)
	if cause != nil && ctx.Err() != nil {
		cause = context.Cause(ctx)
	}
	logErr := s.log.Append(sessionlog.WorkspaceClose{}) // the workspace is the caller's, so no resume may count on it
	cause = cmp.Or(cause, logErr)
	switch outcome := s.end(outcomeOf(cause)); {
	case outcome.Reason == sessionlog.AuditGap:
		return required.Gap(outcome.Detail)
	case cause == nil && outcome.Code != 0:
		return errors.New(outcome.Detail)
	default:
		return cause
	}
}

// runClaudeCode runs Claude Code as one command of the session's sandbox.
func (job Job) runClaudeCode(ctx context.Context, s *Session, claude *claudecode.Session) error {
	if len(s.settings.MCP) > 0 {
		s.Screen.Warn("Claude Code gets none of the project's MCP servers")
	}
	system := claudecode.Role(s.context.System(s.role), job.Report)
	if services := describeServices(s.grants.Services); services != "" && !job.ReadOnly {
		system += "\n\n" + services
	}
	setup := chat.Setup{Origin: job.Claude.Origin(), Address: job.Claude.Address(), System: text.Valid(system)}
	if err := s.log.Append(sessionlog.ModelSetup{Setup: setup}); err != nil {
		return err
	}
	const name = "system.md"
	if err := os.WriteFile(filepath.Join(string(s.env.Spool), name), []byte(system), 0o600); err != nil {
		return err
	}
	if err := s.env.EnterShell(ctx, s.Screen.Warn); err != nil {
		return err
	}
	if err := s.awaitServices(ctx); err != nil {
		return err
	}
	defer s.notices.serviceProblems()
	s.Screen.Activity("Claude Code is working")
	return claude.Run(ctx, claudecode.Job{
		SystemFile: filepath.Join(s.env.Spool.Mount().Target, name),
		Task:       s.Task,
		Report:     job.Report,
		OnlyReads:  job.ReadOnly,
		Secrets:    s.grants.Secrets,
		Admit:      s.admission(&s.gate),
		MaxCost:    s.settings.Budget.MaxCost,
		MaxTurns:   s.MaxTurns,
		Env:        s.env.Vars,
		Log:        s.log.Append,
		Warn:       s.Screen.Warn,
		Run:        s.env.Run,
	})
}
