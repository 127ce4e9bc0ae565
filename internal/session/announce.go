package session

import (
	"fmt"
	"slices"
	"strings"

	"chock/internal/agent/mcp"
	"chock/internal/agent/prompt"
	"chock/internal/agent/skills"
	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/runenv"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
)

// announce names the session, and warns of whatever changes what the agent can see or do.
// Untrusted is the warning about the project's rules, or "".
func (s *Session) announce(untrusted string) {
	say := s.Screen.Info
	aside := s.Screen.Verbose
	warn := s.Screen.Warn
	line := "session " + s.ID
	if s.Resume != nil {
		line += ", resumed"
	}
	if s.Model != nil {
		line += fmt.Sprintf(" (%s on %s)", s.Model.Setup().Model, s.Model.Setup().Provider)
	}
	say(line)
	aside("log: " + s.Path)
	aside("workspace: " + s.ws.Files())
	aside("build cache: " + s.Dirs.BuildCache(s.Project.Root))
	for _, gap := range s.env.Sandbox.Missing {
		warn(fmt.Sprintf("the sandbox has no %s layer (%s); `chock doctor` gives the remedy", gap.Layer, gap.Cause))
	}
	s.announceBundles()
	s.announceRules(untrusted)
	if s.Model == nil {
		return
	}
	s.announceInstructions()
	s.announceSandbox()
	s.announceNix()
	if s.gate.Planning() && s.Interactive == nil {
		warn("the session is in plan mode, so the agent can only read; to end that, run `chock --session " + s.ID + "` and type /plan")
	}
	s.announcePrice()
}

func (s *Session) announceSandbox() {
	say := s.Screen.Info
	aside := s.Screen.Verbose
	warn := s.Screen.Warn
	if overlay := s.ws.Overlay(); overlay != nil {
		say("the project is not in git, so the agent works on an overlay of " + text.Line(s.Project.Root))
		if withheld := overlay.Withheld(); len(withheld) > 0 {
			say("ignored files, environments and keys stay out until " + config.ProjectFile + " binds them: " + text.Some(withheld))
		}
	}
	if s.grants.JIT.Lifted {
		say("the write-and-execute rule is lifted, " + text.Line(s.grants.JIT.Why))
	}
	if len(s.env.Host.LeftOut) > 0 {
		warn("these entries of PATH would show too much, so the sandbox lacks them: " + text.Some(s.env.Host.LeftOut))
	}
	for _, problem := range s.env.Host.Problems {
		warn("a package manager's settings were not carried into the sandbox: " + problem)
	}
	for _, refusal := range s.grants.Refusals {
		warn(text.Line(refusal))
	}
	if len(s.grants.Binds) > 0 {
		say("brought in: " + text.Line(text.Some(workspace.Paths(s.grants.Binds))))
	}
	if len(s.grants.Devices) > 0 {
		say("devices, while attached: " + strings.Join(s.grants.Devices, ", "))
	}
	for _, port := range s.Publish {
		s.announcePort(port)
	}
	if len(s.Project.Dependencies) > 0 {
		aside("copy-on-write: " + text.Line(text.Some(s.Project.Dependencies)))
	}
	aside("limits: " + runenv.DescribeLimits(s.env.Spec.Limits, s.env.Sandbox.Means()))
}

func (s *Session) announcePort(port int) {
	s.Screen.Info(fmt.Sprintf("the sandbox's port %d is published at http://127.0.0.1:%[1]d", port))
	s.notices = append(s.notices, prompt.Notice(fmt.Sprint("publish_", port), fmt.Sprintf("The person can open port %d of your localhost while the session lasts.", port)))
}

func (s *Session) announceInstructions() {
	instructions := s.context.Instructions
	for _, why := range s.context.Skills.LeftOut {
		s.Screen.Warn(why)
	}
	for _, skill := range s.context.Skills.Items {
		s.Screen.Verbose(text.Line(fmt.Sprintf("skill: %s (%s, %s)", skill.Name, skill.Layer, skill.Path)))
	}
	for _, f := range instructions {
		s.Screen.Info("instructions: " + text.Line(f.Path))
		s.Screen.Verbose(fmt.Sprintf("%s: %s layer, %s", f.Path, f.Layer, text.Size(f.Size)))
		if f.Cut {
			s.Screen.Warn(fmt.Sprintf("%s is %s, and only its first %s reach the prompt", f.Path, text.Size(f.Size), text.Size(prompt.MaxInstructions)))
		}
	}
	if slices.ContainsFunc(instructions, func(f prompt.Instructions) bool { return f.Layer == skills.Project }) {
		return
	}
	if path, _ := config.ProjectPath(s.Project.Root, "CLAUDE.md"); path != "" {
		s.Screen.Info(`CLAUDE.md is not read; to use it, put .instructions = .{ "CLAUDE.md" } in chock.zon, or run: chock migrate`)
	}
}

func (s *Session) announceRules(untrusted string) {
	actions := []policy.Pattern{"exec.path.*", "exec.workspace.*", "exec.devshell.*", "git.*", policy.WorkspaceApply, policy.WorkspaceIntegrate, policy.SandboxJIT, policy.Widen, policy.Skill + skills.Operator, policy.Skill + skills.Project,
		policy.Env + "*", policy.Bind + "*", policy.Connect + "*", policy.Device + "usb.*", policy.Device + "tty.*",
		toolchain.GoRegistry, toolchain.NpmRegistry, toolchain.PyPIRegistry, toolchain.CargoRegistry, toolchain.MavenRegistry, toolchain.NixRegistry,
		policy.Fetch + "*", policy.WebSearch, policy.NixBuild, policy.NixBuild + ".*"}
	for _, server := range s.settings.MCP {
		actions = append(actions, policy.Pattern(server.ConnectAction()), policy.Pattern(server.ToolAction("*")), "call."+mcp.Prefix+"*")
	}
	for _, name := range slices.Concat(tool.All().Names(), s.tools.Tools.Names(), tool.ReportNames()) {
		actions = append(actions, policy.Pattern("call."+name))
	}
	var wider []string
	for _, v := range s.gate.Policy.Rules() {
		rule := fmt.Sprintf("%s (%s)", v.Rule, v.Layer)
		if v.Widens() && (v.Layer != policy.ProjectLayer || slices.Contains(s.gate.Policy.Trusted, v.String())) {
			wider = append(wider, rule)
		}
		if !slices.ContainsFunc(actions, v.Action.Overlaps) {
			s.Screen.Warn("no action has the name in the rule " + rule + ", so it does nothing")
		}
	}
	if untrusted != "" {
		s.Screen.Warn(untrusted)
	}
	if len(wider) > 0 {
		s.Screen.Warn("rules allow more than the defaults: " + strings.Join(wider, ", "))
	}
}
