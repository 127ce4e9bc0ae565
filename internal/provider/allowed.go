package provider

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/provider/catalog"
)

// Allowance says where the code may go. Every request of a [Client] passes one, and so does each that a sandbox's proxy
// passes on to a provider.
type Allowance struct {
	Bundles []config.Bundle
	Policy  policy.Policy
	// AgentKind is the kind of agent that asks, or "" if that is not known.
	AgentKind string
}

// AllowanceOf returns the one that holds for a person in every project.
func AllowanceOf(o config.Operator) Allowance {
	return Allowance{Bundles: o.Bundles, Policy: o.StandingPolicy()}
}

// IsLimited reports whether anything could be refused.
func (a Allowance) IsLimited() bool {
	return len(a.Policy.NamedModels()) > 0 ||
		slices.ContainsFunc(a.Bundles, func(b config.Bundle) bool { return b.Providers != nil })
}

// permitRequest is Permit for a request that has not been read.
func (a Allowance) permitRequest(method string, u *url.URL, body []byte) error {
	if !a.IsLimited() {
		return nil
	}
	out, err := ReadOutgoing(method, u, body)
	if err != nil {
		return NotAllowed("a request to "+shown(u), "its model cannot be checked, since "+err.Error(), "")
	}
	return a.Permit(out)
}

// Permit returns a *chat.ProviderError of the class NotAllowed, unless a request may be sent.
func (a Allowance) Permit(out Outgoing) error {
	for _, b := range a.Bundles {
		if err := permitBy(b, out); err != nil {
			return err
		}
	}
	for _, model := range out.Models {
		if err := a.PermitModel(model); err != nil {
			return err
		}
	}
	return nil
}

// PermitModel refuses a model that a rule denies outright, under any of its spellings.
func (a Allowance) PermitModel(model string) error {
	spellings := []string{model}
	for _, named := range a.Policy.NamedModels() {
		if sameModel(string(named), model) {
			spellings = append(spellings, string(named))
		}
	}
	for _, name := range spellings {
		if v, denied := a.Policy.DeniesModel(name, a.AgentKind); denied {
			why := v.Source() + " denies it"
			return NotAllowed("the model "+shownModel(model), why, "choose another model")
		}
	}
	return nil
}

// sameModel reports whether a model is the named one, as a cloud or a gateway spells it or with a route's suffix.
func sameModel(named, model string) bool {
	plain := model
	if suffix := strings.IndexAny(model, ":["); suffix > 0 {
		plain = model[:suffix]
	}
	wanted := catalog.Canonical(named)
	return wanted == catalog.Canonical(strings.TrimSpace(model)) || wanted == catalog.Canonical(plain)
}

func permitBy(b config.Bundle, out Outgoing) error {
	if b.Providers == nil {
		return nil
	}
	entries := slices.DeleteFunc(slices.Clone(b.Providers), func(p config.AllowedProvider) bool {
		return !p.BaseURL.Covers(out.URL)
	})
	why := "it is not in .providers of " + b.String()
	switch takesAny := func(p config.AllowedProvider) bool { return p.Models == nil }; {
	case len(entries) == 0:
		return NotAllowed("the address "+shown(out.URL), why, "use one of: "+cmp.Or(listed(b.Providers), "none"))
	case len(out.Models) == 0 && !out.OnlyAsks() && !slices.ContainsFunc(entries, takesAny):
		return NotAllowed("a request to "+shown(out.URL), "it names no model, and "+b.String()+" allows only some", "")
	}
	for _, model := range out.Models {
		if !slices.ContainsFunc(entries, func(p config.AllowedProvider) bool { return p.Serves(model) }) {
			return NotAllowed("the model "+shownModel(model), why, "use one of: "+listed(entries))
		}
	}
	return nil
}

// Knows reports whether each bundle allows some address at a server.
func (a Allowance) Knows(server *url.URL) bool {
	isThere := func(p config.AllowedProvider) bool {
		base := p.BaseURL.URL()
		return base.Scheme == server.Scheme && config.HostPort(base) == config.HostPort(server)
	}
	return !slices.ContainsFunc(a.Bundles, func(b config.Bundle) bool {
		return b.Providers != nil && !slices.ContainsFunc(b.Providers, isThere)
	})
}

// NotAllowed is the error for something that was kept from a provider. It is an *approval.Refusal too.
func NotAllowed(what, why, remedy string) error {
	refusal := &approval.Refusal{Action: what, Why: why}
	return &chat.ProviderError{Class: chat.NotAllowed, Cause: refusal.Error(), Remedy: remedy, Kind: refusal}
}

func listed(providers []config.AllowedProvider) string {
	var names []string
	for _, p := range providers {
		names = append(names, text.Line(p.String()))
	}
	return strings.Join(names, ", ")
}

// shown leaves out a URL's login and query, which may hold a key.
func shown(u *url.URL) string { return text.Flatten(u.Scheme+"://"+u.Host+u.EscapedPath(), 200) }

func shownModel(model string) string { return text.Line(text.Flatten(model, 200)) }

// Permit returns the error that a request to a model would get from the allowance, and sends nothing. With no model,
// it checks the address alone.
func (c *Client) Permit(model string) error {
	if !c.allowance.IsLimited() {
		return nil
	}
	if model == "" {
		address, err := url.Parse(c.provider.URL() + Formats[c.provider.Kind].Path())
		if err != nil || c.provider.Cloud != "" && c.allowance.Knows(address) { // a cloud's path holds the model
			return err
		}
		return c.allowance.Permit(Outgoing{Method: http.MethodGet, URL: address})
	}
	routed, err := c.route(http.Header{}, Formats[c.provider.Kind].Encode(shortest(c.provider, model)))
	if err != nil {
		return err
	}
	address, err := url.Parse(c.provider.URL() + routed.Path)
	if err != nil {
		return err
	}
	return c.allowance.permitRequest(http.MethodPost, address, routed.Body)
}

// Under returns the model as it is under an operator's bundles. A resumed session may have more of them than the
// program that chose its model.
func (m *Model) Under(ctx context.Context, o config.Operator, dirs config.Dirs) (*Model, error) {
	if slices.EqualFunc(m.operator.Bundles, o.Bundles, func(a, b config.Bundle) bool { return a.SHA256 == b.SHA256 }) {
		return m, nil
	}
	choice := Choice{Provider: m.origin.Provider, Model: m.origin.Model, Reasoning: config.Effort(m.effort)}
	return Choose(ctx, o, dirs, choice, m.warn)
}
