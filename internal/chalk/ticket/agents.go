package ticket

import (
	"cmp"
	"context"

	"chock/internal/agent/claudecode"
	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/provider"
	"chock/internal/session/workbench"
)

// agents chooses a ticket's models, and runs their sessions.
type agents struct {
	t *LockedTicket
}

func (l *LockedTicket) agents() agents { return agents{l} }

// chooseModels finds the agent of each kind of session, before anything is spent.
func (ag agents) chooseModels(ctx context.Context) error {
	if ag.t.models != nil {
		return nil
	}
	operator, err := config.LoadOperator(ag.t.Repo.Dirs)
	if err != nil {
		return notReady(err)
	}
	choose := ag.ownAgents
	if ag.t.settings.Agent == chalkconf.Claude {
		choose = ag.claudeAgents
	}
	worker, reviewer, cheap, err := choose(ctx, operator)
	if err == nil {
		ag.t.models = map[Kind]workbench.Agent{
			Loop:     worker,
			Fix:      worker,
			Planning: worker,
			Drafting: worker,
			Reading:  reviewer,
			Judging:  reviewer,
			Check:    cheap,
			Distill:  cheap,
			Picking:  cheap,
		}
	}
	return notReady(err)
}

func (ag agents) ownAgents(
	ctx context.Context, operator config.Operator,
) (worker, reviewer, cheap workbench.Agent, err error) {
	s := ag.t.settings
	if worker.Model, err = ag.t.Repo.Models(ctx, operator,
		provider.Choice{Model: s.Model, Reasoning: config.Effort(s.Effort)}); err != nil {
		return worker, worker, worker, err
	}
	or := func(c provider.Choice) (workbench.Agent, error) {
		m, err := ag.t.Repo.Models(ctx, operator, c)
		switch {
		case err == nil:
			return workbench.Agent{Model: m}, nil
		case c.Model != "" && approval.IsRefusal(err):
			return worker, err
		}
		return worker, nil // the provider has no usual model, or that is not allowed
	}
	reviewer, err = or(provider.Choice{Model: s.ReviewModel, Reasoning: config.Effort(s.ReviewEffort)})
	if err == nil {
		cheap, err = or(provider.Choice{Model: s.CheapModel, Reasoning: config.Effort(s.CheapEffort), Cheap: true})
	}
	return worker, reviewer, cheap, err
}

func (ag agents) claudeAgents(
	_ context.Context, operator config.Operator,
) (worker, reviewer, cheap workbench.Agent, _ error) {
	cli, err := claudecode.Find(operator, ag.t.Repo.Dirs)
	if err != nil {
		return worker, worker, worker, err
	}
	s := ag.t.settings
	worker.Claude = cli.With(s.Model, s.Effort)
	var usual string // the CLI's own choice
	small := "haiku"
	if provider.AllowanceOf(operator).IsLimited() {
		usual = s.Model
	}
	if !cli.AllowsHaiku() {
		small = s.Model
	}
	reviewer.Claude = cli.With(cmp.Or(s.ReviewModel, usual), s.ReviewEffort)
	cheap.Claude = cli.With(cmp.Or(s.CheapModel, small), s.CheapEffort)
	return worker, reviewer, cheap, nil
}

// unbound refuses Claude Code where the policy has rules that only Chock's own tools can keep.
func unbound(s chalkconf.Settings, d *workbench.Workbench) error {
	if s.Agent != chalkconf.Claude {
		return nil
	}
	if rules := d.Permissions().ToolRules(); len(rules) > 0 {
		return notReadyf("the policy restricts %s, and Claude Code runs its tools without asking the policy; "+
			"unset CHALK_AGENT, or remove those rules", text.ListSome(rules))
	}
	return nil
}
