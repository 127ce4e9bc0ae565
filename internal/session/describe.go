package session

import (
	"context"
	"path"
	"slices"
	"strings"

	"chock/internal/agent/prompt"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sandbox/stack"
	"chock/internal/sandbox/toolchain"
)

// describe returns what the first request tells the agent about the project and the sandbox.
func (ds describer) describe(ctx context.Context) *prompt.Place {
	place := &prompt.Place{
		Branch: ds.s.ws.Branch,
		Top:    ds.s.Project.Top(),
		Tests:  stack.GuessAt(ds.s.Project.Root).Usual,
	}
	names := namesNearRoot(ds.s.Project.Files())
	var stacks []toolchain.Stack
	for _, known := range toolchain.Stacks {
		if shows(known, names) {
			stacks = append(stacks, known)
			place.Stacks = append(place.Stacks, known.Name)
		}
	}
	place.Toolchains = ds.toolchainVersions(ctx, stacks)
	place.Installed = ds.s.Project.Installed()
	if len(place.Installed) == 0 && (slices.Contains(place.Stacks, "Node") || slices.Contains(place.Stacks, "Python")) {
		place.Installed = []string{"no node_modules or virtual environment"}
	}
	place.Open = ds.openNetwork()
	place.Asks = !ds.s.gate.Closed(approval.Question{Action: policy.Connect + "com.example.443", Tool: "run_command"})
	return place
}

// namesNearRoot leaves out deeper files, since examples and fixtures say little of a project's stack.
func namesNearRoot(files []string) (names []string) {
	for _, file := range files {
		if strings.Count(file, "/") <= 1 {
			names = append(names, path.Base(file))
		}
	}
	return names
}

func shows(known toolchain.Stack, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(known.Files, func(mark string) bool {
			matches, _ := path.Match(mark, name)
			return matches
		})
	})
}

// openNetwork names the registries and hosts that commands reach without a question.
func (ds describer) openNetwork() (open []string) {
	allows := func(action string) bool {
		return ds.s.gate.Decide(approval.Question{Action: action, Tool: "run_command"}).Decision == policy.Allow
	}
	for _, known := range toolchain.Stacks {
		if known.Registry != "" && allows(known.Registry) {
			open = append(open, known.Name+"'s packages")
		}
	}
	for _, rule := range ds.s.gate.Policy.Rules() {
		action := string(rule.Action)
		if strings.HasPrefix(action, policy.Connect) && allows(action) && !slices.Contains(open, action) {
			open = append(open, action)
		}
	}
	return open
}
