package session

import (
	"context"
	"math"
	"sync"

	"chock/internal/runenv"
	"chock/internal/sessionlog"
)

// pooledBudget counts what all the attempts at a task have spent, in all their runs.
//
// The default budget comes in whole portions. A run may use up the portion that it starts in, so a resume after a kill
// gets only what was left, and one after the budget's end gets the next portion. No state is needed beyond the costs.
type pooledBudget struct {
	// asking has a token while one of the attempts asks for another portion.
	asking chan struct{}

	mu sync.Mutex
	// spent is in USD, and since is where the current portion began.
	spent, since float64
	// declined is set if the person refused another portion.
	declined bool
}

func (p *pooledBudget) begin(spent float64) {
	p.asking = make(chan struct{}, 1)
	p.spent = spent
	p.nextPortion()
}

func (p *pooledBudget) nextPortion() {
	p.since = math.Floor((p.spent+rounding)/runenv.DefaultBudget) * runenv.DefaultBudget
}

// fold takes in an event of this run, from any agent of any attempt.
func (p *pooledBudget) fold(e sessionlog.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch b := e.Body.(type) {
	case sessionlog.ModelUsage:
		p.spent += b.Charged()
	case sessionlog.ApprovalAnswer:
		if b.Action == renewAction && b.Allowed {
			p.nextPortion()
		} else if b.Action == renewAction {
			p.declined = true
		}
	}
}

func (p *pooledBudget) state() (spent, since float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spent, p.since
}

func (p *pooledBudget) awaitsRenewal() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.declined && p.spent-p.since > runenv.DefaultBudget-rounding
}

// inTurn runs ask while no other attempt does, so that one answer serves them all.
func (p *pooledBudget) inTurn(ctx context.Context, ask func() error) error {
	select {
	case p.asking <- struct{}{}:
		defer func() { <-p.asking }()
		return ask()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
