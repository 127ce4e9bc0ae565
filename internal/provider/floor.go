package provider

import (
	"cmp"
	"slices"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
	"chock/internal/sessionlog"
)

// floor is the least that the bundles count for a model. Nothing that a person controls goes into it: not config.zon,
// and not the word of a server whose address they chose.
type floor struct {
	prices []catalog.Price
	// unpriced is set if a bundle has a budget and no price for the model, and the catalogue has none either.
	unpriced bool
}

// floorOf takes each bundle by itself, so that adding one cannot lower another's price. Catalogued may be nil.
func floorOf(bundles []config.Bundle, model string, catalogued *catalog.Price) (f floor) {
	for _, b := range bundles {
		switch own := pricesIn(b, model); {
		case own != nil:
			f.prices = append(f.prices, own...)
		case b.Budget == nil:
		case catalogued != nil:
			f.prices = append(f.prices, *catalogued)
		default:
			f.unpriced = true
		}
	}
	return f
}

// pricesIn returns a bundle's prices for a model's very name, or else for its other spellings.
func pricesIn(b config.Bundle, model string) (prices []catalog.Price) {
	isNamed := slices.ContainsFunc(b.Prices, func(p config.Price) bool { return p.Model == model })
	for _, p := range b.Prices {
		if p.Model == model || !isNamed && catalog.Canonical(p.Model) == catalog.Canonical(model) {
			prices = append(prices, priceOf(p))
		}
	}
	return prices
}

func priceOf(p config.Price) catalog.Price {
	return catalog.Price{Rates: catalog.Rates{
		Input:      p.Input,
		Output:     p.Output,
		CacheRead:  *cmp.Or(p.CacheRead, &p.Input),
		CacheWrite: *cmp.Or(p.CacheWrite, &p.Input),
	}}
}

func (f floor) isSet() bool { return f.unpriced || f.prices != nil }

// cost is the floor for one request, in USD.
func (f floor) cost(u chat.Usage) (usd float64) {
	if f.unpriced {
		usd = sessionlog.DearestCost(u)
	}
	for _, price := range f.prices {
		usd = max(usd, price.Cost(u))
	}
	return usd
}

// raise returns the price to show: the dearest of a person's own, which may be nil, and the floor's. It is nil if that
// is the estimate for a model with no price. Bills compare whole requests, so one cheap rate gains nothing either.
func (f floor) raise(own *catalog.Price) *catalog.Price {
	typical := chat.Usage{Input: 1000, Output: 1000, CacheRead: 1000, CacheWrite: 1000}
	dearest := own
	for _, price := range f.prices {
		if dearest == nil || price.Cost(typical) > dearest.Cost(typical) {
			dearest = &price
		}
	}
	if dearest != nil && f.unpriced && dearest.Cost(typical) < sessionlog.DearestCost(typical) {
		return nil
	}
	return dearest
}

// Least is what the bundles count for a request at the least, in USD, whatever its server says that it cost.
func (f Facts) Least(u chat.Usage) float64 {
	if f.own != nil && f.floor.isSet() {
		return max(f.floor.cost(u), f.own.Cost(u))
	}
	return f.floor.cost(u)
}

// Least is [Facts.Least].
func (m *Model) Least(u chat.Usage) float64 { return m.facts().Least(u) }
