package session

import (
	"time"

	"chock/internal/agent"
)

// agent returns the turn loop, wired to this session.
func (s *Session) agent() *agent.Agent {
	a := &agent.Agent{
		Model:      s.Model,
		Screen:     s.Screen,
		Log:        s.gate.Log,
		State:      &s.state,
		Now:        time.Now,
		Subagents:  subagentCosts{s},
		Budget:     s.budget().current,
		Renew:      s.budget().renew,
		Admit:      s.admission(&s.gate),
		Tools:      steppedTools{s.tools, s},
		Notices:    s.notices.take,
		Unfinished: s.unfinished,
		SendBack:   s.sendBack,
		MaxTurns:   s.MaxTurns,
		NoNotices:  s.NoNotices,
	}
	if s.report != nil {
		a.Done = s.report.Given
	}
	return a
}
