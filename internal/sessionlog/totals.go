package sessionlog

import (
	"fmt"

	"chock/internal/base/text"
	"chock/internal/chat"
)

// Totals is the fold of usage events.
type Totals struct {
	// Cost is in USD, and covers the priced turns only.
	Cost         float64 `json:"cost"`
	Turns        int     `json:"turns"`
	FreeTurns    int     `json:"free_turns"`
	UnknownTurns int     `json:"unknown_turns"`
	// EstimatedTurns are the priced turns whose cost is an estimate.
	EstimatedTurns int `json:"estimated_turns,omitempty"`
	// BudgetCharge is what a budget counts beyond Cost, in USD, as for the unknown turns.
	BudgetCharge float64 `json:"budget_charge,omitempty"`
	chat.Usage
}

// Add counts one request.
func (t *Totals) Add(u ModelUsage) {
	one := Totals{Turns: 1, Usage: u.Usage}
	switch {
	case u.Billing == chat.Free:
		one.FreeTurns = 1
	case u.Cost == nil:
		one.UnknownTurns = 1
		one.BudgetCharge = u.BudgetCharge
	default:
		one.Cost = *u.Cost
		one.BudgetCharge = u.BudgetCharge
	}
	if u.Estimated {
		one.EstimatedTurns = 1
	}
	t.Merge(one)
}

// Merge adds other totals.
func (t *Totals) Merge(o Totals) {
	t.BudgetCharge = t.unknownCharge() + o.unknownCharge()
	t.Cost += o.Cost
	t.Turns += o.Turns
	t.FreeTurns += o.FreeTurns
	t.UnknownTurns += o.UnknownTurns
	t.EstimatedTurns += o.EstimatedTurns
	t.Input += o.Input
	t.Output += o.Output
	t.CacheRead += o.CacheRead
	t.CacheWrite += o.CacheWrite
}

// CostText describes the cost. An unknown one is never shown as zero.
func (t Totals) CostText() string {
	switch {
	case t.Turns > 0 && t.FreeTurns == t.Turns:
		return "free"
	case t.UnknownTurns == 0:
		return t.pricedText()
	case t.Cost == 0:
		return "unknown (" + text.Count(t.UnknownTurns, "unpriced turn") + ")"
	}
	return t.pricedText() + " + " + text.Count(t.UnknownTurns, "unpriced turn")
}

func (t Totals) pricedText() string {
	if t.EstimatedTurns > 0 {
		return Dollars(t.Cost) + " (an estimate)"
	}
	return Dollars(t.Cost)
}

// CachedPercent is the share of all the tokens sent that the provider read from its cache.
func (t Totals) CachedPercent() int { return 100 * t.CacheRead / max(t.Sent(), 1) }

// Dollars describes an amount with enough places to tell it from nothing.
func Dollars(usd float64) string {
	switch {
	case usd > 0 && usd < 0.0001:
		return "<$0.0001"
	case usd > 0 && usd < 0.1:
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
