package approval

import (
	"fmt"
	"slices"

	"chock/internal/base/text"
	"chock/internal/policy"
)

// AdviseAllowCommand has refusals advise /allow wherever that would do, for this agent and those below it.
func (g *Gate) AdviseAllowCommand() { g.hasAllowCommand.Store(true) }

func (g *Gate) allowCommandWouldDo(action policy.Pattern) bool {
	root := g
	for root.Parent != nil {
		root = root.Parent
	}
	return root.hasAllowCommand.Load() && !IsFixedAtStart(action) && root.CheckAllow(action) == nil
}

// HowToAllow tells the person what would allow q, or which rule denies it.
func (g *Gate) HowToAllow(q Question) string {
	if most := g.Cap(q); most.Capped { // no other rule would help
		return most.Source() + " caps it"
	}
	verdict := g.Decide(q)
	rule := policy.Rule{Action: policy.Covering(q.Action), Decision: policy.Allow}
	operatorDenies := verdict.Layer == policy.OperatorLayer && verdict.Decision == policy.Deny // which no layer lifts
	switch {
	case verdict.Untrusted:
		return "to allow it, run `chock trust`"
	case g.allowCommandWouldDo(rule.Action):
		return "to allow it, type /allow " + string(rule.Action)
	case g.Policy.TakesFlags && !operatorDenies:
		return "to allow it, pass --policy-rule " + text.ShellWord(string(rule.Action)+"=allow")
	}

	// The rule is tried first, since one that is written already may outrank it.
	amended := g.Policy
	amended.Project = append(slices.Clip(amended.Project), rule)
	then := amended.Decide(g.request(q))
	add := fmt.Sprintf("to allow it, add to .policy.rules in %s: .{ .action = %q, .decision = .allow }",
		policy.ProjectLayer, rule.Action)
	switch {
	case then.Decision == policy.Allow:
		return add
	case then.Untrusted:
		return add + ", and run `chock trust`"
	}
	return "to allow it, change " + then.Source()
}
