package session

import (
	"testing"

	"chock/internal/sessionlog"
)

func TestWhereTheDefaultBudgetBeginsAgain(t *testing.T) {
	run := sessionlog.SessionConfig{}
	turn := sessionlog.ModelUsage{Cost: new(10.0)}
	answer := func(yes bool) sessionlog.Body { return sessionlog.ApprovalAnswer{Action: renewAction, Allowed: yes} }
	end := func(reason sessionlog.Reason) sessionlog.Body { return sessionlog.SessionEnd{Reason: reason} }
	for name, c := range map[string]struct {
		events []sessionlog.Body
		used   float64
	}{
		"at a resume":       {[]sessionlog.Body{run, turn, end(sessionlog.OverBudget), run, turn}, 10},
		"after a kill":      {[]sessionlog.Body{run, turn, run, turn}, 10},
		"at a yes":          {[]sessionlog.Body{run, turn, answer(true), turn}, 10},
		"not at a no":       {[]sessionlog.Body{run, turn, answer(false), turn}, 20},
		"not at a handover": {[]sessionlog.Body{run, turn, end(sessionlog.HandedOver), run, turn}, 20},
	} {
		s := newSession(Options{}, sessionlog.Ref{}, parts{})
		for _, body := range c.events {
			s.subagents.count(sessionlog.Event{Body: body}, false)
		}
		if used := s.subagents.spent - s.budget().current().Since; used != c.used {
			t.Errorf("%s: %v is used, want %v", name, used, c.used)
		}
	}
}
