package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"chock/internal/base/text"
)

// Trace is what the folder says of one commit.
type Trace struct {
	// Commit is the whole id, or "" if no log names it.
	Commit string `json:"commit"`
	// Verified and Findings are about the whole folder, as a missing log may be one of those behind the commit.
	Verified bool      `json:"verified"`
	Findings []Finding `json:"findings"`
	Sessions []*Part   `json:"sessions"`
	Tickets  []*Part   `json:"tickets"`
}

// Part is a log, and what it had to do with a commit.
type Part struct {
	Steps []Step `json:"steps"`
	*Log
}

// Step is one thing that a session or a ticket did with a commit.
type Step struct {
	Act  Act       `json:"act"`
	To   string    `json:"to,omitempty"`
	Time time.Time `json:"time,omitzero"`
}

// Trace finds the sessions behind the commit that the options name. It fails if the prefix fits several commits.
func (a *Audit) Trace() (Trace, error) {
	t := Trace{Verified: len(a.findings) == 0, Findings: a.findings, Sessions: []*Part{}, Tickets: []*Part{}}
	var commits set[string]
	steps := stepsByLog{}
	for _, l := range a.logs {
		for _, found := range l.traces {
			commits.add(found.commit)
			t.Commit = found.commit
			steps.add(l.ID, Step{found.act, found.to, found.time})
			for _, id := range found.sessions {
				steps.add(id, Step{Act: Made})
			}
		}
	}
	if len(commits) > 1 {
		return t, fmt.Errorf("%s fits several commits (%s); give more of the id",
			a.options.Commit, text.ListSome(commits.sorted(strings.Compare)))
	}
	a.addRelatives(steps)
	for _, l := range a.logs {
		switch {
		case steps[l.ID] == nil:
		case l.isTicket:
			t.Tickets = append(t.Tickets, &Part{steps[l.ID], l})
		default:
			t.Sessions = append(t.Sessions, &Part{steps[l.ID], l})
		}
	}
	return t, nil
}

type stepsByLog map[string][]Step

func (s stepsByLog) add(id string, step Step) {
	if !slices.ContainsFunc(s[id], func(had Step) bool { return had.Act == step.Act && had.To == step.To }) {
		s[id] = append(s[id], step)
	}
}

// addRelatives adds the sessions whose work may be in that of the ones found: their subagents and their origins.
func (a *Audit) addRelatives(steps stepsByLog) {
	var queue []string
	for _, l := range a.logs {
		if steps[l.ID] != nil {
			queue = append(queue, l.ID)
		}
	}
	reach := func(id string, act Act) {
		if a.index[id] != nil && steps[id] == nil {
			steps.add(id, Step{Act: act})
			queue = append(queue, id)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		l := a.index[queue[0]]
		reach(l.ForkedFrom, Preceded)
		for _, to := range l.links {
			if to.role == subagent {
				reach(to.id, Helped)
			}
		}
	}
}
