package session

import (
	"time"

	"chock/internal/agent"
)

func (s *Session) agent() *agent.Agent {
	a := &agent.Agent{
		Model: s.Model, Screen: s.Screen, Log: s.gate.Log, State: &s.state, Now: time.Now,
		Subagents: subagentCosts{s}, Budget: s.budget, Renew: s.renewBudget,
		Tools: s.tools, Notices: s.takeNotices, Unfinished: s.unfinishedWork, MaxTurns: s.MaxTurns, NoNotices: s.NoNotices,
	}
	if s.trees != nil {
		a.Tools = s.trees
	}
	return a
}
