package approval

import (
	"fmt"
	"slices"

	"chock/internal/policy"
)

// withAllowed returns the policy with all that the person has allowed during the run, for this agent or one above it.
func (g *Gate) withAllowed() policy.Policy {
	p := g.Policy
	for above := g; above != nil; above = above.Parent {
		for action := range above.allowed.Range {
			p = withAllow(p, action.(policy.Pattern))
		}
	}
	return p
}

// withAllow adds a rule as a flag would, in place of any flag for the same action.
func withAllow(p policy.Policy, action policy.Pattern) policy.Policy {
	p.Flags = slices.DeleteFunc(slices.Clone(p.Flags), func(r policy.Rule) bool { return r.Action == action })
	p.Flags = append(p.Flags, policy.Rule{Action: action, Decision: policy.Allow})
	return p
}

// fixedAtStart are the actions that are decided while the sandbox is built.
var fixedAtStart = []policy.Pattern{
	policy.Env + "*", policy.Secret + "*", policy.Bind + "*", policy.Image + "*", policy.Device + "*",
	policy.SandboxDebug,
}

// IsFixedAtStart reports whether allowing the action takes a new run.
func IsFixedAtStart(action policy.Pattern) bool {
	return slices.ContainsFunc(fixedAtStart, func(p policy.Pattern) bool { return p.Matches(string(action)) })
}

// CheckAllow returns an error if a new rule that allows the action would be outranked.
func (g *Gate) CheckAllow(action policy.Pattern) error {
	v := withAllow(g.Bound(), action).Decide(g.request(Question{Action: string(action)}))
	if v.Decision != policy.Allow {
		return fmt.Errorf("%s cannot be allowed here, because of %s", action, v.Source())
	}
	return nil
}
