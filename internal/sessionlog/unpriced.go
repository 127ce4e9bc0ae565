package sessionlog

import "chock/internal/chat"

// DearestCost is what the tokens would cost, in USD, with the dearest model of the vendors' current generation.
// A budget counts a turn that has no price so. A test in package provider holds these prices to the catalogue.
func DearestCost(u chat.Usage) float64 {
	const input, output, cacheRead, cacheWrite = 10, 50, 1, 12.5 // per million tokens
	sent := float64(u.Input)*input + float64(u.CacheRead)*cacheRead + float64(u.CacheWrite)*cacheWrite
	return (sent + float64(u.Output)*output) / 1e6
}

// Charged is what a budget counts, in USD: the known cost, and an estimate for the turns of unknown cost.
func (t Totals) Charged() float64 { return t.Cost + t.unknownCharge() }

func (t Totals) unknownCharge() float64 {
	if t.BudgetCharge > 0 || t.UnknownTurns == 0 {
		return t.BudgetCharge
	}
	// Older records have no charge, and do not say which tokens were unpriced. Each turn is given an equal share.
	share := float64(t.UnknownTurns) / float64(max(t.Turns, t.UnknownTurns))
	return DearestCost(t.Usage) * share
}

// ChargedText describes what a budget has counted. It gives no figure for the turns of unknown cost.
func (t Totals) ChargedText() string {
	switch {
	case t.UnknownTurns == 0:
		return Dollars(t.Cost)
	case t.Cost == 0:
		return "an unknown sum"
	}
	return Dollars(t.Cost) + " and an unknown sum"
}
