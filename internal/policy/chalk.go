package policy

// ChalkKind is the agent_kind of what Chalk does itself, outside any agent's session.
const ChalkKind = "chalk"

// DecideForChalk answers for a push that Chalk makes itself. Starting Chalk is the person's yes to what only the
// defaults would ask about, so it takes a written rule to stop one.
func (p Policy) DecideForChalk(action string) Verdict {
	v := p.Decide(Request{Action: action, AgentKind: ChalkKind})
	if v.Layer == DefaultLayer {
		return Verdict{Rule: Rule{Action: v.Action, AgentKind: ChalkKind, Decision: Allow}, Layer: DefaultLayer}
	}
	return v
}
