package fleet

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"chock/internal/chalk/checklist"
	"chock/internal/chalk/ticket"
	_ "chock/internal/testutil/rapidseed"
)

const sample = `{"workstreams": [
 {"ticket": "A", "title": "Café", "context": "One\nTwo", "checkpoints": ["a <step>"]},
 {"ticket": "B", "title": "Then", "checkpoints": ["- [ ] odd", "two\nlines"], "after": ["A"]}
]}
`

func TestAPlanReadsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := ParsePlan([]byte(sample))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(sample)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), strings.TrimSpace(sample),
		string(wide), string(want.JSON()),
	} {
		if got, savedErr := ParsePlan([]byte(saved)); err != nil || savedErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %v, %v", saved, err, savedErr)
		}
	}
}

// badPlans are edits of the sample, and the words for each.
var badPlans = [][3]string{
	{`"after"`, `"depends_on"`, `line 3: there is no field "depends_on"`},
	{`"after"`, `"After"`, `the nearest is "after"`},
	{`"after": ["A"]`, `"after": ["A"], "after": []`, `"after" is given twice`},
	{`["A"]`, `"A"`, `line 3: "after" must be a list`},
	{`["A"]`, `["a"]`, `workstream 2 (B): it is after "a", which is not in the plan; the nearest is A`},
	{`["A"]`, `["B"]`, `B is after B`},
	{`["a <step>"]`, `["a"], "after": ["B"]`, `A is after B is after A`},
	{`"ticket": "B"`, `"ticket": "a"`, `is repeated, as workstreams 1 and 2`},
	{`"ticket": "B"`, `"ticket": 7`, `"ticket" must be a string`},
	{`"ticket": "B"`, `"ticket": "-rf"`, `workstream 2: "ticket": "-rf" cannot be`},
	{`"Then"`, `null`, `"title" is missing`},
	{`["a <step>"]`, `[]`, `"checkpoints" must list`},
	{`["a <step>"]`, `[{"text": "a"}]`, `"checkpoints" must be a list of strings`},
	{`One\nTwo`, "```go", `close each code fence`},
	{`One\nTwo`, `## Checkpoints\n- [x] smuggled`, `would not have the checkpoints`},
	{`Café`, "Caf\xe9", `line 2: invalid UTF-8`},
	{`["A"]}`, `["A"]},`, `line 3: invalid character`},
	{"\n]}", "\n]", `ends too soon`},
	{"\n]}", "\n]} {}", `line 4: invalid character`},
	{sample, `[]`, `must be an object`},
	{sample, `{}`, `has no workstreams`},
	{`["A"]`, `["A"` + strings.Repeat(`,"A"`, mostAfter) + `]`, `limit of 5000 names`},
	{sample, strings.Repeat("[", 100_000), `must be an object`},
	{sample, `{"workstreams":[{}` + strings.Repeat(",{}", MostTickets) + `]}`, `the limit is 1000`},
}

func TestABadPlanIsRefusedByName(t *testing.T) {
	for _, bad := range badPlans {
		if _, err := ParsePlan([]byte(strings.Replace(sample, bad[0], bad[1], 1))); err == nil ||
			!strings.Contains(err.Error(), bad[2]) {
			t.Errorf("%.60s: got %v, want %s", bad[1], err, bad[2])
		}
	}
}

func FuzzPlan(f *testing.F) {
	for _, bad := range badPlans[:len(badPlans)-3] {
		f.Add([]byte(strings.Replace(sample, bad[0], bad[1], 1)))
	}
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := ParsePlan(data)
		if err != nil {
			return
		}
		if again, err := ParsePlan(p.JSON()); err != nil || string(again.JSON()) != string(p.JSON()) {
			t.Fatal("it does not read back", err)
		}
		board := NewBoard(p)
		for starts := board.Next(0); len(starts) > 0; starts = board.Next(0) {
			for _, s := range starts {
				w, _ := p.Find(s.Ticket)
				if spec, err := checklist.Parse([]byte(w.Spec("E"))); err != nil ||
					len(spec.Open()) != len(w.Checkpoints) {
					t.Fatal("its spec is not its own", err)
				}
				board.End(s.Ticket, ticket.Outcome{Commit: "c", Done: true})
			}
		}
		if slices.ContainsFunc(board, func(c Cell) bool { return !c.Done() }) {
			t.Fatal("it cannot be finished")
		}
	})
}

// Whatever the order of endings and resumes, a ticket starts after its priors and never twice at once, and only a held
// one's dependants wait.
func TestTheBoardHoldsOnlyDependants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p Plan
		stuck := map[ticket.Name]bool{}
		held := map[ticket.Name]bool{}
		for i := range rapid.IntRange(1, 12).Draw(t, "tickets") {
			w := Workstream{Ticket: ticket.Name(fmt.Sprint("T", i))}
			for _, prior := range p.Workstreams {
				if rapid.IntRange(0, 3).Draw(t, "edge") == 0 {
					w.After = append(w.After, prior.Ticket)
					held[w.Ticket] = held[w.Ticket] || held[prior.Ticket] || stuck[prior.Ticket]
				}
			}
			stuck[w.Ticket] = rapid.IntRange(0, 5).Draw(t, "stuck") == 0
			p.Workstreams = append(p.Workstreams, w)
		}
		p.Workstreams = rapid.Permutation(p.Workstreams).Draw(t, "order")
		board := NewBoard(p)
		most := rapid.IntRange(0, 4).Draw(t, "most")
		resumes := 3
		finished := map[ticket.Name]int{}
		run := func() {
			for running := []Start{}; ; {
				running = append(running, board.Next(most)...)
				if len(running) == 0 {
					return
				}
				i := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
				s := running[i]
				outcome := ticket.Outcome{Phase: ticket.Detained}
				if most > 0 && len(running) > most || slices.ContainsFunc(s.After,
					func(p ticket.Prior) bool { return finished[p.Ticket] == 0 || p.Commit != string(p.Ticket) }) {
					t.Fatalf("%+v ran, among %d", s, len(running))
				}
				running = slices.Delete(running, i, i+1)
				if !stuck[s.Ticket] {
					finished[s.Ticket]++
					outcome = ticket.Outcome{Commit: string(s.Ticket), Done: true}
				}
				board.End(s.Ticket, outcome)
				if resumes > 0 && rapid.Bool().Draw(t, "resume") {
					board = board.Replan(NewBoard(p))
					resumes--
				}
			}
		}
		run()
		for _, c := range board {
			if (c.Stage == Waiting) != held[c.Ticket] || c.Done() != (!held[c.Ticket] && !stuck[c.Ticket]) {
				t.Fatalf("%+v, with %v stuck", c, stuck)
			}
			board.Retry(c.Ticket)
		}
		clear(stuck)
		run()
		for _, c := range board {
			if !c.Done() || finished[c.Ticket] != 1 {
				t.Fatalf("%+v finished %d times", c, finished[c.Ticket])
			}
		}
	})
}
