package session

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/agent"
	"chock/internal/agent/mcp"
	"chock/internal/agent/prompt"
	"chock/internal/agent/skills"
	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/runenv"
	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace"
)

// announcer tells the user, at the start of a run, what the agent can see and do.
type announcer struct {
	s *Session
}

func (s *Session) announce() announcer { return announcer{s} }

// all names the session, and warns of whatever changes what the agent can see or do.
// Untrusted is the warning about the project's rules, or "".
func (an announcer) all(untrusted string) {
	say := an.s.Screen.Info
	aside := an.s.Screen.Verbose
	warn := an.s.Screen.Warn
	line := "session " + an.s.ID
	if an.s.Resume != nil {
		line += ", resumed"
	}
	if an.s.Model != nil {
		line += fmt.Sprintf(" (%s on %s)", an.s.Model.Setup().Model, an.s.Model.Setup().Provider)
	}
	say(line)
	aside("log: " + an.s.Path)
	aside("workspace: " + an.s.ws.Files())
	aside("build cache: " + an.s.Dirs.BuildCache(an.s.Project.Root))
	for _, gap := range an.s.env.Sandbox.Missing {
		warn(fmt.Sprintf("the sandbox has no %s layer (%s); `chock doctor` gives the remedy", gap.Layer, gap.Cause))
	}
	an.bundles()
	an.rules(untrusted)
	if an.s.Model == nil {
		return
	}
	an.s.checker.announce()
	an.instructions()
	an.sandbox()
	an.nix()
	if an.s.gate.Planning() && an.s.Interactive == nil {
		warn("the session is in plan mode, so the agent can only read; to end that, run `chock --session " +
			an.s.ID + "` and type /plan")
	}
	an.price()
}

func (an announcer) sandbox() {
	say := an.s.Screen.Info
	aside := an.s.Screen.Verbose
	warn := an.s.Screen.Warn
	if overlay := an.s.ws.Overlay(); overlay != nil {
		say("the project is not in git, so the agent works on an overlay of " + text.Line(an.s.Project.Root))
		if withheld := overlay.Withheld(); len(withheld) > 0 {
			say("ignored files, environments and keys stay out until " + config.ProjectFile + " binds them: " +
				text.ListSome(withheld))
		}
	}
	an.image()
	if an.s.grants.JIT.Lifted {
		say("the write-and-execute rule is lifted, " + text.Line(an.s.grants.JIT.Why))
	}
	if len(an.s.env.Host.LeftOut) > 0 {
		warn("these entries of PATH would show too much, so the sandbox lacks them: " +
			text.ListSome(an.s.env.Host.LeftOut))
	}
	for _, problem := range an.s.env.Host.Problems {
		warn("a package manager's settings were not carried into the sandbox: " + problem)
	}
	for _, refusal := range an.s.grants.Refusals {
		warn(text.Line(refusal))
	}
	if len(an.s.env.Added) > 0 {
		say("also shown, read-only: " + text.Line(text.ListSome(an.s.env.Added)))
	}
	for _, w := range an.s.grants.Withheld {
		say(fmt.Sprintf("secret: $%s stays outside, and goes into requests to %s", w.Name, w.Where()))
	}
	if len(an.s.grants.Binds) > 0 {
		say("brought in: " + text.Line(text.ListSome(workspace.Paths(an.s.grants.Binds))))
	}
	if names := an.s.grants.FromDirenv(); len(names) > 0 {
		say("from direnv: " + text.Line(text.ListSome(names)))
	}
	if len(an.s.grants.Devices) > 0 {
		say("devices, while attached: " + strings.Join(an.s.grants.Devices, ", "))
	}
	an.services()
	for _, port := range an.s.Publish {
		an.port(port)
	}
	if made := an.s.ws.MadePaths(); len(made) > 0 {
		aside("copy-on-write: " + text.Line(text.ListSome(made)))
	}
	aside("limits: " + runenv.DescribeLimits(an.s.env.Spec.Limits, an.s.env.Sandbox.Means()))
}

func (an announcer) port(port int) {
	an.s.Screen.Info(fmt.Sprintf("the sandbox's port %d is published at http://127.0.0.1:%[1]d", port))
	an.s.notices.add(prompt.Notice(fmt.Sprint("publish_", port),
		fmt.Sprintf("The person can open port %d of your localhost while the session lasts.", port)))
}

func (an announcer) rules(untrusted string) {
	actions := []policy.Pattern{"exec.path.*", "exec.workspace.*", "exec.devshell.*", "git.*", policy.WorkspaceApply,
		policy.WorkspaceRewrite, policy.WorkspaceIntegrate, policy.SandboxJIT, policy.SandboxDebug, policy.Widen,
		policy.Skill + skills.Operator,
		policy.Skill + skills.Project,
		policy.Hook + skills.Operator, policy.Hook + skills.Project,
		policy.Secret + "*", policy.Service + "*", policy.Image + "*",
		policy.Env + "*", policy.Bind + "*", policy.Connect + "*", policy.Device + "usb.*", policy.Device + "tty.*",
		toolchain.GoRegistry, toolchain.NpmRegistry, toolchain.PyPIRegistry, toolchain.CargoRegistry,
		toolchain.MavenRegistry, toolchain.NixRegistry,
		policy.Fetch + "*", policy.WebSearch, policy.NixBuild, policy.NixBuild + ".*"}
	for _, server := range an.s.settings.MCP {
		actions = append(actions, server.Actions()...)
		actions = append(actions, "call."+mcp.Prefix+"*")
	}
	for _, name := range slices.Concat(tool.All().Names(), an.s.tools.Tools.Names(), tool.ReportNames()) {
		actions = append(actions, policy.Pattern("call."+name))
	}
	var wider []string
	chosen := an.s.settings.Workspace.Chosen.Rules()
	for _, v := range an.s.gate.Policy.Rules() {
		if v.Layer == policy.SavedLayer && slices.Contains(chosen, v.Rule) { // what these bring in is listed already
			continue
		}
		if v.Layer == policy.SavedLayer && v.Rule == policy.OpenRegistries() && an.s.report != nil {
			continue // that is the default in a ticket
		}
		rule := fmt.Sprintf("%s (%s)", v.Rule, v.Layer)
		if v.Widens() && (v.Layer != policy.ProjectLayer || slices.Contains(an.s.gate.Policy.Trusted, v.String())) {
			wider = append(wider, rule)
		}
		if !slices.ContainsFunc(actions, v.Action.Overlaps) {
			an.s.Screen.Warn("no action has the name in the rule " + rule + ", so it does nothing")
		}
	}
	if untrusted != "" {
		an.s.Screen.Warn(untrusted)
	}
	if len(wider) > 0 {
		an.s.Screen.Warn("rules allow more than the defaults: " + strings.Join(wider, ", "))
	}
}

func (an announcer) bundles() {
	for _, b := range an.s.Operator.Bundles {
		an.s.Screen.Info(text.Line(b.String() + " is in force"))
	}
	set := an.s.settings.Limits
	own := map[sandbox.Limit]bool{
		sandbox.MemoryLimit:  set.Memory != "",
		sandbox.ProcessLimit: set.Processes != "",
		sandbox.FileLimit:    set.FileSize != "",
		sandbox.ScratchLimit: set.Scratch != "",
	}
	for _, limit := range slices.Sorted(maps.Keys(an.s.env.CappedBy)) {
		if own[limit] {
			an.s.Screen.Warn(text.Line(fmt.Sprintf(".limits.%s in %s is lowered by %s",
				limit, config.ProjectFile, an.s.env.CappedBy[limit])))
		}
	}
}

func (an announcer) price() {
	if billing, _ := an.s.Model.Bill(&chat.Usage{}); billing != chat.Unknown {
		return
	}
	tell := an.s.Screen.Warn
	if an.s.settings.Budget == nil && an.s.Operator.BudgetedBy() == nil { // the default leaves room for an estimate
		tell = an.s.Screen.Info
	}
	tell(agent.PriceAdvice(an.s.Model.Setup().Model, an.s.Dirs.OperatorFile(), an.s.Operator.BudgetedBy()))
}

func (an announcer) nix() {
	hasFlake := text.Versions(an.s.Project.Root, "flake.nix") != ""
	switch named := an.s.settings.Nix.DevShell; {
	case an.s.env.Nix == nil && named != "":
		an.s.Screen.Warn(fmt.Sprintf("%s names the dev shell %s, but nix is not on PATH, "+
			"so commands get your own tools", config.ProjectFile, named))
	case an.s.env.Nix == nil && an.s.grants.NixBuild:
		an.s.Screen.Warn("nix.build is allowed, but nix is not on PATH, so the agent has no provide_tool")
	case an.s.env.Nix != nil && hasFlake && (!an.s.settings.Nix.NoDevShell || an.s.DevShell != ""):
		an.s.Screen.Info("commands run in the flake's dev shell: " + cmp.Or(an.s.env.Nix.Shell, "default"))
	}
	for _, path := range an.s.record.Provided {
		if an.s.env.Nix == nil || !an.s.env.Nix.Has(path) {
			an.s.notices.add(prompt.Notice("collected_"+filepath.Base(path),
				path+" has left the Nix store, so its programs are no longer on PATH."))
		}
	}
}
