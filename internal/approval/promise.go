package approval

import (
	"cmp"
	"slices"
	"strings"

	"chock/internal/policy"
	"chock/internal/sessionlog"
)

// Promises returns those in force, or nil. The pointer changes whenever they do.
func (g *Gate) Promises() *sessionlog.Promises { return g.promises.Load() }

// Bound is the policy, with the agent's promises.
func (g *Gate) Bound() policy.Policy {
	p := g.Policy
	for _, promise := range *cmp.Or(g.Promises(), &sessionlog.Promises{}) {
		p.Promises = append(slices.Clip(p.Promises), policy.Rule{Action: policy.Pattern(promise.Action), Decision: policy.Decision(promise.Decision)})
	}
	return p
}

func (g *Gate) promise(p sessionlog.Promise) {
	g.promises.Store(new(cmp.Or(g.Promises(), &sessionlog.Promises{}).With(p)))
	for action := range g.granted.Range { // a promise to ask outranks an earlier yes for the session
		if name, _ := action.(string); policy.Pattern(p.Action).Matches(name) || strings.HasPrefix(name, p.Action+".") {
			g.granted.Delete(action)
		}
	}
}
