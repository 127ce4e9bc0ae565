package session

import (
	"time"

	"chock/internal/agent"
)

func (s *Session) agent() *agent.Agent {
	a := &agent.Agent{
		Model: s.Model, Screen: s.Screen, Log: s.gate.Log, State: &s.state, Now: time.Now,
		Crew: spending{s}, Tools: s.tools, News: s.takeNews, Unfinished: s.reminder, MaxTurns: s.MaxTurns, NoNotices: s.NoNotices,
	}
	if s.trees != nil {
		a.Tools = s.trees
	}
	if b := s.settings.Budget; b != nil {
		if a.MaxCost = &b.MaxCost; b.SetBy != "" {
			a.BudgetNote = "that is the ceiling in " + b.SetBy
		} else if s.parent != nil {
			a.BudgetNote = "that was its slice"
		}
	}
	return a
}
