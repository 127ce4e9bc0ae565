package audit

import (
	"cmp"
	"fmt"
	"slices"

	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// link says that another log must be in the folder.
type link struct {
	id   string
	role role
	// head, if set, is the hash of a line at which one of that log's runs ended.
	head string
}

// role is what the other log is to the one that speaks of it.
type role string

const (
	subagent      role = "subagent"
	attempt       role = "rival attempt"
	ticketSession role = "session"
	// unstarted is a subagent that failed before its first request, and so may have no log.
	unstarted role = "unstarted subagent"
)

// addLinks follows the other logs that this one speaks of.
func (f *fold) addLinks(body sessionlog.Body) {
	add := func(id string, r role, head string) {
		if id != "" {
			f.log.links = append(f.log.links, link{clip(id), r, clip(head)})
		}
	}
	switch b := body.(type) {
	case sessionlog.SubagentStart:
		add(b.Session, subagent, "")
	case sessionlog.SubagentEnd:
		if b.Spent.Turns == 0 && b.Outcome == sessionlog.Fault.Outcome() {
			add(b.Session, unstarted, "")
		}
	case sessionlog.AttemptChosen:
		for _, ranked := range b.Ranking {
			if ranked.Spent.Turns > 0 {
				add(ranked.Session, attempt, "")
			}
		}
	case sessionlog.TicketSession:
		add(b.Session, ticketSession, b.Head)
	case sessionlog.TicketPush:
		for _, commit := range b.Commits {
			for _, id := range commit.Sessions {
				add(id, ticketSession, "")
			}
		}
	}
}

// index holds the copy that counts of each log, by its id.
type index map[string]*Log

// newIndex chooses among the copies of each log, and names those that do not agree with the longest.
func newIndex(logs []*Log) index {
	chosen := index{}
	longest := index{}
	for _, l := range logs {
		if rival := chosen[l.ID]; rival == nil || compareCopies(l, rival) > 0 {
			chosen[l.ID] = l
		}
		if rival := longest[l.ID]; l.isIntact() && (rival == nil || l.events > rival.events) {
			longest[l.ID] = l
		}
	}
	for _, l := range logs {
		switch other := longest[l.ID]; {
		case l.Status != seal.Sealed: // it is named already
		case !slices.Contains(other.ends, l.lastHash()):
			l.find(Conflict, l.ID, "it has the id of "+other.Path+", and other events")
		case l.events < other.events:
			l.find(Shortened, l.ID, fmt.Sprintf("it ends at event %d, and its copy %s goes on to event %d",
				l.events-1, other.Path, other.events-1))
		}
	}
	return chosen
}

// compareCopies ranks a sealed copy above an intact one, and that above a broken one. Then the longer wins.
func compareCopies(a, b *Log) int {
	rank := func(l *Log) int {
		switch {
		case l.Status == seal.Sealed:
			return 2
		case l.isIntact():
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.events, b.events))
}

func (l *Log) isIntact() bool { return l.Status != seal.Broken }

func (l *Log) lastHash() string { return l.ends[len(l.ends)-1] }

// checkLinks holds each log against what the others say of it. The logs are those that count, in order.
func (ix index) checkLinks(logs []*Log) {
	type pair struct{ from, to string }
	named := set[pair]{}
	ofTickets := set[string]{}
	for _, l := range logs {
		for _, to := range l.links {
			named.add(pair{l.ID, to.id})
			if to.role == ticketSession {
				ofTickets.add(to.id)
			}
		}
		ix.checkLinksOf(l)
	}
	for _, l := range logs {
		switch parent := ix[l.Parent]; {
		// Chalk has kept a log for each ticket for as long as runs have said who began them.
		case l.Parent == "" && l.ranForTicket && len(l.Claims) > 0 && !ofTickets.has(l.ID):
			l.find(Missing, l.ID, "no ticket's log names this session, so its ticket's log is missing or cut back")
		case l.Parent == "":
		case parent == nil:
			l.find(Missing, l.Parent, "the folder lacks the log of its parent, "+l.Parent)
		case parent.Status == seal.Sealed && !named.has(pair{parent.ID, l.ID}):
			parent.find(Shortened, parent.ID, "it ends before the start of its subagent "+l.ID)
		}
	}
}

func (ix index) checkLinksOf(l *Log) {
	excused := set[string]{}
	for _, to := range l.links {
		if to.role == unstarted {
			excused.add(to.id)
		}
	}
	for _, to := range l.links {
		other := ix[to.id]
		switch {
		case other == nil && !excused.has(to.id):
			l.find(Missing, to.id, fmt.Sprintf("the folder lacks the log of its %s %s", to.role, to.id))
			excused.add(to.id)
		case other == nil:
		case to.head != "" && other.Status == seal.Sealed && !slices.Contains(other.ends, to.head):
			other.find(Conflict, other.ID, "it is not the log that its ticket recorded in "+l.Path)
		case to.role == ticketSession:
			other.Ticket = cmp.Or(other.Ticket, l.Ticket)
		}
	}
}
