package catalog

import (
	"cmp"

	"chock/internal/chat"
)

// Traits are what one source knows of a model. A zero field means that the source does not say.
type Traits struct {
	Window    int   `json:"window,omitzero"`
	MaxOutput int   `json:"max_output,omitzero"`
	Images    *bool `json:"images,omitzero"`
	// Efforts are those that the model takes. They include "none" if its thinking can be turned off.
	// An empty list that is not nil means that it takes none.
	Efforts []string `json:"efforts,omitzero"`
	// DefaultEffort is the one that the vendor recommends.
	DefaultEffort string `json:"default_effort,omitzero"`
	// Thinking is how the Messages API asks this model to think.
	Thinking chat.Thinking `json:"thinking,omitzero"`
	Price    *Price        `json:"price,omitzero"`
}

// Or fills in what t leaves open from a source that is trusted less.
func (t Traits) Or(other Traits) Traits {
	t.Window = cmp.Or(t.Window, other.Window)
	t.MaxOutput = cmp.Or(t.MaxOutput, other.MaxOutput)
	t.Images = cmp.Or(t.Images, other.Images)
	t.DefaultEffort = cmp.Or(t.DefaultEffort, other.DefaultEffort)
	t.Thinking = cmp.Or(t.Thinking, other.Thinking)
	t.Price = cmp.Or(t.Price, other.Price)
	if t.Efforts == nil {
		t.Efforts = other.Efforts
	}
	return t
}

// Rates are in USD per million tokens.
type Rates struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
}

// Price is what a model costs.
type Price struct {
	Rates
	// Tiers are the surcharges on long requests, from the shortest.
	Tiers []Tier `json:"tiers,omitempty"`
}

// Tier prices the whole of a request that sends more than Above tokens.
type Tier struct {
	Above int `json:"above"`
	Rates
}

// Cost returns the cost of one request, in USD.
func (p Price) Cost(u chat.Usage) float64 {
	rates := p.Rates
	for _, tier := range p.Tiers {
		if u.Sent() > tier.Above {
			rates = tier.Rates
		}
	}
	sent := float64(u.Input)*rates.Input + float64(u.CacheRead)*rates.CacheRead + float64(u.CacheWrite)*rates.CacheWrite
	return (sent + float64(u.Output)*rates.Output) / 1e6
}
