package workbench

import (
	"context"

	"chock/internal/agent/skills"
	"chock/internal/agent/tool"
	"chock/internal/session"
	"chock/internal/sessionlog"
)

// Attempt is one session at a workbench.
type Attempt struct {
	// Commit, if set, makes the agent a reader of that commit. Otherwise it works in its own checkout.
	Commit string
	// Role starts the system prompt.
	Role, Task string
	Report     *tool.Report
	Agent
	// Subagents lets an agent that works in its own checkout start others.
	Subagents bool
	// MaxCost is in USD. The project's own budget holds too.
	MaxCost  float64
	MaxTurns int
	Screen   session.Screen
	// Opened is called once the session has a log, before anything is spent.
	Opened func(sessionlog.Ref) error
}

// Run runs a session to its report. The error says why the agent stopped short of that.
func (wb *Workbench) Run(ctx context.Context, a Attempt) (_ session.JobResult, err error) {
	job := session.Job{
		Policy:    wb.policy,
		Answers:   wb.answers,
		Role:      a.Role,
		Context:   wb.context,
		Report:    a.Report,
		ReadOnly:  a.Commit != "",
		Subagents: a.Subagents,
		MaxCost:   a.MaxCost,
		Claude:    a.Claude,
		Opened:    a.Opened,
		Stopped:   func(string) {},
	}
	if !a.Subagents || a.Claude != nil {
		job.Context.Agents = skills.Library{}
	}
	if a.Claude != nil && !job.ReadOnly { // in a loop, Claude Code reads and enforces its own set-up
		job.Context.Guidance = job.Context.WithoutAdopted()
		job.Context.Unenforced = nil
	}
	if a.Claude == nil && !job.ReadOnly { // Claude Code reaches nothing but its model
		job.Policy = wb.installing().Policy
	}
	if job.ReadOnly {
		job.Sandbox, err = wb.cleanConfig(a.Commit, wb.testScratch())
	} else {
		job.Sandbox, err = wb.agentConfig()
		if err == nil && wb.agent.Ready() {
			err = wb.agent.Git().Reuser.Rebase(wb.agent.Base)
		}
		job.Stopped = func(tree string) { wb.captureAhead(ctx, tree) }
	}
	if err != nil {
		return session.JobResult{}, err
	}
	o := session.Options{
		Dirs:     wb.Dirs,
		Operator: wb.Operator,
		Project:  wb.Project,
		Task:     a.Task,
		Model:    a.Model,
		MaxTurns: a.MaxTurns,
		Screen:   a.Screen,
	}
	return session.RunJob(ctx, o, job)
}
