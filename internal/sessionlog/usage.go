package sessionlog

import "chock/internal/chat"

// ModelUsage is the bill for one request.
type ModelUsage struct {
	chat.Origin
	// Purpose is "turn", "summary" or "review".
	Purpose string `json:"purpose"`
	chat.Usage
	Billing chat.Billing `json:"billing"`
	// Cost is in USD, and null when Billing is unknown.
	Cost *float64 `json:"cost"`
	// Estimated is set if the server counted no tokens, so Cost comes from the size of the text.
	Estimated bool `json:"estimated,omitempty"`
	// BudgetCharge is what a budget counts beyond Cost, in USD: an estimate for an unknown cost, or what a server's own
	// figure lacks of a bundle's price. It is no bill.
	BudgetCharge float64 `json:"budget_charge,omitempty"`
}

func (ModelUsage) Event() string { return "model.usage" }

// Charged is what a budget counts for the request, in USD.
func (u ModelUsage) Charged() float64 {
	var turn Totals
	turn.Add(u)
	return turn.Charged()
}
