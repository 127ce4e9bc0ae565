package approval

import (
	"errors"
	"strings"
	"testing"

	"chock/internal/policy"
	"chock/internal/sessionlog"
)

func TestARefusalsAdviceFitsTheProgram(t *testing.T) {
	const registry = "net.registry.npm"
	rules := func(d policy.Decision) []policy.Rule { return []policy.Rule{{Action: registry, Decision: d}} }
	for name, c := range map[string]struct {
		policy policy.Policy
		action string
		ends   string
	}{
		"with the flag": {policy.Policy{TakesFlags: true}, registry, "--policy-rule net.registry.npm=allow"},
		"without it": {policy.Policy{}, registry,
			`chock.zon: .{ .action = "net.registry.npm", .decision = .allow }, and run ` + "`chock trust`"},
		"a secret": {policy.Policy{}, "env.TOKEN", ".allow }, and run `chock trust`"},
		"the operator's ask": {policy.Policy{Operator: rules(policy.Ask)}, registry,
			".allow }, and run `chock trust`"},
		"the project's ask": {policy.Policy{Project: rules(policy.Ask)}, registry,
			"net.registry.npm=ask in chock.zon"},
		"the operator's deny": {policy.Policy{TakesFlags: true, Operator: rules(policy.Deny)}, registry,
			"=deny in config.zon"},
	} {
		gate := &Gate{Policy: c.policy, Log: func(...sessionlog.Body) error { return nil }}
		q := Question{Action: c.action}
		advice := gate.HowToAllow(q)
		if !strings.HasSuffix(advice, c.ends) {
			t.Errorf("%s: %s", name, advice)
		}
		refusal, refused := errors.AsType[*Refusal](gate.Permit(t.Context(), q))
		if !refused || gate.Decide(q).Decision == policy.Ask && !strings.HasSuffix(refusal.Why, advice) {
			t.Errorf("%s: %v", name, refusal)
		}
	}
}
