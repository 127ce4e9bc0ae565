// Package approval is the one gate that every act passes: it has the policy
// decide, asks a person where the policy says so, and logs what was settled.
package approval

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"chock/internal/policy"
	"chock/internal/sessionlog"
	"chock/internal/text"
)

// Person is someone who can be asked.
type Person interface {
	Name() string
	// Choose returns the Name of one of choices. The first is the safe one, and the default.
	Choose(ctx context.Context, detail []string, prompt string, choices []Choice) (string, error)
}

// Choice is one possible answer.
type Choice struct{ Key, Name, Meaning string }

// The answers to "may this happen?".
var (
	No      = Choice{"n", "no", "no"}
	Yes     = Choice{"y", "yes", "yes"}
	session = Choice{"a", "session", "yes for the rest of this session"}
	save    = Choice{"s", "save", "yes, and save a rule for this project"}
)

// Question is an act that wants to happen.
type Question struct {
	Action, Tool string
	// Host and Private are as in a policy.Request.
	Host    string
	Private bool
	// Logged has a rule's yes logged too, for an act with no event of its own.
	Logged bool
	// Detail is what a person needs to judge it. Each item is one line.
	Detail []string
	Prompt string
	// Shown says that the detail is already before the person.
	Shown bool
	// NeedsPerson, if set, is why no rule or earlier answer may say yes.
	NeedsPerson string
}

// Refusal is a no, with its reason.
type Refusal struct{ Action, Why string }

func (r *Refusal) Error() string { return r.Action + " was refused: " + r.Why }

// Gate settles the acts of one session.
type Gate struct {
	Policy policy.Policy
	Model  string
	// Person is nil when nobody is there.
	Person Person
	Log    func(...sessionlog.Body) error
	// Save stores a rule that allows the action in this project.
	Save func(action string)

	// granted holds the actions that have a yes for the session, as keys.
	granted sync.Map
	floor   floor
}

// Fold takes in one event, so that an answer for the session outlasts a resume.
func (g *Gate) Fold(e sessionlog.Event) {
	if a, ok := e.Body.(sessionlog.ApprovalAnswer); ok && a.Allowed && (a.Answer == session.Name || a.Answer == save.Name) {
		g.granted.Store(a.Action, true)
	}
}

// Decide returns what the rules say about q, without asking.
func (g *Gate) Decide(q Question) policy.Verdict {
	return g.Policy.Decide(policy.Request{Action: q.Action, Tool: q.Tool, Model: g.Model, AgentKind: "main", Host: q.Host, Private: q.Private})
}

// wouldAsk reports whether Permit would wait for a person.
func (g *Gate) wouldAsk(q Question) bool {
	_, granted := g.granted.Load(q.Action)
	return g.Person != nil && g.Decide(q).Decision == policy.Ask && !granted
}

// Closed reports whether Permit is sure to refuse.
func (g *Gate) Closed(q Question) bool {
	_, granted := g.granted.Load(q.Action)
	d := g.Decide(q).Decision
	return d == policy.Deny || d == policy.Ask && g.Person == nil && !granted
}

// Permit returns nil if the act may happen, and a *Refusal if it may not.
func (g *Gate) Permit(ctx context.Context, q Question) error {
	v := g.Decide(q)
	rule := fmt.Sprintf("the rule %s in %s", v.Rule, v.Layer)
	allow := "pass --policy-rule " + text.ShellWord(string(policy.Covering(q.Action))+"=allow")
	if v.Untrusted {
		allow = "run `chock trust`"
	}
	_, granted := g.granted.Load(q.Action)
	switch {
	case v.Unnamed():
		return g.settle(q, No.Name, "rule", "a private address that no rule names", "its address is private, and no rule names that host exactly; to allow it, "+allow)
	case v.Decision == policy.Deny:
		return g.settle(q, No.Name, "rule", rule, rule+" denies it")
	case q.NeedsPerson != "":
		return g.ask(ctx, q, []Choice{No, Yes}, q.NeedsPerson+", which needs a person's yes whatever the rules say, and nobody is at a terminal")
	case v.Decision == policy.Allow && !q.Logged:
		return nil // the call's own event is record enough
	case v.Decision == policy.Allow:
		return g.settle(q, Yes.Name, "rule", rule, "")
	case granted:
		return g.settle(q, Yes.Name, "session", "", "")
	}
	return g.ask(ctx, q, []Choice{No, Yes, session, save}, "it needs a yes and nobody is at a terminal; to allow it, "+allow)
}

func (g *Gate) ask(ctx context.Context, q Question, choices []Choice, ifNobody string) error {
	answer, err := g.put(ctx, q, choices)
	switch {
	case err != nil:
		return err
	case g.Person == nil:
		return g.settle(q, No.Name, "nobody", "", ifNobody)
	case answer == No.Name:
		return g.settle(q, answer, "terminal", g.Person.Name(), "the person said no")
	case answer == save.Name:
		g.Save(q.Action)
	}
	return g.settle(q, answer, "terminal", g.Person.Name(), "")
}

// Choose asks which way to do something. With nobody there, it is the first.
func (g *Gate) Choose(ctx context.Context, q Question, choices []Choice) (string, error) {
	name, err := g.put(ctx, q, choices)
	if err != nil {
		return "", err
	}
	answer := sessionlog.ApprovalAnswer{Action: q.Action, Allowed: name != choices[0].Name, Answer: name, By: "nobody"}
	if g.Person != nil {
		answer.By, answer.Who = "terminal", g.Person.Name()
	}
	return name, g.Log(answer)
}

func (g *Gate) put(ctx context.Context, q Question, choices []Choice) (string, error) {
	whole := strings.TrimSpace(strings.Join(q.Detail, "\n") + "\n" + q.Prompt)
	if err := g.Log(sessionlog.ApprovalAsk{Action: q.Action, Question: text.Valid(whole)}); err != nil || g.Person == nil {
		return choices[0].Name, err
	}
	if q.Shown {
		q.Detail = nil
	}
	return g.Person.Choose(ctx, q.Detail, q.Prompt, choices)
}

// settle logs the answer. A reason makes it a refusal.
func (g *Gate) settle(q Question, answer, by, who, whyNot string) error {
	err := g.Log(sessionlog.ApprovalAnswer{Action: q.Action, Allowed: whyNot == "", Answer: answer, By: by, Who: who})
	if err == nil && whyNot != "" {
		return &Refusal{q.Action, whyNot}
	}
	return err
}

// Refuse logs a no that was not a person's to give, and returns it.
func (g *Gate) Refuse(q Question, why string) error { return g.settle(q, No.Name, "rule", why, why) }
