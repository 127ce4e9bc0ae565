// Package approval is the gate that every action of a session passes.
//
// A [Gate] asks package policy for a decision. If that is to ask, it asks the user or a reviewing agent. It logs each
// question and answer, and returns a [Refusal] for a no. A subagent's gate has its parent's above it, and the stricter
// answer wins.
package approval

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"chock/internal/base/text"
	"chock/internal/policy"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// Refusal is a no, with its reason.
type Refusal struct{ Action, Why string }

func (r *Refusal) Error() string { return r.Action + " was refused: " + r.Why }

// Gate decides each action of one session.
type Gate struct {
	Policy policy.Policy
	Model  string
	// Kind is the agent's kind in the policy, if it is not the main one.
	Kind string
	// Parent is the gate of the agent that started this one. No answer here is looser than its own.
	Parent *Gate
	// Reviewer, if set, judges the acts that the policy gives to an agent.
	Reviewer func(context.Context, Question) (Opinion, error)
	// Approver is nil when nobody is there.
	Approver Approver
	Log      func(...sessionlog.Body) error
	// Save stores a rule that allows the action in this project.
	Save func(action string)

	// granted holds the actions that have a yes for the session, as keys.
	granted sync.Map
	// allowed holds the patterns that the person has allowed during the run, as keys.
	allowed sync.Map
	floor   turnLock
	// promises is replaced whole, as the proxy reads it at any time.
	promises atomic.Pointer[sessionlog.Promises]
	promised atomic.Int64
	// planning is set if the person has made the session read-only,
	// and switched is the model that they chose in place of Model.
	planning atomic.Bool
	switched atomic.Pointer[string]
	// hasAllowCommand is set if the person can type /allow.
	hasAllowCommand atomic.Bool
}

// Fold takes in one event, so that an answer for the session outlasts a handover.
func (g *Gate) Fold(e sessionlog.Event) {
	if a, ok := e.Body.(sessionlog.ApprovalAnswer); ok && a.Allowed &&
		(a.Answer == protocol.YesForSession.Name || a.Answer == protocol.YesAndSave.Name) {
		g.granted.Store(a.Action, true)
	}
	if a, ok := e.Body.(sessionlog.PolicyAllow); ok {
		g.allowed.Store(policy.Pattern(a.Action), true)
		g.promised.Add(1) // the proxy then forgets its refusals
	}
	if p, ok := e.Body.(sessionlog.Promise); ok {
		g.promise(p)
	}
	if mode, ok := e.Body.(sessionlog.PlanMode); ok {
		g.planning.Store(mode.On)
	}
}

// Switch has the rules for another model hold from now on.
func (g *Gate) Switch(model string) { g.switched.Store(&model) }

// Planning reports whether the session is read-only.
func (g *Gate) Planning() bool { return g.planning.Load() }

// Decide returns what the rules say about q, without asking.
func (g *Gate) Decide(q Question) policy.Verdict {
	own := g.Bound().Decide(g.request(q))
	if g.Parent == nil {
		return own
	}
	return within(own, g.Parent.Decide(q))
}

// Cap returns the most that the ceilings and promises allow q.
func (g *Gate) Cap(q Question) policy.Verdict {
	own := g.Bound().Cap(g.request(q))
	if g.Parent == nil {
		return own
	}
	return within(own, g.Parent.Cap(q))
}

func within(own, parents policy.Verdict) policy.Verdict {
	if !parents.Decision.Stricter(own.Decision) {
		return own
	}
	if parents.Layer == policy.PromiseLayer {
		parents.Layer = "the promises of an agent above this one"
	}
	return parents
}

// isGranted reports a yes for the session. An ancestor's counts too, unless this agent promised to ask.
func (g *Gate) isGranted(q Question) bool {
	_, own := g.granted.Load(q.Action)
	return own || g.Parent != nil && g.Parent.isGranted(q) && g.Bound().Cap(g.request(q)).Layer != policy.PromiseLayer
}

func (g *Gate) request(q Question) policy.Request {
	return policy.Request{
		Action:    q.Action,
		Tool:      q.Tool,
		Model:     *cmp.Or(g.switched.Load(), &g.Model),
		AgentKind: cmp.Or(g.Kind, "main"),
		Host:      q.Host,
		Private:   q.Private,
		Serves:    q.Serves,
		TrustKey:  q.TrustKey,
	}
}

// wouldAsk reports whether Permit would wait for a person or a reviewer.
func (g *Gate) wouldAsk(q Question) bool {
	d := g.Decide(q).Decision
	return d == policy.AgentReview || g.Attended() && (d == policy.AgentThenHuman || d == policy.Ask && !g.isGranted(q))
}

// WouldAskUser reports whether Permit would put the question to a person, and to nobody else.
func (g *Gate) WouldAskUser(q Question) bool {
	return g.Decide(q).Decision == policy.Ask && g.wouldAsk(q)
}

// Closed reports whether Permit is sure to refuse.
func (g *Gate) Closed(q Question) bool {
	d := g.Decide(q).Decision
	return d == policy.Deny || !g.Attended() && (d == policy.AgentThenHuman || d == policy.Ask && !g.isGranted(q))
}

// Permit returns nil if the act may happen, and a *Refusal if it may not.
func (g *Gate) Permit(ctx context.Context, q Question) error {
	v := g.Decide(q)
	q.Prompt = cmp.Or(q.Prompt, "Allow "+q.Action+"?")
	rule := v.Source()
	choices := []protocol.Choice{protocol.No, protocol.Yes, protocol.YesForSession, protocol.YesAndSave}
	if g.Cap(q).Capped { // no saved rule would help
		choices = choices[:3]
	}
	nobody := func() string { return "it needs a yes and nobody is at a terminal; " + g.HowToAllow(q) }
	switch {
	case v.Unnamed():
		why := "its address is private, and no rule names that host exactly; " + g.HowToAllow(q)
		return g.logAnswer(q, protocol.No.Name, "rule", "a private address that no rule names", why)
	case v.Decision == policy.Deny && v.Untrusted:
		return g.logAnswer(q, protocol.No.Name, "rule", rule, rule+" denies it; "+g.HowToAllow(q))
	case v.Decision == policy.Deny:
		return g.logAnswer(q, protocol.No.Name, "rule", rule, rule+" denies it")
	case v.Decision == policy.AgentThenHuman && !g.Attended(): // a review would be wasted
		return g.ask(ctx, q, choices[:2], nobody())
	case v.Decision == policy.AgentReview && q.NeedsUser == "":
		return g.review(ctx, q, rule)
	case v.Decision == policy.AgentThenHuman:
		return g.reviewThenAsk(ctx, q, rule)
	case q.NeedsUser != "":
		return g.ask(ctx, q, []protocol.Choice{protocol.No, protocol.Yes},
			q.NeedsUser+", which needs a person's yes whatever the rules say, and nobody is at a terminal")
	case v.Decision == policy.Allow && !q.Logged:
		return nil // the call's own event is record enough
	case v.Decision == policy.Allow:
		return g.logAnswer(q, protocol.Yes.Name, "rule", rule, "")
	case g.isGranted(q):
		return g.logAnswer(q, protocol.Yes.Name, "session", "", "")
	}
	return g.ask(ctx, q, choices, nobody())
}

// Attended reports whether a question would reach a person.
func (g *Gate) Attended() bool { return g.Approver != nil && g.Approver.Present() }

// Grant carries over a yes that was given before the session changed hands.
func (g *Gate) Grant(action string) { g.granted.Store(action, true) }

// Revoke drops every yes that was given for the session.
func (g *Gate) Revoke() {
	g.granted.Clear()
	g.allowed.Clear()
}

func (g *Gate) ask(ctx context.Context, q Question, choices []protocol.Choice, ifNobody string) error {
	a, err := g.askApprover(ctx, q, choices)
	switch {
	case err != nil:
		return err
	case a.By == protocol.Nobody:
		return g.logAnswer(q, protocol.No.Name, protocol.Nobody, "", cmp.Or(ifNobody, "nobody answered"))
	case a.Name == protocol.No.Name:
		return g.logAnswer(q, a.Name, a.By, a.Who, "the person said no")
	case a.Name == protocol.YesAndSave.Name:
		g.Save(q.Action)
	}
	return g.logAnswer(q, a.Name, a.By, a.Who, "")
}

// Choose asks which way to do something. With nobody there, it is the first.
func (g *Gate) Choose(ctx context.Context, q Question, choices []protocol.Choice) (string, error) {
	a, err := g.askApprover(ctx, q, choices)
	if err != nil {
		return "", err
	}
	return a.Name, g.Log(sessionlog.ApprovalAnswer{
		Action:  q.Action,
		Allowed: a.Name != choices[0].Name,
		Answer:  a.Name,
		By:      a.By,
		Who:     a.Who,
	})
}

func (g *Gate) askApprover(ctx context.Context, q Question, choices []protocol.Choice) (protocol.Answer, error) {
	none := protocol.Answer{Name: choices[0].Name, By: protocol.Nobody}
	whole := strings.TrimSpace(strings.Join(q.Detail, "\n") + "\n" + q.Prompt)
	if err := g.Log(sessionlog.ApprovalAsk{Action: q.Action, Question: text.Valid(whole)}); err != nil ||
		!g.Attended() {
		return none, err
	}
	asked := q.forUser(choices)
	a, err := g.Approver.Ask(ctx, asked)
	// What was not on offer is no yes, whichever client let it through.
	if a.By == protocol.Nobody || !asked.Offers(a.Name) {
		return none, err
	}
	return a, err
}

// logAnswer logs the answer. A reason makes it a refusal.
func (g *Gate) logAnswer(q Question, answer, by, who, whyNot string) error {
	err := g.Log(sessionlog.ApprovalAnswer{Action: q.Action, Allowed: whyNot == "", Answer: answer, By: by, Who: who})
	if err == nil && whyNot != "" {
		return &Refusal{q.Action, whyNot}
	}
	return err
}

// Refuse logs a no that was not a person's to give, and returns it.
func (g *Gate) Refuse(q Question, why string) error {
	return g.logAnswer(q, protocol.No.Name, "rule", why, why)
}

// IsRefusal reports whether an error is a *Refusal.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return refused
}
