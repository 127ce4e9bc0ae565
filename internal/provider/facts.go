package provider

import (
	"cmp"
	"net/url"
	"slices"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
)

var vendorAt = map[string]catalog.Vendor{
	"api.anthropic.com":                 catalog.Anthropic,
	"api.openai.com":                    catalog.OpenAI,
	"openrouter.ai":                     catalog.OpenRouter,
	"generativelanguage.googleapis.com": catalog.Gemini,
	"api.deepseek.com":                  catalog.DeepSeek,
	"api.x.ai":                          catalog.XAI,
	"api.mistral.ai":                    catalog.Mistral,
	"api.groq.com":                      catalog.Groq,
}

// vendorOf is the vendor whose own address p has, or "" for a cloud, a gateway or a local server.
func vendorOf(p config.Provider) catalog.Vendor {
	address, err := url.Parse(p.URL())
	if err != nil {
		return ""
	}
	return vendorAt[address.Hostname()]
}

// sellers lists the vendors whose entries may describe p's models. A gateway may resell any vendor of closed models.
// An open model's name says nothing of the limits or the price at somebody else's server.
func sellers(p config.Provider) []catalog.Vendor {
	if vendor := vendorOf(p); vendor != "" && vendor != catalog.OpenRouter {
		return []catalog.Vendor{vendor}
	}
	return []catalog.Vendor{catalog.Bedrock, catalog.Anthropic, catalog.OpenAI, catalog.Gemini, catalog.XAI}
}

// defaultModel returns the vendor's usual model for coding or its cheap one, or "" for a server that has no vendor.
func defaultModel(p config.Provider, cheap bool) string {
	vendor := vendorOf(p)
	switch {
	case vendor != "":
	case p.Kind == config.Anthropic:
		vendor = catalog.Anthropic
	case p.Kind == config.OpenAI && p.Cloud == "": // at Azure, a model has the name that its deployment was given
		vendor = catalog.OpenAI
	}
	usual := catalog.DefaultsOf[vendor].Coding
	if cheap {
		usual = catalog.DefaultsOf[vendor].Cheap
	}
	return cmp.Or(p.ModelFromEnvironment(cheap), usual)
}

// ConfiguredModel is the model that p runs when no flag names one, or "".
func ConfiguredModel(o config.Operator, dirs config.Dirs, p config.Provider) string {
	if usual, err := o.Provider(dirs, ""); err == nil && usual.Name == p.Name && o.Defaults.Model != "" {
		return o.Defaults.Model
	}
	return defaultModel(p, false)
}

// Facts are all that is known of a model at one provider.
type Facts struct {
	catalog.Traits
	Billing chat.Billing
	// Catalogued is set if the catalogue has this very model, and not only a relative of it.
	Catalogued bool

	// own is the price as the person or their provider gives it, or nil. Price may be the floor's instead.
	own   *catalog.Price
	floor floor
}

// Lookup merges what is known of a model. Each of these wins over the next: config.zon, what the provider reported,
// the catalogue, and the newest known model of the same family. A relative's price is not taken.
// No price counts below the one that a bundle's budget goes by.
func Lookup(o config.Operator, p config.Provider, model string, reported catalog.Traits) Facts {
	entry, found := catalog.Find(model, sellers(p)...)
	known := entry.Traits()
	if !found {
		entry, _ = catalog.Relative(model, sellers(p)...)
		known = entry.Traits()
		known.Price = nil
	}
	facts := Facts{
		Traits:     configured(o, p, model).Or(reported).Or(known),
		Billing:    chat.Priced,
		Catalogued: found,
		floor:      floorOf(o.Bundles, model, known.Price),
	}
	facts.own = facts.Price
	if facts.floor.isSet() { // then the catalogue's price counts only as the floor, where the bundle has none
		facts.own = configured(o, p, model).Or(reported).Price
		facts.Price = facts.floor.raise(facts.own)
	}
	switch {
	case facts.Price == nil:
		facts.Billing = chat.Unknown
	case facts.Price.Rates == catalog.Rates{}:
		facts.Billing = chat.Free
	}
	return facts
}

func configured(o config.Operator, p config.Provider, model string) catalog.Traits {
	own := o.Model(model)
	traits := catalog.Traits{
		Window:    cmp.Or(own.ContextTokens, p.ContextTokens),
		MaxOutput: own.OutputTokens,
		Images:    cmp.Or(own.Images, p.Capabilities.Images),
		Thinking:  own.Thinking,
	}
	if own.Efforts != nil {
		traits.Efforts = slices.DeleteFunc(config.Effort("").Names(), func(name string) bool {
			return !slices.Contains(own.Efforts, config.Effort(name))
		})
	}
	for _, price := range o.Prices {
		if price.Model == model {
			traits.Price = new(priceOf(price))
		}
	}
	return traits
}

// Bill prices one request. Usage is nil when the server reported none.
func (f Facts) Bill(u *chat.Usage) (chat.Billing, float64) {
	switch {
	case f.Billing != chat.Priced:
		return f.Billing, 0
	case u == nil:
		return chat.Unknown, 0
	}
	return chat.Priced, max(f.Price.Cost(*u), f.Least(*u))
}
