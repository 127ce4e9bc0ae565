package policy

// ChalkKind is the agent_kind of what Chalk does itself, outside any agent's session.
const ChalkKind = "chalk"

// DecideForChalk answers for a push that Chalk makes itself. Starting Chalk is the person's yes to what only the
// defaults would ask about, so it takes a written rule to stop one.
func (p Policy) DecideForChalk(action string) Verdict {
	req := Request{Action: action, AgentKind: ChalkKind}
	v := p.Decide(req)
	if v.Layer == DefaultLayer {
		v = p.Cap(req) // a ceiling that is looser than the defaults still holds
		if !v.Capped {
			v = Verdict{Rule: Rule{Action: Pattern(action), AgentKind: ChalkKind, Decision: Allow}, Layer: DefaultLayer}
		}
	}
	if action != GitForcePush {
		return v
	}
	if push := p.DecideForChalk(GitPush); push.Decision.Stricter(v.Decision) { // a forced push is a push too
		return push
	}
	return v
}
