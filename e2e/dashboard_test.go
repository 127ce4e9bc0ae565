package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"chock/internal/chalk/reportcard"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func (s *school) card() (card reportcard.Card) {
	s.Helper()
	s.check(json.Unmarshal([]byte(s.chalk("dashboard", "--json").want(0).stdout.String()), &card))
	return card
}

// matchesLogs holds the spend, whole and by day, kind, model and ticket, to the usage events in these machines' logs.
// Taught is the ticket that had office hours, which a lesson's task does not name.
func (s *school) matchesLogs(card reportcard.Card, taught string, machines ...*school) {
	s.Helper()
	want := map[string]sessionlog.Totals{}
	for _, m := range machines {
		for _, ref := range must(sessionlog.Store(m.state("sessions")).List("")) {
			var kind, name string
			must(sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) {
				switch b := e.Body.(type) {
				case sessionlog.ModelSetup:
					kind = strings.TrimPrefix(b.Tools[len(b.Tools)-1].Name, "report_")
				case sessionlog.UserMessage:
					name = ticketInTask.FindStringSubmatch(b.Text + " ticket " + taught)[1]
					if strings.Contains(b.Text, "a review found these problems") {
						kind = "fix"
					}
				case sessionlog.ModelUsage:
					for _, key := range []string{"all", kind, name, b.Model, ref.Start().Format(time.DateOnly)} {
						totals := want[key]
						totals.Add(b)
						want[key] = totals
					}
				}
			}))
		}
	}
	rows := append(append(append(card.Days, card.Kinds...), card.Models...),
		reportcard.Row{Name: "all", Tally: card.Total})
	for _, one := range card.Tickets {
		rows = append(rows, one.Row)
	}
	same(s.world, "rows", len(rows), len(want))
	for _, row := range rows {
		if logs := want[row.Name]; logs.Cost == 0 || math.Abs(row.Cost-logs.Cost) > 1e-9 || row.Usage != logs.Usage ||
			row.Turns != logs.Turns {
			s.Fatalf("%s: the card has %+v, and the logs %+v", row.Name, row.Totals, logs)
		}
	}
}

func TestTheReportCardAgreesWithTheLogs(t *testing.T) {
	s := newSchool(t)
	s.chalk("dashboard", "--no-open", "--output", "../card.html").want(0, "0 checkpoints")
	s.has(s.read("../card.html"), "No ticket has run")
	s.chalk("dashboard", "--days", "0").want(2, "--days")
	s.chalk("dashboard", "--output", "no/such/folder").want(1, "choose another --output")

	s.write(operatorFile, strings.Replace(s.read(operatorFile), `.prices = .{ `,
		`.prices = .{ .{ .model = "small", .input = 0.5, .output = 0.5 }, `, 1))
	s.setenv("CHALK_CHEAP_MODEL=small", "CHALK_BUDGET_USD=100")
	// Each loop has a price of its own, in cents, so a sum says which loops are in it.
	priced := func(cents int, script string) []fakemodel.Step {
		steps := loop(script)
		steps[0].Input = 10_000*cents - 3
		steps[0].Output = 1
		steps[1].Input = 1
		steps[1].Output = 1
		return steps
	}
	const breaks = "echo 'echo error: no ledger_fixture; exit 1' >tests/test_ledger; "
	s.newTicket("A", "a step").loops(priced(1, breaks+tick), priced(2, "true"), priced(4, "true"))
	s.chalk("run").want(3)
	s.sh("git switch -q " + s.status().DetentionBranch + "; git rm -q tests/test_ledger; git commit -qm fix")
	s.script(plays{
		"report_review": {answer("report_review", `{"pass":false,"findings":["a stub"]}`),
			answer("report_review", `{"pass":true}`)},
		"report_loop": {priced(8, "touch whole")},
	})
	s.chalk("office-hours", "-m", "make the ledger_fixture first").want(0)
	s.newTicket("B", "one", "two").loops(priced(16, breaks), priced(32, "true"),
		priced(64, "rm tests/test_ledger; "+tick+"; "+tick))
	s.chalk("run").want(0, "recalled lesson")
	s.newTicket("C", "a step").loops([]fakemodel.Step{{Calls: blocked("help").Calls, Input: 1_280_000 - 1, Output: 1}})
	s.chalk("run").want(3)

	card := s.card()
	s.matchesLogs(card, "A", s)
	cents := func(usd float64) int { return int(math.Round(100 * usd)) }
	retries := func(t reportcard.Tally) string { return fmt.Sprint(t.Attempts, t.Passed, cents(t.Cost)) }
	same(s.world, "loops, attempts, passes and checkpoints",
		fmt.Sprint(card.Total.Loops, card.Total.Attempts, card.Total.Passed, card.Total.Checkpoints), "7 8 2 3")
	same(s.world, "no progress", cents(card.Total.Wasted), 1+2+4+16+32+128)
	same(s.world, "its causes", fmt.Sprint(card.Causes[0].Name, cents(card.Causes[0].Cost), card.Causes[1].Name,
		cents(card.Causes[1].Cost)), "agent reported a blocker128rubric failed55")
	same(s.world, "the rule", fmt.Sprint(card.Rules[0].Verdict, card.Rules[0].Rightly, cents(card.Rules[0].Saved),
		card.Rules[0].Wrongly), "repeat1 4 1")
	same(s.world, "retries with lessons", retries(card.WithLessons), "2 1 96")
	same(s.world, "retries without", retries(card.WithoutLessons), "2 0 6")
	same(s.world, "failing tests", fmt.Sprint(card.Failing), "[{test_ledger 5 [A B]}]")
	same(s.world, "checked, and gaps", fmt.Sprint(card.Checked, card.Gaps), fmt.Sprint(card.Total.Sessions, []string{}))

	s.write("../../bin/xdg-open", "#!/bin/sh\necho \"$1\" >~/opening; mv ~/opening ~/opened\n")
	s.sh("chmod +x ~/bin/xdg-open")
	s.onPath("bin")
	s.setenv("DISPLAY=:99")
	s.chalk("dashboard").want(0, "3 checkpoints in 7 loops")
	s.await("the browser", func() bool { return s.exists(s.inHome("opened")) })
	page := s.browse("file://" + strings.TrimSpace(s.read(s.inHome("opened"))))
	for id, want := range map[string]string{
		"spend":          sessionlog.Dollars(card.Total.Cost),
		"per-checkpoint": sessionlog.Dollars(card.Total.Cost / 3),
		"wasted":         "$1.83",
		"waiting":        "1",
	} {
		same(s.world, id, page.value(fmt.Sprintf("document.getElementById(%q).innerText", id)), want)
	}
	page.shows("would have saved $0.0400", "wrongly stopped 1 attempt", "With\t2\t1", "50%\t$0.96", "test_ledger\t5\t2",
		"agent reported a blocker")

	// A record that is wrong, or a database that is away, changes no figure.
	s.check(os.Remove(s.inHome(".local/share/chalk/chalk.db")))
	s.sh(`sed -i 's/"cost": 1.28/"cost": 0.01/' ` + s.runFile("state.json"))
	s.setenv("CHALK_DB_URL=postgres://chalk:s3cret@127.0.0.1:" + fmt.Sprint(freePort()) + "/chalk")
	card = s.card()
	s.matchesLogs(card, "A", s)
	s.has(strings.Join(card.Gaps, "\n"), "Records are missing", "The record and the log disagree for 1 session")
	s.lacks(s.chalk("dashboard", "-o", s.inHome("card.html"), "--no-open").want(0).output()+
		s.read(s.inHome("card.html")), "s3cret")
}
