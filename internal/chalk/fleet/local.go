package fleet

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"chock/internal/chalk/chalkconf"
	"chock/internal/chalk/ticket"
)

// Fleet is one run of an epic.
type Fleet struct {
	Epic     *ticket.Epic
	Settings chalkconf.Settings
	Plan     Plan
	Base     ticket.Base

	// told is how each ticket was last said to stand.
	told map[ticket.Name]ticket.Outcome
}

// Slots is how many tickets this machine runs at once. A ticket mostly waits for its model, but its tests want a core.
func Slots(s chalkconf.Settings) int { return cmp.Or(s.MaxParallel, min(max(runtime.NumCPU(), 2), 8)) }

// RunHere serves the tickets on this machine, until none can go further.
func (f *Fleet) RunHere(ctx context.Context) (Board, error) {
	type ending struct {
		name    ticket.Name
		outcome ticket.Outcome
	}
	board := NewBoard(f.Plan)
	endings := make(chan ending)
	slots := Slots(f.Settings)
	f.Epic.Ticket.Repo.Out.Info(fmt.Sprintf("running on this machine, %d at a time (CHALK_MAX_PARALLEL); "+
		"`chalk logs TICKET -f` follows one", slots))
	look := time.NewTicker(time.Second)
	left := map[ticket.Name]ticket.Phase{}
	defer look.Stop()
	for {
		f.reportChanges(board, left)
		if ctx.Err() == nil {
			for _, start := range board.Next(slots) {
				go func() { endings <- ending{start.Ticket, f.serve(ctx, start)} }()
			}
		}
		if !board.Busy() {
			return board, context.Cause(ctx)
		}
		select {
		case e := <-endings:
			board.End(e.name, e.outcome)
			f.report(e.name, e.outcome)
			if s, err := f.Epic.Ticket.Repo.Folder(e.name).Load(); err == nil {
				left[e.name] = s.Phase
			}
		case <-look.C:
		}
	}
}

func (f *Fleet) serve(ctx context.Context, start Start) ticket.Outcome {
	w, _ := f.Plan.Find(start.Ticket)
	outcome, err := f.Epic.Ticket.Repo.Worker().Serve(ctx, w.Order(f.Epic.Ticket.State.Ticket, f.Base, start.After),
		func() { f.Epic.Ticket.Repo.Out.Info(string(w.Ticket) + " started") })
	if outcome.Phase == "" {
		return ticket.Failure(err)
	}
	if err != nil && ctx.Err() == nil {
		f.Epic.Ticket.Repo.Out.Warn(fmt.Sprintf("%s: %v", w.Ticket, err))
	}
	return outcome
}

// reportChanges takes up each held ticket that a person is running, or has finished, as at office hours.
// Left has how the fleet left each.
func (f *Fleet) reportChanges(board Board, left map[ticket.Name]ticket.Phase) {
	for _, c := range board {
		if c.Stage != Ended || c.Done() {
			continue
		}
		if s, err := f.Epic.Ticket.Repo.Folder(c.Ticket).Load(); err == nil && s.Phase != left[c.Ticket] &&
			(s.Phase == ticket.Running || s.Finished()) {
			board.Retry(c.Ticket)
		}
	}
}
