package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/provider"
	"chock/internal/sessionlog"
)

// ChooseModel returns the model for a run. A resumed session keeps its provider and its model, unless the choice
// names others, so that its transcript goes nowhere that the person did not send it.
func ChooseModel(ctx context.Context, o Options, choice provider.Choice, warn func(string)) (Model, error) {
	choice, err := KeepChoice(o, choice)
	if err != nil {
		return nil, err
	}
	if _, err := inherit(&o); err != nil { // the last run's bundles bound the choice too
		return nil, err
	}
	model, err := provider.Choose(ctx, o.Operator, o.Dirs, choice, warn)
	if err != nil {
		return nil, err
	}
	return model, nil
}

// KeepChoice fills in what a choice leaves open from the session that is resumed, if there is one.
func KeepChoice(o Options, choice provider.Choice) (provider.Choice, error) {
	if o.Resume == nil {
		return choice, nil
	}
	last, err := sessionlog.Last[sessionlog.ModelSetup](*o.Resume)
	if err != nil || last.Provider == "" || choice.Provider != "" && choice.Provider != last.Provider {
		return choice, err
	}
	if choice.Provider == "" {
		const next = "to send the session to another on purpose, give --provider"
		p, err := o.Operator.Provider(o.Dirs, last.Provider)
		if err != nil {
			return choice, fmt.Errorf("session %s ran on the provider %s, which is gone: %w; %s",
				o.Resume.ID, text.Line(last.Provider), err, next)
		}
		if now := provider.Endpoint(p); last.Endpoint != "" && now != last.Endpoint {
			return choice, fmt.Errorf("session %s ran on the provider %s at %s, and that name now leads to %s; "+
				"set its address back, or %s",
				o.Resume.ID, p.Name, text.Line(last.Endpoint), now, next)
		}
	}
	choice.Provider = last.Provider
	if choice.Model == "" {
		choice.Model = last.Model
		choice.Reasoning = cmp.Or(choice.Reasoning, config.Effort(last.Reasoning))
	}
	return choice, nil
}

// inherit gives a resumed run the bundles of the last one, and returns those of its flags that tighten the policy.
func inherit(o *Options) (kept []policy.Rule, _ error) {
	if o.Resume == nil {
		return nil, nil
	}
	if err := refuseAstray(*o); err != nil {
		return nil, err
	}
	last, err := sessionlog.Last[sessionlog.SessionConfig](*o.Resume)
	if err != nil {
		return nil, nil // opening the log reports the damage
	}
	repo, err := o.Project.Repository(o.Dirs)
	if err != nil {
		return nil, err
	}
	if o.Model != nil && last.Repository != "" && last.Repository != string(repo) {
		return nil, fmt.Errorf("session %s belongs to another repository that was at %s; start a new session",
			o.Resume.ID, o.Project.Root)
	}
	for _, written := range last.PolicyRules {
		rule, err := policy.ParseRule(written)
		changed := slices.ContainsFunc(o.Rules, func(flag policy.Rule) bool { return flag.Action == rule.Action })
		if err == nil && rule.Decision != policy.Allow && !changed {
			kept = append(kept, rule)
		}
	}
	var paths []string
	for _, b := range last.OrgBundles {
		if b.Path != config.MachineBundle {
			paths = append(paths, b.Path)
		}
	}
	// The bundles of a person who is away are files of their own machine, which sends them again.
	if len(paths) == 0 || o.Operator.NamesBundle() || o.Away != nil {
		return kept, nil
	}
	if o.Operator.Bundles, err = config.LoadBundles(paths...); err != nil {
		return nil, fmt.Errorf("%w; session %s ran under it, so put it back, or give another with --org-bundle",
			err, o.Resume.ID)
	}
	return kept, nil
}
