package approval

import (
	"testing"

	"pgregory.net/rapid"

	"chock/internal/policy"
	"chock/internal/sessionlog"
	_ "chock/internal/testutil/rapidseed"
)

func TestNoAgentGetsMoreThanAnyAncestor(t *testing.T) {
	kinds := rapid.SampledFrom([]string{"main", "worker", "boss"})
	actions := rapid.SampledFrom([]string{"git.push", "git.log", "git.*"})
	decisions := rapid.SampledFrom(policy.Deny.Names())
	rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) policy.Rule {
		return policy.Rule{
			Action:    policy.Pattern(actions.Draw(t, "action")),
			AgentKind: policy.Pattern(kinds.Draw(t, "kind")),
			Decision:  policy.Decision(decisions.Draw(t, "decision")),
		}
	}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		p := policy.Policy{
			Project:  rules.Draw(t, "rules"),
			Ceilings: []policy.Ceiling{{Rules: rules.Draw(t, "ceiling")}},
		}
		gates := []*Gate{{Policy: p}}
		for i := range 3 {
			gates = append(gates, &Gate{Policy: p, Kind: kinds.Draw(t, "kind"), Parent: gates[i]})
		}
		// Made after the children were started.
		rapid.SampledFrom(gates).Draw(t, "who promises").
			promise(sessionlog.Promise{Action: actions.Draw(t, "promise"), Decision: decisions.Draw(t, "to")})
		for _, action := range []string{"git.push", "git.log"} {
			q := Question{Action: action}
			for i, above := range gates {
				most := above.Bound().Decide(above.request(q)).Decision
				for _, below := range gates[i:] {
					if got := below.Decide(q).Decision; most.Stricter(got) {
						t.Fatalf("%s: %s below %s", action, got, most)
					}
				}
			}
		}
	})
}
