package session

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/agent/claudecode"
	"chock/internal/agent/skills"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/policy"
	"chock/internal/sandbox"
	"chock/internal/sessionlog"
)

// Agent does a job: Chock's own loop with a Model, or else Claude Code.
type Agent struct {
	Model  Model
	Claude *claudecode.CLI
}

// Name is its model's.
func (a Agent) Name() string {
	if a.Claude != nil {
		return a.Claude.Origin().Model
	}
	return a.Model.Setup().Model
}

// Window is how many tokens a request may hold.
func (a Agent) Window() int {
	if a.Claude != nil {
		return claudecode.Window
	}
	return a.Model.Window()
}

// ToolRules lists the written rules that only Chock's own tools can keep. Those about git's network are moot without one.
func (d *Workbench) ToolRules() (actions []string) {
	var rules []policy.Rule
	for _, v := range d.policy.Rules() {
		rules = append(rules, v.Rule)
	}
	for _, ceiling := range d.policy.Ceilings {
		rules = append(rules, ceiling.Rules...)
	}
	for _, v := range rules {
		moot := slices.Contains([]policy.Pattern{"git.push", "git.fetch", "git.pull", "git.clone", "call.fetch_url", "call.web_search"}, v.Action)
		if v.Decision != policy.Allow && !moot && slices.ContainsFunc([]policy.Pattern{"call.*", "exec.*", "git.*"}, v.Action.Overlaps) {
			actions = append(actions, cmp.Or(string(v.Action), "every action"))
		}
	}
	return actions
}

// runClaudeCode runs Claude Code as one call of the session's sandbox.
func (s *Session) runClaudeCode(ctx context.Context, guest *claudecode.Session, job Job) error {
	s.context.Skills = (skills.Library{})
	if len(s.settings.MCP) > 0 { // it finds its own skills
		s.Screen.Warn("Claude Code gets none of the project's MCP servers")
	}
	system := claudecode.Role(s.context.System(s.role), job.Report)
	if err := s.log.Append(sessionlog.ModelSetup{Setup: chat.Setup{Origin: job.Claude.Origin(), System: text.Valid(system)}}); err != nil {
		return err
	}
	const name = "system.md"
	if err := os.WriteFile(filepath.Join(string(s.spool), name), []byte(system), 0o600); err != nil {
		return err
	}
	env, err := s.environment(ctx, s.Screen.Warn)
	if err != nil {
		return err
	}
	s.Screen.Activity("Claude Code is working")
	return guest.Work(ctx, claudecode.Seat{
		SystemFile: filepath.Join(s.spool.Mount().Target, name), Task: job.Task, Report: job.Report, OnlyReads: job.Commit != "", Secrets: s.secrets,
		MaxCost: s.settings.Budget.MaxCost, MaxTurns: job.MaxTurns, Env: sandbox.WithEnv(env, "PWD="+s.Project.Root), Log: s.log.Append, Warn: s.Screen.Warn,
		Run: func(ctx context.Context, cmd sandbox.Command) (sandbox.Status, error) {
			cmd.Dir, cmd.Devices = s.Project.Root, s.AttachedDevices()
			return s.sandbox.Run(ctx, cmd)
		},
	})
}
