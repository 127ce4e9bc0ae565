package policy

import (
	"testing"

	"pgregory.net/rapid"

	_ "chock/internal/seeded"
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
		"action outranks tool":   {Policy{Project: []Rule{{Action: "a", Decision: Allow}, {Tool: "t", Model: "m", Decision: Deny}}}, "a", Allow},
		"tool outranks model":    {Policy{Project: []Rule{{Tool: "t", Decision: Allow}, {Model: "m", Decision: Deny}}}, "a", Allow},
		"another kind's rule":    {Policy{Project: []Rule{{AgentKind: "reviewer", Decision: Deny}}}, "call.grep", Allow},
	} {
		if got := c.Decide(Request{Action: c.action, Tool: "t", Model: "m", AgentKind: "main"}); got.Decision != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOrderNeverMatters(t *testing.T) {
	pattern := rapid.SampledFrom([]Pattern{"", "a", "a.*", "a.b", "a.b.*", "a.b.c", "z"})
	rule := rapid.Custom(func(t *rapid.T) Rule {
		return Rule{Action: pattern.Draw(t, "action"), Tool: pattern.Draw(t, "tool"), Model: pattern.Draw(t, "model"),
			Decision: rapid.SampledFrom([]Decision{Deny, Ask, Allow}).Draw(t, "decision")}
	})
	rapid.Check(t, func(t *rapid.T) {
		list, req := rapid.SliceOf(rule).Draw(t, "rules"), Request{Action: "a.b.c", Tool: "a.b", Model: "a"}
		a, b := Policy{Project: list}.Decide(req), Policy{Project: rapid.Permutation(list).Draw(t, "shuffled")}.Decide(req)
		if a != b {
			t.Fatalf("%v, then %v", a, b)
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
