package ticket

import (
	"cmp"
	"context"

	"chock/internal/chalkconf"
	"chock/internal/claude"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/text"
)

// chooseModels finds the agent of each kind of session, before anything is spent.
func (t *Held) chooseModels(ctx context.Context) error {
	if t.models != nil {
		return nil
	}
	operator, err := config.LoadOperator(t.Dirs)
	if err != nil {
		return notReady(err)
	}
	choose := t.ownAgents
	if t.settings.Agent == chalkconf.Claude {
		choose = t.claudeAgents
	}
	worker, reviewer, cheap, err := choose(ctx, operator)
	if err == nil {
		t.models = map[Kind]session.Agent{Loop: worker, Fix: worker, Planning: worker, Reading: reviewer, Check: cheap, Distill: cheap}
	}
	return notReady(err)
}

func (t *Held) ownAgents(ctx context.Context, operator config.Operator) (worker, reviewer, cheap session.Agent, err error) {
	s := t.settings
	if worker.Model, err = t.Models(ctx, operator, provider.Choice{Model: s.Model}); err != nil {
		return worker, worker, worker, err
	}
	or := func(c provider.Choice) session.Agent {
		if m, err := t.Models(ctx, operator, c); err == nil {
			return session.Agent{Model: m}
		}
		return worker // the provider has no usual model
	}
	return worker, or(provider.Choice{Model: s.ReviewModel}), or(provider.Choice{Model: s.CheapModel, Cheap: true}), nil
}

func (t *Held) claudeAgents(_ context.Context, operator config.Operator) (worker, reviewer, cheap session.Agent, _ error) {
	cli, err := claude.Find(operator, t.Dirs)
	s := t.settings
	worker.Claude, reviewer.Claude, cheap.Claude = cli.With(s.Model), cli.With(s.ReviewModel), cli.With(cmp.Or(s.CheapModel, "haiku"))
	return worker, reviewer, cheap, err
}

// unbound refuses Claude Code where the policy has rules that only Chock's own tools can keep.
func unbound(s chalkconf.Settings, d *session.Desk) error {
	if s.Agent != chalkconf.Claude {
		return nil
	}
	if rules := d.ToolRules(); len(rules) > 0 {
		return notReadyf("the policy restricts %s, and Claude Code runs its tools without asking the policy; unset CHALK_AGENT, or remove those rules", text.Some(rules))
	}
	return nil
}
