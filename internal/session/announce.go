package session

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/prompt"
	"chock/internal/text"
	"chock/internal/tool"
)

// announce names the session, and warns of whatever changes what the agent can see or do.
func (s *Session) announce(instructions []prompt.Instructions) {
	say, aside, warn := s.Screen.Say, s.Screen.Aside, s.Screen.Warn
	line := "session " + s.ID
	if s.Resume != nil {
		line += ", resumed"
	}
	if s.Model != nil {
		line += fmt.Sprintf(" (%s on %s)", s.state.Setup.Model, s.state.Setup.Provider)
	}
	say(line)
	aside("log: " + s.Path)
	aside("workspace: " + s.ws.Files())
	aside("build cache: " + s.Dirs.BuildCache(s.Project.Root))
	for _, gap := range s.box.Missing {
		warn(fmt.Sprintf("the sandbox has no %s layer (%s); `chock doctor` gives the remedy", gap.Layer, gap.Cause))
	}
	s.announceRules()
	if s.Model == nil {
		return
	}
	s.announceInstructions(instructions)
	if len(s.leftOut) > 0 {
		warn("these entries of PATH would show too much, so the sandbox lacks them: " + text.Some(s.leftOut))
	}
	if billing, _ := s.Model.Bill(&chat.Usage{}); billing == chat.Unknown && s.settings.Budget != nil {
		model := s.state.Setup.Model
		warn(fmt.Sprintf("the budget cannot be enforced, because %s has no known price; add to %s, in USD per million tokens:\n"+
			".prices = .{ .{ .model = %q, .input = 3.0, .output = 15.0 } },", model, s.Dirs.OperatorFile(), model))
	}
}

func (s *Session) announceInstructions(instructions []prompt.Instructions) {
	for _, f := range instructions {
		s.Screen.Say("instructions: " + f.Path)
		s.Screen.Aside(fmt.Sprintf("%s: %s layer, %s", f.Path, f.Layer, text.Size(f.Size)))
		if f.Cut {
			s.Screen.Warn(fmt.Sprintf("%s is %s, and only its first %s reach the prompt", f.Path, text.Size(f.Size), text.Size(prompt.MaxInstructions)))
		}
	}
	if len(instructions) > 0 {
		return
	}
	if path, _ := config.ProjectPath(s.Project.Root, "CLAUDE.md"); path != "" {
		s.Screen.Say(fmt.Sprintf("CLAUDE.md is not read; to use it, run: ln -s CLAUDE.md %s", text.ShellWord(filepath.Join(s.Project.Root, prompt.InstructionsFile))))
	}
}

func (s *Session) announceRules() {
	actions := []policy.Pattern{"exec.path.*", "exec.workspace.*", "git.*", policy.WorkspaceApply, policy.WorkspaceIntegrate}
	for _, name := range tool.Names() {
		actions = append(actions, policy.Pattern("call."+name))
	}
	var wider []string
	for _, v := range s.gate.Policy.Rules() {
		rule := fmt.Sprintf("%s (%s)", v.Rule, v.Layer)
		if v.Widens() {
			wider = append(wider, rule)
		}
		if !slices.ContainsFunc(actions, v.Action.Overlaps) {
			s.Screen.Warn("no action has the name in the rule " + rule + ", so it does nothing")
		}
	}
	if len(wider) > 0 {
		s.Screen.Warn("rules allow more than the defaults: " + strings.Join(wider, ", "))
	}
}
