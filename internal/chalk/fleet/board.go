package fleet

import (
	"slices"

	"chock/internal/chalk/ticket"
)

// Stage is where a ticket is in one run of a fleet.
type Stage string

// The stages.
const (
	Waiting Stage = ""
	Running Stage = "running"
	Ended   Stage = "ended"
)

// Cell is one ticket on the board.
type Cell struct {
	Ticket  ticket.Name     `json:"ticket"`
	After   []ticket.Name   `json:"after,omitempty"`
	Stage   Stage           `json:"stage,omitempty"`
	Outcome *ticket.Outcome `json:"outcome,omitempty"`
	// Again is set if something changed while it ran, so an outcome short of done may be stale.
	Again bool `json:"again,omitempty"`
}

// Done reports whether the ticket needs nothing more.
func (c Cell) Done() bool { return c.Stage == Ended && c.Outcome.Done }

// Board decides what may start. It has no clock and no randomness, so a workflow can replay it.
type Board []Cell

// NewBoard has every ticket of a plan waiting.
func NewBoard(p Plan) (b Board) {
	for _, w := range p.Workstreams {
		b = append(b, Cell{Ticket: w.Ticket, After: w.After})
	}
	return b
}

// Start is a ticket to serve, and the work that it builds on.
type Start struct {
	Ticket ticket.Name    `json:"ticket"`
	After  []ticket.Prior `json:"after,omitempty"`
}

// Next marks as running what may start, in the plan's order, until most are. With 0, there is no bound.
func (b Board) Next(most int) (starts []Start) {
	running := b.count(Running)
	work := b.work()
	for i, c := range b {
		if most > 0 && running >= most {
			break
		}
		if c.Stage != Waiting || len(c.lacks(work)) > 0 {
			continue
		}
		start := Start{Ticket: c.Ticket}
		for _, prior := range c.After {
			start.After = append(start.After, ticket.Prior{Ticket: prior, Commit: work[prior]})
		}
		b[i].Stage = Running
		starts = append(starts, start)
		running++
	}
	return starts
}

// work has the commit of each ticket that is finished.
func (b Board) work() map[ticket.Name]string {
	work := map[ticket.Name]string{}
	for _, c := range b {
		if c.Stage == Ended && c.Outcome.Commit != "" {
			work[c.Ticket] = c.Outcome.Commit
		}
	}
	return work
}

func (c Cell) lacks(work map[ticket.Name]string) []ticket.Name {
	return slices.DeleteFunc(slices.Clone(c.After), func(prior ticket.Name) bool { return work[prior] != "" })
}

func (b Board) count(stage Stage) (n int) {
	for _, c := range b {
		if c.Stage == stage {
			n++
		}
	}
	return n
}

// Busy reports whether any ticket is running. After Next, false means that the fleet can go no further.
func (b Board) Busy() bool { return b.count(Running) > 0 }

func (b Board) find(name ticket.Name) *Cell {
	if i := slices.IndexFunc(b, func(c Cell) bool { return c.Ticket == name }); i >= 0 {
		return &b[i]
	}
	return nil
}

// End records how a ticket that was running stands.
func (b Board) End(name ticket.Name, o ticket.Outcome) {
	c := b.find(name)
	c.Stage = Ended
	c.Outcome = &o
	if c.Again {
		c.Again = false
		b.Retry(name)
	}
}

// Retry has a ticket that is not done served once more.
func (b Board) Retry(name ticket.Name) {
	switch c := b.find(name); {
	case c == nil || c.Done():
	case c.Stage == Running:
		c.Again = true
	default:
		c.Stage = Waiting
		c.Outcome = nil
	}
}

// Replan returns the board for a new plan. Tickets that are running or done keep their state, and all others are tried
// again.
func (b Board) Replan(next Board) Board {
	next = slices.Clone(next)
	for _, old := range b {
		if c := next.find(old.Ticket); c != nil {
			c.Stage = old.Stage
			c.Outcome = old.Outcome
			next.Retry(old.Ticket)
		} else if old.Stage == Running {
			next = append(next, old)
		}
	}
	return next
}
