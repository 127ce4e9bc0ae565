package provider

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"chock/internal/chat"
	"chock/internal/config"
)

var catalog = sync.OnceValue(embedded.GetAll)

// Preload reads the catalog, which takes several milliseconds, in the background.
func Preload() { go catalog() }

// vendors returns the catalog's entries that may describe p's models: the one
// at p's host, or for a gateway those of the two vendors it may stand for.
func vendors(p config.Provider) []catwalk.Provider {
	host := func(address string) string {
		u, err := url.Parse(address)
		if err != nil {
			return ""
		}
		return u.Host
	}
	own := host(p.URL())
	var gateway []catwalk.Provider
	for _, v := range catalog() {
		switch {
		case host(v.APIEndpoint) == own && !p.Local(),
			v.ID == catwalk.InferenceProviderGemini && own == "generativelanguage.googleapis.com":
			return []catwalk.Provider{v}
		case string(v.ID) == string(p.Kind):
			gateway = slices.Insert(gateway, 0, v)
		case v.ID == catwalk.InferenceProviderAnthropic || v.ID == catwalk.InferenceProviderOpenAI:
			gateway = append(gateway, v)
		}
	}
	return gateway
}

// DefaultModel returns the vendor's usual model for coding, or "" for a server that has no vendor.
func DefaultModel(p config.Provider) string {
	if p.Kind == config.OpenAICompat {
		return ""
	}
	return vendors(p)[0].DefaultLargeModelID
}

// Facts are what is known of a model without asking.
type Facts struct {
	Window, MaxOutput int
	// Efforts are those that a model of the catalog takes.
	Efforts []string
	Billing chat.Billing
	Price   Price
}

// Price is in USD per million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// Cost is in USD.
func (p Price) Cost(u chat.Usage) float64 {
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
}

// Bill prices one request. Usage is nil when the server reported none.
func (f Facts) Bill(u *chat.Usage) (chat.Billing, float64) {
	switch {
	case f.Billing != chat.Priced:
		return f.Billing, 0
	case u == nil:
		return chat.Unknown, 0
	}
	return chat.Priced, f.Price.Cost(*u)
}

// Lookup prices a model from config.zon, else the catalog. A price that is written as 0 makes it free.
func Lookup(p config.Provider, model string, prices []config.Price) Facts {
	facts := Facts{Billing: chat.Unknown}
	if m, ok := findModel(p, model); ok {
		facts = Facts{Window: int(m.ContextWindow), MaxOutput: int(m.DefaultMaxTokens), Efforts: m.ReasoningLevels, Billing: chat.Unknown}
		if m.CostPer1MIn > 0 { // the catalog has 0 for models sold by subscription
			// The catalog's "in" cache price is the write, and its "out" the read.
			facts.Billing, facts.Price = chat.Priced, Price{m.CostPer1MIn, m.CostPer1MOut,
				cmp.Or(m.CostPer1MOutCached, m.CostPer1MIn), max(m.CostPer1MInCached, m.CostPer1MIn)}
		}
	}
	for _, own := range prices {
		if own.Model == model {
			facts.Billing, facts.Price = chat.Priced, Price{own.Input, own.Output, *cmp.Or(own.CacheRead, &own.Input), *cmp.Or(own.CacheWrite, &own.Input)}
		}
	}
	if facts.Billing == chat.Priced && facts.Price == (Price{}) {
		facts.Billing = chat.Free
	}
	return facts
}

// dated matches the end of a snapshot's name, which costs what its alias does.
var dated = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`) })

func findModel(p config.Provider, model string) (catwalk.Model, bool) {
	undated := dated().ReplaceAllString(model, "")
	for _, v := range vendors(p) {
		for _, m := range v.Models {
			if m.ID == model || dated().ReplaceAllString(m.ID, "") == undated {
				return m, true
			}
		}
	}
	return catwalk.Model{}, false
}
