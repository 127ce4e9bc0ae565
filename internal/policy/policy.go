package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Actions that are not tied to a tool.
const (
	WorkspaceApply     = "workspace.apply"
	WorkspaceIntegrate = "workspace.integrate"
	WorkspaceRewrite   = "workspace.rewrite"
	GitFetch           = "git.fetch"
	GitPush            = "git.push"
	GitForcePush       = "git.force_push"
	SandboxJIT         = "sandbox.jit"
	SandboxDebug       = "sandbox.debug"
	Widen              = "policy.widen"
	WebSearch          = "web.search"
	NixBuild           = "nix.build"
)

// The starts of actions that name a thing.
const (
	Env      = "env."
	Secret   = "secret."
	Bind     = "workspace.bind."
	Connect  = "net.connect."
	Fetch    = "net.fetch."
	Registry = "net.registry."
	MCP      = "mcp."
	Device   = "device."
	Skill    = "skill.read."
	Hook     = "hook.run."
	Service  = "service.run."
	Image    = "image."
)

// OpenRegistries is the rule under which a ticket's set-up and its agent install packages.
func OpenRegistries() Rule { return Rule{Action: Registry + "*", Decision: Allow} }

// Request is one act put to the policy.
type Request struct {
	Action    string
	Tool      string
	Model     string
	AgentKind string
	// Host is the action of a connection without its port. A rule may name either.
	Host string
	// Private marks a connection to an address that is not on the internet.
	Private bool
	// Serves starts the actions that need this one first. A rule that lets one of them happen speaks for this too.
	Serves string
	// TrustKey, if set, is what the person must have trusted before the project's allow counts.
	TrustKey string
}

// takesSecret reports whether the action hands over something of the user's own.
func takesSecret(action string) bool {
	return strings.HasPrefix(action, Env) || strings.HasPrefix(action, Bind) || strings.HasPrefix(action, Image)
}

// Layer names where a rule came from.
type Layer string

// The layers.
const (
	FlagLayer     Layer = "--policy-rule"
	KeptLayer     Layer = "an earlier run's --policy-rule"
	ProjectLayer  Layer = "chock.zon"
	OperatorLayer Layer = "config.zon"
	SavedLayer    Layer = "your saved rules"
	PromiseLayer  Layer = "the agent's own promises"
	DefaultLayer  Layer = "Chock's defaults"
)

// Policy holds the rules of each layer.
type Policy struct {
	Flags, Project, Operator []Rule
	// Kept holds the flags of the run that is resumed. They count only where they tighten.
	Kept []Rule
	// TakesFlags is set if the program has --policy-rule, so that a refusal may advise it.
	TakesFlags bool
	// Saved holds the answers that the user saved as rules. They decide an ask, and never override a deny.
	Saved []Rule
	// Trusted holds the project's rules, and the actions under them, that the person has vouched for.
	Trusted []string
	// Ceilings and Promises cap every answer, and grant nothing.
	Ceilings []Ceiling
	Promises []Rule
}

// Ceiling is the rules of an organisation's bundle.
type Ceiling struct {
	Name  Layer
	Rules []Rule
}

// Planning is the ceiling of plan mode. It names the tools that may be called,
// so a new one is closed until it is listed. Commands run on a throwaway view, which cannot take back what they do
// over the network.
func Planning() Ceiling {
	rules := []Rule{
		{Action: "call.*", Decision: Deny},
		{Action: GitPush, Decision: Deny},
		{Action: GitForcePush, Decision: Deny},
		{Action: Connect + "*", Decision: Ask},
	}
	for _, name := range strings.Fields(
		`read_file list_directory glob grep read_image read_memory read_guidance read_skill run_command
		ask_user set_title update_plan restrict_self spawn_agent fetch_url web_search nix_eval report_decision`) {
		rules = append(rules, Rule{Action: Pattern("call." + name), Decision: Allow})
	}
	return Ceiling{"plan mode", rules}
}

// Verdict is a decision with the rule that gave it.
type Verdict struct {
	Rule
	Layer Layer
	// Untrusted is set if a rule of the project's would allow more, if the person trusted it.
	Untrusted bool
	// Capped marks the answer of a ceiling or a promise, which no other rule can lift.
	Capped bool
}

var defaults = []Rule{
	{Decision: Ask},
	{Action: "call.*", Decision: Allow},
	{Action: "exec.*", Decision: Allow},
	{Action: "git.*", Decision: Allow},
	{Action: GitPush, Decision: Ask},
	{Action: GitForcePush, Decision: Ask},
	{Action: GitFetch, Decision: Ask},
	{Action: "git.pull", Decision: Ask},
	{Action: "git.clone", Decision: Ask},
	{Action: WorkspaceApply, Decision: Ask},
	{Action: WorkspaceRewrite, Decision: Ask},
	{Action: WorkspaceIntegrate, Decision: Allow},
	{Action: Env + "*", Decision: Ask},
	{Action: Secret + "*", Decision: Ask},
	{Action: Bind + "*", Decision: Ask},
	{Action: Connect + "*", Decision: Ask},
	{Action: Registry + "*", Decision: Ask},
	{Action: Fetch + "*", Decision: Ask},
	{Action: WebSearch, Decision: Ask},
	{Action: MCP + "*", Decision: Ask},
	{Action: NixBuild, Decision: Deny},
	{Action: NixBuild + ".*", Decision: Ask},
	{Action: Device + "*", Decision: Deny},
	{Action: SandboxJIT, Decision: Ask},
	{Action: SandboxDebug, Decision: Allow},
	{Action: Skill + "operator", Decision: Allow},
	{Action: Skill + "project", Decision: Ask},
	{Action: Hook + "*", Decision: Allow},
	{Action: Service + "*", Decision: Allow},
	{Action: Image + "*", Decision: Ask},
	{Action: Widen, Decision: Ask},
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
			v = Verdict{Rule: r, Layer: l.name}
			best = rank
		}
	}
	return v, best != nil
}

// Decide answers a request from the first layer that has a rule for it.
// An operator's deny, the ceilings and the promises cap every layer.
func (p Policy) Decide(req Request) Verdict {
	v := p.uncapped(req)
	if most := p.Cap(req); most.Capped && !v.Decision.Stricter(most.Decision) {
		return most
	}
	return v
}

// Cap is the most that the ceilings and the promises let a request have.
func (p Policy) Cap(req Request) Verdict {
	req.Private = false // a cap opens nothing, so a wide one counts too
	var caps []layer
	for _, c := range p.Ceilings {
		caps = append(caps, layer{c.Name, c.Rules})
	}
	// Each promise stands alone, so that a narrower one is no way out of a wider.
	for _, r := range slices.SortedFunc(slices.Values(p.Promises),
		func(a, b Rule) int { return strings.Compare(a.String(), b.String()) }) {
		caps = append(caps, layer{PromiseLayer, []Rule{r}})
	}
	most := Verdict{Rule: Rule{Decision: Allow}}
	for _, l := range caps {
		if v, found := l.decide(req); found && v.Decision.Stricter(most.Decision) {
			most = v
			most.Capped = true
		}
	}
	return most
}

func (p Policy) uncapped(req Request) Verdict {
	v := p.decideUncapped(req)
	// A flag of this run outranks a kept rule as it would another flag.
	kept, found := layer{KeptLayer, slices.Concat(p.Kept, p.Flags)}.decide(req)
	if found && kept.Decision.Stricter(v.Decision) {
		return kept
	}
	return v
}

func (p Policy) decideUncapped(req Request) Verdict {
	if v, _ := (layer{OperatorLayer, p.Operator}).decide(req); v.Decision == Deny {
		return v
	}
	v := p.first(req)
	// Whoever allows builds on the host allows those in the sandbox, unless a rule speaks of them.
	if host := req; v.Layer == DefaultLayer && strings.HasPrefix(req.Action, NixBuild+".") {
		host.Action = NixBuild
		if p.decideUncapped(host).Decision == Allow {
			return p.decideUncapped(host)
		}
	}
	if v.Layer == ProjectLayer {
		v = p.asTrusted(v, req)
	}
	if v.Decision == Ask && v.Layer != FlagLayer || v.Unnamed() {
		if saved, found := (layer{SavedLayer, p.Saved}).decide(req); found {
			return saved
		}
	}
	return v
}

func (p Policy) first(req Request) Verdict {
	for _, l := range append(p.written(), layer{DefaultLayer, defaults}) {
		if v, found := l.decide(req); found {
			return v
		}
	}
	return Verdict{Rule: Rule{Decision: Deny}, Layer: DefaultLayer} // only a private address gets here
}

// Unnamed reports a private address that no rule names.
func (v Verdict) Unnamed() bool { return v.Rule == Rule{Decision: Deny} && v.Layer == DefaultLayer }

// Source names the rule and its layer, for a message or for the log, from which an audit reads both again.
func (v Verdict) Source() string { return fmt.Sprintf("the rule %s in %s", v.Rule, v.Layer) }

// Rules lists every rule but the defaults, with its layer.
func (p Policy) Rules() []Verdict {
	var all []Verdict
	for _, l := range append(p.written(), layer{SavedLayer, p.Saved}) {
		for _, r := range l.rules {
			all = append(all, Verdict{Rule: r, Layer: l.name})
		}
	}
	return all
}

// Widens reports whether r allows something that the defaults do not.
func (r Rule) Widens() bool {
	return r.Decision.Unattended() && slices.ContainsFunc(defaults, func(d Rule) bool {
		return d.Action != "" && d.Decision != Allow && d.Action.Overlaps(r.Action)
	})
}
