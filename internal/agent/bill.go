package agent

import (
	"cmp"
	"fmt"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/sessionlog"
)

// Pricer prices tokens, in USD.
type Pricer interface {
	Bill(*chat.Usage) (chat.Billing, float64)
}

// floored is a Pricer under a bundle, which counts a request at no less than some amount, whatever a server says.
type floored interface {
	Least(chat.Usage) float64
}

func least(pricer Pricer, tokens chat.Usage) float64 {
	if f, ok := pricer.(floored); ok {
		return f.Least(tokens)
	}
	return 0
}

// MostCost is about the most that a request of sent tokens can cost, in USD. MaxOutput is 0 if it sets no bound.
func MostCost(pricer Pricer, sent, maxOutput int) float64 {
	const usualBound, largest = 32_000, 1_000_000
	output := min(cmp.Or(max(maxOutput, 0), usualBound), largest)
	uncached := Bill(pricer, sent, chat.Reply{Usage: &chat.Usage{Input: sent, Output: output}})
	caching := Bill(pricer, sent, chat.Reply{Usage: &chat.Usage{CacheWrite: sent, Output: output}})
	return max(uncached.Charged(), caching.Charged())
}

// Billable reports whether a request that ended so is paid for. A reply that broke off still is.
func Billable(reply chat.Reply, err error) bool {
	return err == nil || reply.Usage != nil || reply.Cost != nil || len(reply.Parts) > 0
}

// Bill prices one request of about sent tokens, and leaves its origin and purpose to the caller.
// A cost that the server reports is the cost. Without a count of tokens, the cost is estimated from the text.
// Without a price there is no cost, and a charge against the budget instead.
func Bill(pricer Pricer, sent int, reply chat.Reply) sessionlog.ModelUsage {
	var u sessionlog.ModelUsage
	if r := reply.Usage; r != nil { // a negative count must not give money back
		u.Usage = chat.Usage{
			Input: max(r.Input, 0), Output: max(r.Output, 0),
			CacheRead: max(r.CacheRead, 0), CacheWrite: max(r.CacheWrite, 0),
		}
	}
	tokens := u.Usage
	counted := u.Sent() > 0
	if !counted {
		tokens.Input = sent
		tokens.Output = max(tokens.Output, replySize(reply)/chat.BytesPerToken)
	}
	billing, cost := pricer.Bill(&tokens)
	switch {
	case reply.Cost != nil && (*reply.Cost > 0 || billing != chat.Free):
		u.Billing = chat.Priced
		u.Cost = reply.Cost
		u.BudgetCharge = max(least(pricer, tokens)-*reply.Cost, 0)
	case billing == chat.Unknown:
		u.Billing = chat.Unknown
		u.BudgetCharge = max(sessionlog.DearestCost(tokens), least(pricer, tokens))
	default:
		u.Billing = billing
		u.Cost = &cost
		u.Estimated = billing == chat.Priced && !counted
	}
	return u
}

// replySize is the number of bytes that the model wrote, its reasoning included.
func replySize(reply chat.Reply) int {
	size := chat.Message{Parts: reply.Parts}.Size()
	for _, part := range reply.Parts {
		size += len(part.Opaque)
	}
	for _, field := range reply.Extra {
		size += len(field)
	}
	return size
}

// PriceAdvice tells the person how a model with no price is counted, and how to give its price in a file.
// Under a bundle's budget, only the bundle can give a lower one.
func PriceAdvice(model, file string, budgetedBy *config.Bundle) string {
	if budgetedBy != nil {
		file = budgetedBy.String()
	}
	return fmt.Sprintf("%s has no known price, so the budget counts it as the dearest current model; "+
		"give its price in %s, in USD per million tokens (0 if it is free):\n"+
		".prices = .{ .{ .model = %q, .input = 3.0, .output = 15.0 } },", text.Line(model), file, model)
}
