// Package reportcard adds up what tickets cost and what they achieved, and draws that as one HTML page.
//
// [Gather] collects the evidence from the store, the run files and the logs, and notes what is missing. The [Card] is
// computed from that evidence alone.
package reportcard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"chock/internal/base/text"
	"chock/internal/chalk/ticket"
	"chock/internal/sessionlog"
)

// Entry is one session of a ticket.
type Entry struct {
	ticket.Session
	Ticket ticket.Name
}

// Evidence is all that a card is made from.
type Evidence struct {
	Repository string
	// From is the first moment that counts, and Now the last.
	From, Now time.Time
	// Entries are oldest first.
	Entries []Entry
	// States holds the state of each ticket that has run files on this machine.
	States map[ticket.Name]*ticket.State
	// Checked counts the entries that were held to their logs, and Gaps say what is missing.
	Checked int
	Gaps    []string
}

// Gather reads the last days of a repository from the store, the run files and the session logs.
func Gather(r *ticket.Repo, days int, now time.Time) Evidence {
	identity := r.Identity()
	year, month, day := now.Date()
	e := Evidence{
		Repository: identity.Name,
		From:       time.Date(year, month, day-days+1, 0, 0, 0, 0, now.Location()),
		Now:        now,
		States:     map[ticket.Name]*ticket.State{},
	}
	entries := map[string]Entry{}
	damaged := 0
	records, err := r.Store.Records(e.From)
	if err != nil {
		e.Gaps = append(e.Gaps,
			fmt.Sprintf("Records are missing, so only this machine's run files are counted: %v.", err))
	}
	for _, record := range records {
		one := Entry{Ticket: ticket.Name(record.Ticket)}
		if !record.Repository.Is(identity) {
			continue
		}
		if json.Unmarshal(record.Body, &one.Session) != nil || one.ID != record.ID {
			damaged++
		} else {
			entries[one.ID] = one
		}
	}
	if damaged > 0 {
		e.Gaps = append(e.Gaps,
			fmt.Sprintf("Records are missing: %s in the database cannot be read.", text.Count(damaged, "session")))
	}
	e.addRunFiles(r, entries)
	e.Entries = slices.SortedFunc(maps.Values(entries), func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	e.checkLogs(sessionlog.Store(r.Dirs.Sessions()))
	return e
}

// addRunFiles adds the sessions that the database lacks, as those that are running.
func (e *Evidence) addRunFiles(r *ticket.Repo, entries map[string]Entry) {
	var troubled []string
	add := func(name ticket.Name, folder ticket.Folder) *ticket.State {
		s, err := folder.Load()
		if err != nil {
			e.Gaps = append(e.Gaps, err.Error()+".")
			return nil
		}
		recent := slices.DeleteFunc(slices.Clone(s.Sessions),
			func(one ticket.Session) bool { return one.Started().Before(e.From) })
		for _, one := range recent {
			if stored, ok := entries[one.ID]; !ok || stored.Lost && !one.Lost {
				entries[one.ID] = Entry{one, name}
			}
		}
		if s.RecordsMissing && len(recent) > 0 {
			troubled = append(troubled, string(name))
		}
		return s
	}
	for _, name := range r.Names() {
		if s := add(name, r.Folder(name)); s != nil {
			e.States[name] = s
		}
	}
	for _, name := range r.Epics().Names() {
		add(name, r.Epics().Folder(name))
	}
	if len(troubled) > 0 {
		e.Gaps = append(e.Gaps, fmt.Sprintf("Records are missing from the database, "+
			"which was away during runs of %s. Their run files are counted in its place.", text.ListSome(troubled)))
	}
}

// checkLogs takes a session's usage from its log, where this machine has that.
func (e *Evidence) checkLogs(store sessionlog.Store) {
	refs, _ := store.List("") // after an error no log is checked, and the card says so
	var differ, lost []string
	for i, one := range e.Entries {
		at, found := slices.BinarySearchFunc(refs, one.ID,
			func(r sessionlog.Ref, id string) int { return cmp.Compare(r.ID, id) })
		var summary sessionlog.Summary
		if found {
			summary = refs[at].Summarize()
		}
		if !found || summary.State == sessionlog.Damaged {
			if one.Lost {
				lost = append(lost, one.ID)
			}
			continue
		}
		totals := summary.Totals
		if !sameSpend(totals, one.Totals) { // the record includes subagents, whose logs take longer to read
			totals = refs[at].Tree().Total
		}
		if one.Head != "" && !sameSpend(totals, one.Totals) {
			differ = append(differ, one.ID)
		}
		e.Entries[i].Totals = totals
		e.Checked++
	}
	if len(lost) > 0 {
		e.Gaps = append(e.Gaps, fmt.Sprintf("Records are missing for %s on workers that died, "+
			"so that spend is not counted: %s.", text.Count(len(lost), "session"), text.ListSome(lost)))
	}
	if len(differ) > 0 {
		e.Gaps = append(e.Gaps, fmt.Sprintf("The record and the log disagree for %s, and the log is counted; "+
			"`chock sessions verify` checks one: %s.", text.Count(len(differ), "session"), text.ListSome(differ)))
	}
}

func sameSpend(a, b sessionlog.Totals) bool {
	return a.Usage == b.Usage && math.Abs(a.Cost-b.Cost) <= 1e-9
}
