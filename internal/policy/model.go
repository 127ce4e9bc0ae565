package policy

import "slices"

// DeniesModel returns the rule that denies a model outright to a kind of agent, if there is one. The kind "" asks
// whether it is denied to all.
//
// Such a rule names no action and no tool, and its layer makes no exception for the model. Its agent could do nothing,
// so sending it a prompt would only give the code away.
func (p Policy) DeniesModel(model, kind string) (Verdict, bool) {
	for _, l := range p.standing() {
		if v, denied := l.deniesModel(model, kind); denied {
			return v, true
		}
	}
	return Verdict{}, false
}

// NamedModels lists the patterns of the rules that may deny a model outright, or that make an exception to one.
func (p Policy) NamedModels() (patterns []Pattern) {
	deniesAll := func(r Rule) bool { return r.Action == "" && r.Tool == "" && r.Decision == Deny }
	for _, l := range p.standing() {
		for _, r := range l.rules {
			if r.isAboutModel() && slices.ContainsFunc(l.rules, deniesAll) {
				patterns = append(patterns, r.Model)
			}
		}
	}
	return patterns
}

// standing returns the layers whose rules can name a model, the one that no other can lift first.
func (p Policy) standing() (layers []layer) {
	for _, c := range p.Ceilings {
		layers = append(layers, layer{c.Name, c.Rules})
	}
	return append(layers, layer{OperatorLayer, p.Operator}, layer{ProjectLayer, p.Project})
}

func (r Rule) isAboutModel() bool { return r.Action == "" && r.Tool == "" && r.Model != "" }

func (l layer) deniesModel(model, kind string) (Verdict, bool) {
	v, found := l.decide(Request{Model: model, AgentKind: kind})
	// A rule that denies everything is about models only in a layer that then allows some by name.
	if !found || v.Decision != Deny || !slices.ContainsFunc(l.rules, Rule.isAboutModel) {
		return Verdict{}, false
	}
	isException := func(r Rule) bool {
		isNarrower := r.Action != "" || r.Tool != "" || kind == "" && r.AgentKind != ""
		return r.Decision != Deny && isNarrower && r.Model.match(model) >= v.Model.match(model) &&
			(kind == "" || r.AgentKind.Matches(kind))
	}
	return v, !slices.ContainsFunc(l.rules, isException)
}
