package policy

import (
	"testing"

	"pgregory.net/rapid"

	_ "chock/internal/testutil/rapidseed"
)

func rules(written ...string) (list []Rule) {
	for _, s := range written {
		r, err := ParseRule(s)
		if err != nil {
			panic(err)
		}
		list = append(list, r)
	}
	return list
}

func TestDecide(t *testing.T) {
	for name, c := range map[string]struct {
		Policy
		action string
		want   Decision
	}{
		"default":                {Policy{}, "git.commit", Allow},
		"default that asks":      {Policy{}, "git.push", Ask},
		"unknown action":         {Policy{}, "launch", Ask},
		"exact beats prefix":     {Policy{Project: rules("a.*=deny", "a.b=allow")}, "a.b", Allow},
		"longer prefix":          {Policy{Project: rules("a.*=deny", "a.b.*=allow")}, "a.b.c", Allow},
		"prefix is below only":   {Policy{Project: rules("a.*=allow")}, "a", Ask},
		"prefix is whole names":  {Policy{Project: rules("a.*=allow")}, "ab.c", Ask},
		"tie to the stricter":    {Policy{Project: rules("a=allow", "a=deny")}, "a", Deny},
		"flag beats project":     {Policy{Flags: rules("a.*=allow"), Project: rules("a.b=deny")}, "a.b", Allow},
		"project beats operator": {Policy{Project: rules("a=allow"), Operator: rules("a=ask")}, "a", Allow},
		"operator's deny caps":   {Policy{Flags: rules("a.b=allow"), Operator: rules("a.*=deny")}, "a.b", Deny},
		"saved settles an ask":   {Policy{Project: rules("a=ask"), Saved: rules("a=allow")}, "a", Allow},
		"saved lifts no deny":    {Policy{Project: rules("a=deny"), Saved: rules("a=allow")}, "a", Deny},
		"a flag asks again":      {Policy{Flags: rules("a=ask"), Saved: rules("a=allow")}, "a", Ask},
		"action outranks tool": {Policy{
			Project: []Rule{{Action: "a", Decision: Allow}, {Tool: "t", Model: "m", Decision: Deny}},
		}, "a", Allow},
		"tool outranks model": {Policy{
			Project: []Rule{{Tool: "t", Decision: Allow}, {Model: "m", Decision: Deny}},
		}, "a", Allow},
		"no reviewer gives a secret": {Policy{Project: rules("env.*=agent_review")}, "env.KEY", Ask},
		"saved lifts no review": {Policy{Project: rules("a=agent_then_human"), Saved: rules("a=allow")},
			"a", AgentThenHuman},
		"another kind's rule": {Policy{Project: []Rule{{AgentKind: "reviewer", Decision: Deny}}}, "call.grep",
			Allow},
	} {
		for _, r := range c.Project {
			c.Trusted = append(c.Trusted, r.String())
		}
		if got := c.Decide(Request{
			Action:    c.action,
			Tool:      "t",
			Model:     "m",
			AgentKind: "main",
		}); got.Decision != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

var anyRules = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Rule {
	action := rapid.SampledFrom([]Pattern{"", "env", "env.*", "env.b", "env.b.*", "env.b.c", "z"})
	other := rapid.SampledFrom([]Pattern{"", "", "a.*", "a.b", "z"})
	return Rule{
		Action:   action.Draw(t, "action"),
		Tool:     other.Draw(t, "tool"),
		Model:    other.Draw(t, "model"),
		Decision: Decision(rapid.SampledFrom(Deny.Names()).Draw(t, "decision")),
	}
}), 0, 5)

func anyPolicy(t *rapid.T) (Policy, Request) {
	p := Policy{
		Flags:    anyRules.Draw(t, "flags"),
		Project:  anyRules.Draw(t, "project"),
		Operator: anyRules.Draw(t, "operator"),
		Saved:    anyRules.Draw(t, "saved"),
		Ceilings: []Ceiling{{"machine", anyRules.Draw(t, "machine")}, {"flag", anyRules.Draw(t, "bundle")}},
		Promises: anyRules.Draw(t, "promises"),
	}
	if rapid.Bool().Draw(t, "trusted") {
		for _, r := range p.Project {
			p.Trusted = append(p.Trusted, r.String(), "env.b.c")
		}
	}
	return p, Request{Action: "env.b.c", Tool: "a.b", Model: "a.b", Private: rapid.Bool().Draw(t, "private")}
}

func TestOrderNeverMatters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, req := anyPolicy(t)
		before := p.Decide(req)
		for _, list := range []*[]Rule{
			&p.Flags, &p.Project, &p.Operator, &p.Saved, &p.Promises, &p.Ceilings[0].Rules, &p.Ceilings[1].Rules,
		} {
			*list = rapid.Permutation(*list).Draw(t, "shuffled")
		}
		if after := p.Decide(req); before != after {
			t.Fatalf("%v, then %v", before, after)
		}
	})
}

func TestNothingRaisesAnAnswerAboveABundlesOrAPromise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, req := anyPolicy(t)
		got := p.Decide(req).Decision
		free := p
		free.Ceilings = nil
		free.Promises = nil
		if free.Decide(req).Decision.Stricter(got) {
			t.Fatalf("a cap raised the answer to %s", got)
		}
		caps := [][]Rule{p.Ceilings[0].Rules, p.Ceilings[1].Rules}
		for _, promise := range p.Promises {
			caps = append(caps, []Rule{promise})
		}
		for _, rules := range caps {
			// As flags, the rules give their own answer.
			if v := (Policy{Flags: rules}).Decide(Request{
				Action: req.Action,
				Tool:   req.Tool,
				Model:  req.Model,
			}); v.Layer == FlagLayer && v.Decision.Stricter(got) {
				t.Fatalf("%s is above %v", got, v)
			}
		}
	})
}

func FuzzParseRule(f *testing.F) {
	for _, s := range []string{"a.*=allow", "*=deny", "a*=ask", "=allow", "a=b=deny", " a = ask "} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if r, err := ParseRule(s); err == nil {
			if again, err := ParseRule(r.String()); err != nil || again != r || r.Action == "*" {
				t.Fatalf("%q reads as %v, and that as %v, %v", s, r, again, err)
			}
		}
	})
}
