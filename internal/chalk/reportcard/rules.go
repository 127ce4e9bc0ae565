package reportcard

import (
	"maps"
	"slices"

	"chock/internal/chalk/ticket"
)

// Ruled is what one rule of CHALK_FP_RULES=on would have done to the retries that really followed it.
type Ruled struct {
	Verdict ticket.Verdict `json:"verdict"`
	// Rightly counts the goals whose retries all failed, and Saved is what those retries cost, in USD.
	Rightly int     `json:"rightly_stopped"`
	Saved   float64 `json:"saved"`
	// Wrongly counts the goals that a retry went on to reach.
	Wrongly int `json:"wrongly_stopped"`
}

// ruled follows each goal from the first verdict that would have stopped it.
func ruled(entries []Entry) []Ruled {
	all := []Ruled{{Verdict: ticket.Repeat}, {Verdict: ticket.NoChange}, {Verdict: ticket.DejaVu}}
	for _, tries := range goals(entries) {
		for i, e := range tries[:len(tries)-1] { // after the last, there was nothing to stop
			rule := slices.IndexFunc(all, func(r Ruled) bool { return r.Verdict == e.Verdict })
			if rule < 0 {
				continue
			}
			if last := tries[len(tries)-1]; last.Commit != "" {
				all[rule].Wrongly++
			} else if last.failed() {
				all[rule].Rightly++
				for _, spared := range tries[i+1:] {
					all[rule].Saved += spared.Cost
				}
			}
			break
		}
	}
	return all
}

// goals groups each attempt with its retries.
func goals(entries []Entry) (all [][]Entry) {
	open := map[ticket.Name][]Entry{}
	for _, e := range entries {
		if !e.attempt() {
			continue
		}
		if tries := open[e.Ticket]; len(tries) > 0 && e.Retry != tries[len(tries)-1].Retry+1 {
			all = append(all, tries)
			open[e.Ticket] = nil
		}
		open[e.Ticket] = append(open[e.Ticket], e)
	}
	for _, name := range slices.Sorted(maps.Keys(open)) {
		all = append(all, open[name])
	}
	return all
}
