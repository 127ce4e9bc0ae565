package session

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"chock/internal/agent"
	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/tool"
)

// tree is what all the agents under one root share.
type tree struct {
	root *Session

	mu sync.Mutex
	// spent is in USD.
	spent float64
}

// count adds up what is spent. A child of this run has counted its own requests already.
func (t *tree) count(e sessionlog.Event, live bool) {
	switch b := e.Body.(type) {
	case sessionlog.ModelUsage:
		t.add(*cmp.Or(b.Cost, new(0.0)))
	case sessionlog.SubagentEnd:
		if !live {
			t.add(b.Spent.Cost)
		}
	}
}

func (t *tree) add(cost float64) (total float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spent += cost
	return t.spent
}

// spending is a session's side of agent.Crew.
type spending struct{ *Session }

func (s spending) Held() float64 {
	held := s.record.delegated().Cost
	for _, child := range s.record.subagents {
		if child.end == nil && child.Reserved != nil {
			held += *child.Reserved
		}
	}
	return held
}

func (s spending) Await(ctx context.Context) (bool, error) {
	for len(s.crew.running) > 0 {
		if err := s.await(ctx, s.crew.running[0]); err != nil {
			return false, err
		}
	}
	return len(s.record.untold()) > 0, nil
}

// Overdrawn covers the slices that other agents have overrun, which their parents learn of only later.
func (s spending) Overdrawn() error {
	if spent, budget := s.crew.add(0), s.crew.root.settings.Budget; budget != nil && spent >= budget.MaxCost {
		return fmt.Errorf("%w: all the agents together have spent %s of %s", agent.ErrBudget, sessionlog.Dollars(spent), sessionlog.Dollars(budget.MaxCost))
	}
	return nil
}

// slice is a child's budget: what it asks for, or else a share of what is left. Some always stays, to merge its work with.
func (s *Session) slice(errand tool.Errand) *float64 {
	if s.settings.Budget == nil {
		return nil
	}
	left, share := max(s.settings.Budget.MaxCost-s.state.Totals.Cost-spending{s}.Held(), 0), 0.75
	if errand.Background {
		share = 0.25
	}
	return new(min(cmp.Or(errand.MaxCost, left*share), left*0.9))
}

func (s *Session) announcePrice() {
	if billing, _ := s.Model.Bill(&chat.Usage{}); billing == chat.Unknown && s.settings.Budget != nil {
		model := s.Model.Setup().Model
		s.Screen.Warn(fmt.Sprintf("the budget cannot be enforced, because %s has no known price; add to %s, in USD per million tokens:\n"+
			".prices = .{ .{ .model = %q, .input = 3.0, .output = 15.0 } },", model, s.Dirs.OperatorFile(), model))
	}
}
