package session

import (
	"cmp"
	"context"

	"chock/internal/agent"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/provider"
)

// admitModel returns a model as it is under the run's bundles, or the reason why it may not be sent anything.
func admitModel(ctx context.Context, o Options, rules policy.Policy, model Model) (Model, error) {
	if model == nil {
		return nil, nil
	}
	if chosen, ok := model.(*provider.Model); ok {
		bound, err := chosen.Under(ctx, o.Operator, o.Dirs)
		if err != nil {
			return nil, err
		}
		model = bound
	}
	return model, provider.Allowance{Policy: rules, AgentKind: "main"}.PermitModel(model.Setup().Model)
}

// admission is what every paid request of the agent at a gate must pass: the rules about its model, of which the
// provider's client knows neither the project's nor those for a kind of agent, and the person's daily budget.
func (s *Session) admission(gate *approval.Gate) agent.Admit {
	allowance := provider.Allowance{Policy: gate.Policy, AgentKind: cmp.Or(gate.Kind, "main")}
	daily := agent.DailyBudgetOf(s.Dirs, s.Operator.Bundles)
	waiting := func() { s.Screen.Activity("waiting for other sessions, which hold the rest of the day's budget") }
	return func(ctx context.Context, model string, most func() float64) (func(float64), error) {
		if err := allowance.PermitModel(model); err != nil {
			return nil, err
		}
		if daily == nil || most() == 0 {
			return func(float64) {}, nil
		}
		return daily.Reserve(ctx, most(), waiting)
	}
}
