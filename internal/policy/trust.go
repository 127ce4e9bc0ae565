package policy

import "slices"

// asTrusted returns the project's verdict if it tightens, or if the person has trusted it. Otherwise it
// returns what the person's own rules and the defaults say, so that a repository grants itself nothing.
func (p Policy) asTrusted(v Verdict, req Request) Verdict {
	own := Policy{Operator: p.Operator}.decideUncapped(req)
	if !own.Decision.Stricter(v.Decision) || p.trusts(v.Rule, req) {
		return v
	}
	own.Untrusted = true
	return own
}

// trusts also checks the thing that is asked for, so that a trusted wildcard does not cover what the project adds
// later.
func (p Policy) trusts(r Rule, req Request) bool {
	switch {
	case !slices.Contains(p.Trusted, r.String()):
		return false
	case req.TrustKey != "":
		return slices.Contains(p.Trusted, req.TrustKey)
	case takesSecret(req.Action):
		return slices.Contains(p.Trusted, req.Action)
	}
	return true
}

// NeedsTrust reports whether r, in a project's file, may allow more than the person's own rules and the defaults.
func (p Policy) NeedsTrust(r Rule) bool {
	if r.Decision == Deny {
		return false
	}
	// A host that a rule names exactly may turn out to have a private address, which is closed by default.
	if r.Action == "" || r.Action.namesHost() {
		return true
	}
	for _, rule := range slices.Concat(p.Operator, defaults) {
		if rule.Action != "" && rule.Action.Overlaps(r.Action) && rule.Decision.Stricter(r.Decision) {
			return true
		}
	}
	// The rules that name no action speak for the rest.
	for _, rule := range p.Operator {
		if rule.Action == "" && rule.Decision.Stricter(r.Decision) {
			return true
		}
	}
	return Policy{}.first(Request{Action: string(r.Action)}).Decision.Stricter(r.Decision)
}
