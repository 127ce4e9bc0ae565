package agent

import (
	"context"
	"errors"
	"fmt"

	"chock/internal/agent/prompt"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// Budget bounds what an agent, with those below it, may spend. Amounts are in USD.
type Budget struct {
	Amount float64
	// Since is what had been spent when the budget began, which does not count against it.
	Since float64
	// Others is what agents outside this one's tree have spent of it.
	Others float64
	// Default is set if nobody set it.
	Default bool
	// Note says who set it, or how to go on.
	Note string
}

// Exhausted is the ErrBudget of an agent that has spent so much in all.
func (b Budget) Exhausted(spent sessionlog.Totals) error {
	amount := sessionlog.Dollars(b.Amount)
	switch {
	case b.Default:
		return fmt.Errorf("%w: the default of %s; %s", ErrBudget, amount, b.Note)
	case b.Others > 0:
		return fmt.Errorf("%w: all %s of it, with the other attempts; %s", ErrBudget, amount, b.Note)
	case spent.UnknownTurns == 0 && spent.BudgetCharge > 0:
		return fmt.Errorf("%w: all %s of it, at the bundle's prices; %s", ErrBudget, amount, b.Note)
	case spent.UnknownTurns > 0:
		return fmt.Errorf("%w: all %s of it, with an estimate for the unpriced turns; %s", ErrBudget, amount, b.Note)
	}
	return fmt.Errorf("%w: %s of %s; %s", ErrBudget, spent.CostText(), amount, b.Note)
}

// AllSpent is Exhausted for a caller that has no totals.
func (b Budget) AllSpent() error {
	return fmt.Errorf("%w: all %s of it; %s", ErrBudget, sessionlog.Dollars(b.Amount), b.Note)
}

// Admit is asked before a request to a model is sent. Most returns the most that it can cost, and settle is to be told
// what it did cost. Both are in USD.
type Admit func(ctx context.Context, model string, most func() float64) (settle func(usd float64), _ error)

func (a *Agent) budget() *Budget {
	if a.Budget == nil {
		return nil
	}
	return a.Budget()
}

func (a *Agent) left(b *Budget) float64 {
	return b.Amount - (a.State.Totals.Charged() + a.Subagents.Held() + b.Others - b.Since)
}

// checkBudget returns ErrBudget if the agent's own budget is spent, or its whole tree's.
func (a *Agent) checkBudget() error {
	if b := a.budget(); b != nil && a.left(b) <= 0 {
		return b.Exhausted(a.State.spent())
	}
	return a.Subagents.Overdrawn()
}

func (a *Agent) withinBudget(ctx context.Context) error {
	if billing, _ := a.Model.Bill(&chat.Usage{}); billing == chat.Free || a.checkBudget() == nil {
		return nil
	}
	// Subagents give back what they do not spend, and a request that was cut short would go uncounted.
	if _, err := a.Subagents.Await(ctx); err != nil {
		return err
	}
	if err := a.checkBudget(); !errors.Is(err, ErrBudget) || a.Renew == nil {
		return err
	}
	if err := a.Renew(ctx); err != nil {
		return err
	}
	return a.checkBudget()
}

// budgetNotices tells the agent how much budget is left, after the first cost and at each threshold. A default budget
// is seldom reached, so it is not mentioned before the first threshold.
func (a *Agent) budgetNotices() []sessionlog.Notice {
	b := a.budget()
	spent := a.State.spent().Charged()
	if b == nil || spent == 0 {
		return nil
	}
	last, told := a.State.told[budgetNotice]
	renewed := b.Since != a.noticedSince
	a.noticedSince = b.Since
	stage := b.stage(spent + b.Others)
	switch {
	case !told && b.Default && stage == 0:
		return nil
	case told && !renewed && b.stage(last.cost+a.noticedOthers) == stage:
		return nil
	}
	a.noticedOthers = b.Others
	left := min(max(a.left(b), 0), b.Amount)
	text := fmt.Sprintf("%s of the %s budget is left. The session stops when it is spent, so commit before then.",
		sessionlog.Dollars(left), sessionlog.Dollars(b.Amount))
	return []sessionlog.Notice{prompt.Notice(budgetNotice, text)}
}

// stage counts the marks that spending has passed.
func (b Budget) stage(spent float64) (stage int) {
	for _, mark := range []float64{0.5, 0.75, 0.9} {
		if spent-b.Since >= mark*b.Amount {
			stage++
		}
	}
	return stage
}
