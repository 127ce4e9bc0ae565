package session

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"chock/internal/agent"
	"chock/internal/agent/tool"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/protocol"
	"chock/internal/runenv"
	"chock/internal/sessionlog"
)

// renewAction names the question whether to spend as much again. No rule answers it.
const renewAction = "budget.renew"

// rounding allows for an agent adding up the same costs in another order.
const rounding = 1e-9

// sharedBudget is what all the agents under one root share.
type sharedBudget struct {
	root *Session

	mu sync.Mutex
	// spent is what the budget counts, in USD, and renewedAt is what that was when the default budget last began.
	spent, renewedAt float64
	// declined is set if the person refused to renew the default budget, and has sent no message since.
	declined bool
	// handedOver is set if the last run ended in a handover, so the next one goes on with its budget.
	handedOver bool
	// interrupted holds the children that an earlier run left unsettled.
	interrupted map[string]bool
}

// pool returns the budget that the root shares with other attempts, or nil.
func (t *sharedBudget) pool() *pooledBudget {
	if !t.root.Attempt.competes() {
		return nil
	}
	return &t.root.Attempt.Rivals.budget
}

// count adds up what is spent. A child of this run has counted its own requests already.
func (c *subagents) count(e sessionlog.Event, live bool) {
	if pool := c.pool(); pool != nil && live {
		pool.fold(e)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch b := e.Body.(type) {
	case sessionlog.ModelUsage:
		c.spent += b.Charged()
	case sessionlog.SubagentEnd:
		if !live {
			c.spent += b.Spent.Charged()
		}
	}
	if c.depth == 0 {
		c.foldRenewal(e, live)
	}
}

// foldRenewal follows the root's log to find where the default budget last began.
func (t *sharedBudget) foldRenewal(e sessionlog.Event, live bool) {
	switch b := e.Body.(type) {
	case sessionlog.SessionConfig:
		if !t.handedOver {
			t.renewedAt = t.spent
		}
		t.handedOver = false
		t.declined = false
	case sessionlog.SessionEnd:
		t.handedOver = b.Reason == sessionlog.HandedOver
	case sessionlog.UserMessage:
		t.declined = false
	case sessionlog.ApprovalAnswer:
		if b.Action == renewAction && b.Allowed {
			t.renewedAt = t.spent
		} else if b.Action == renewAction {
			t.declined = true
		}
	case sessionlog.SubagentStart:
		if t.interrupted == nil {
			t.interrupted = map[string]bool{}
		}
		t.interrupted[b.Session] = !live
	case sessionlog.SubagentEnd:
		if live && t.interrupted[b.Session] { // it was collected in this run, but spent its money in an earlier one
			t.renewedAt += b.Spent.Charged()
		}
		delete(t.interrupted, b.Session)
	}
}

func (t *sharedBudget) add(cost float64) (total float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spent += cost
	return t.spent
}

// budgeter works out what an agent may still spend.
type budgeter struct {
	s *Session
}

func (s *Session) budget() budgeter { return budgeter{s} }

// current is the agent's own. It is nil for a subagent that has no slice, and draws on its root's default budget.
func (bg budgeter) current() *agent.Budget {
	budget := bg.alone()
	if pool := bg.s.subagents.pool(); pool != nil && bg.s.parent == nil {
		own := bg.s.subagents.add(0)
		spent, since := pool.state()
		budget.Others = max(spent-own, 0)
		if budget.Default {
			budget.Since = since
		}
	}
	return budget
}

// alone is current without the other attempts.
func (bg budgeter) alone() *agent.Budget {
	set := bg.s.settings.Budget
	switch {
	case set == nil && bg.s.parent != nil:
		return nil
	case set == nil:
		bg.s.subagents.mu.Lock()
		defer bg.s.subagents.mu.Unlock()
		note := "`chock run --continue` gives as much again, and .budget.max_cost in chock.zon sets another"
		return &agent.Budget{Amount: runenv.DefaultBudget, Since: bg.s.subagents.renewedAt, Default: true, Note: note}
	case set.SetBy != "":
		return &agent.Budget{Amount: set.MaxCost, Note: "that is the ceiling in " + set.SetBy}
	case bg.s.parent != nil:
		return &agent.Budget{Amount: set.MaxCost, Note: "that was its slice"}
	}
	return &agent.Budget{Amount: set.MaxCost, Note: "raise .budget.max_cost in " + config.ProjectFile + " to go on"}
}

// renew asks the person whether to go on once the default budget is spent. A budget that someone set is final.
func (bg budgeter) renew(ctx context.Context) error {
	root := bg.s.subagents.root
	if root.settings.Budget != nil || !root.gate.Attended() || !bg.s.subagents.awaitsRenewal() {
		return nil
	}
	ask := func() error { return root.budget().askToRenew(ctx) }
	if pool := bg.s.subagents.pool(); pool != nil {
		ask = func() error { return pool.inTurn(ctx, func() error { return root.budget().askToRenew(ctx) }) }
	}
	if bg.s == root {
		return ask()
	}
	return root.gate.WhileIdle(ctx, ask)
}

// awaitsRenewal reports whether the default budget is spent, and the person has yet to say if they want to go on.
func (t *sharedBudget) awaitsRenewal() bool {
	if pool := t.pool(); pool != nil {
		return pool.awaitsRenewal()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.declined && t.spent-t.renewedAt > runenv.DefaultBudget-rounding
}

// askToRenew logs the answer, which foldRenewal acts on. Another agent may have asked while this one waited its turn.
func (bg budgeter) askToRenew(ctx context.Context) error {
	if !bg.s.subagents.awaitsRenewal() {
		return nil
	}
	amount := sessionlog.Dollars(runenv.DefaultBudget)
	question := approval.Question{
		Action: renewAction,
		Detail: []string{
			"the default budget of " + amount + " is spent",
			".budget.max_cost in " + config.ProjectFile + " sets another",
		},
		Prompt: "Go on, with another " + amount + "?",
	}
	_, err := bg.s.gate.Choose(ctx, question, []protocol.Choice{protocol.No, protocol.Yes})
	return err
}

// subagentCosts is a session's side of agent.Crew.
type subagentCosts struct{ *Session }

func (s subagentCosts) Held() float64 {
	held := s.record.Delegated().Charged()
	for _, child := range s.record.Subagents {
		if child.End == nil && child.Reserved != nil {
			held += *child.Reserved
		}
	}
	return held
}

func (s subagentCosts) Await(ctx context.Context) (bool, error) {
	for len(s.subagents.running) > 0 {
		if err := s.subagents.await(ctx, s.subagents.running[0]); err != nil {
			return false, err
		}
	}
	return len(s.record.Untold()) > 0, nil
}

// Overdrawn covers what other agents have spent, which their parents learn of only later.
func (s subagentCosts) Overdrawn() error {
	budget := s.subagents.root.budget().current()
	switch {
	case s.subagents.add(0)+budget.Others-budget.Since < budget.Amount:
		return nil
	case budget.Default:
		return budget.Exhausted(sessionlog.Totals{})
	}
	return fmt.Errorf("%w: all the agents together have used up %s", agent.ErrBudget, sessionlog.Dollars(budget.Amount))
}

// reserve returns a child's budget: what it asks for, or otherwise a share of what is left. The parent always keeps
// some, to merge the child's work with. Under the default budget, a child that asks for no amount gets nil and shares
// the root's, so that it can go on when that is renewed.
func (bg budgeter) reserve(task tool.SubagentTask) *float64 {
	if bg.s.settings.Budget == nil && task.MaxCost == 0 {
		return nil
	}
	var left float64
	if own := bg.s.settings.Budget; own != nil {
		left = own.MaxCost - bg.current().Others - bg.s.state.Totals.Charged() - subagentCosts{bg.s}.Held()
	} else {
		shared := bg.s.subagents.root.budget().current()
		left = shared.Amount - (bg.s.subagents.add(0) + shared.Others - shared.Since)
	}
	left = max(left, 0)
	share := 0.75
	if task.Background {
		share = 0.25
	}
	return new(min(cmp.Or(task.MaxCost, left*share), left*0.9))
}
