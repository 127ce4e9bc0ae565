package policy

import "slices"

// Actions that are not tied to a tool.
const (
	WorkspaceApply     = "workspace.apply"
	WorkspaceIntegrate = "workspace.integrate"
)

// Request is one act put to the policy.
type Request struct {
	Action    string
	Tool      string
	Model     string
	AgentKind string
}

// Layer names where a rule came from.
type Layer string

// The layers.
const (
	FlagLayer     Layer = "--policy-rule"
	ProjectLayer  Layer = "chock.zon"
	OperatorLayer Layer = "config.zon"
	SavedLayer    Layer = "your saved rules"
	DefaultLayer  Layer = "Chock's defaults"
)

// Policy holds the rules of each layer.
type Policy struct {
	Flags, Project, Operator []Rule
	// Saved holds standing answers. They settle an ask, and never lift a deny.
	Saved []Rule
}

// Verdict is a decision with the rule that gave it.
type Verdict struct {
	Rule
	Layer Layer
}

var defaults = []Rule{
	{Decision: Ask},
	{Action: "call.*", Decision: Allow},
	{Action: "exec.*", Decision: Allow},
	{Action: "git.*", Decision: Allow},
	{Action: "git.push", Decision: Ask},
	{Action: "git.fetch", Decision: Ask},
	{Action: "git.pull", Decision: Ask},
	{Action: "git.clone", Decision: Ask},
	{Action: WorkspaceApply, Decision: Ask},
	{Action: WorkspaceIntegrate, Decision: Allow},
}

type layer struct {
	name  Layer
	rules []Rule
}

// written returns the layers that people write, strongest first.
func (p Policy) written() []layer {
	return []layer{{FlagLayer, p.Flags}, {ProjectLayer, p.Project}, {OperatorLayer, p.Operator}}
}

// decide returns the layer's most specific rule for req. A tie goes to the
// stricter, so the order of rules never matters.
func (l layer) decide(req Request) (v Verdict, found bool) {
	var best []int
	for _, r := range l.rules {
		if rank := r.rank(req); slices.Compare(rank, best) > 0 {
			v, best = Verdict{r, l.name}, rank
		}
	}
	return v, best != nil
}

// Decide answers a request from the first layer that has a rule for it.
// An operator's deny caps every layer.
func (p Policy) Decide(req Request) Verdict {
	if v, _ := (layer{OperatorLayer, p.Operator}).decide(req); v.Decision == Deny {
		return v
	}
	var v Verdict
	for _, l := range append(p.written(), layer{DefaultLayer, defaults}) {
		var found bool
		if v, found = l.decide(req); found {
			break
		}
	}
	if v.Decision == Ask && v.Layer != FlagLayer {
		if saved, found := (layer{SavedLayer, p.Saved}).decide(req); found {
			return saved
		}
	}
	return v
}

// Rules lists every rule but the defaults, with its layer.
func (p Policy) Rules() []Verdict {
	var all []Verdict
	for _, l := range append(p.written(), layer{SavedLayer, p.Saved}) {
		for _, r := range l.rules {
			all = append(all, Verdict{r, l.name})
		}
	}
	return all
}

// Widens reports whether r allows something that the defaults do not.
func (r Rule) Widens() bool {
	return r.Decision == Allow && slices.ContainsFunc(defaults, func(d Rule) bool {
		return d.Action != "" && d.Decision != Allow && d.Action.Overlaps(r.Action)
	})
}
