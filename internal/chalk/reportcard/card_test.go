package reportcard

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/oklog/ulid/v2"

	"chock/internal/chalk/ticket"
	"chock/internal/forge"
	"chock/internal/sessionlog"
	"chock/internal/testutil/chromium"
)

var (
	now      = time.Date(2027, 3, 30, 9, 0, 0, 0, time.UTC)
	pictures = flag.String("pictures", "", "a folder for screenshots")
)

const markedUp = `<img src=x onerror="document.title='owned'">`

func idAt(at time.Time) string { return ulid.MustNew(ulid.Timestamp(at), nil).String() }

// history is a seeded run of tickets, with so many loops in so many days.
func history(seed uint64, loops, days int) Evidence {
	r := rand.New(rand.NewPCG(seed, 1))
	e := Evidence{
		Repository: "shop",
		From:       now.Truncate(24*time.Hour).AddDate(0, 0, 1-days),
		Now:        now,
		States:     map[ticket.Name]*ticket.State{},
	}
	at := e.From
	step := now.Sub(e.From) / time.Duration(3*loops+9)
	for n := 1; loops > 0; n++ {
		name := ticket.Name(fmt.Sprint("SHOP-", n))
		add := func(s ticket.Session, most float64) {
			at = at.Add(time.Millisecond + time.Duration(r.Float64()*4*float64(step)))
			s.ID = idAt(at)
			s.Head = "head"
			s.Totals = sessionlog.Totals{Cost: most * r.Float64(), Turns: 3}
			e.Entries = append(e.Entries, Entry{s, name})
		}
		add(ticket.Session{Kind: ticket.Check, Model: "small-1"}, 0.02)
		for goals, retry := 2+r.IntN(5), 0; goals > 0 && retry < 3 && loops > 0; loops-- {
			s := ticket.Session{
				Kind:    ticket.Loop,
				Model:   fmt.Sprint("large-", r.IntN(3)*r.IntN(6)),
				Retry:   retry,
				Lessons: make([]string, r.IntN(2)),
			}
			retry++
			if r.IntN(10) < 6+len(s.Lessons) {
				s.Commit = "commit"
				s.Ticked = 1
				retry = 0
				goals--
			} else {
				s.Failure = []string{
					"rubric failed (exit 1)", "rubric failed (exit 2)", "agent reported a blocker",
					"rubric passed but no checkpoint was ticked",
				}[r.IntN(4)]
				s.Verdict = []ticket.Verdict{
					ticket.First, ticket.Spinning, ticket.Improving, ticket.Repeat, ticket.NoChange, ticket.DejaVu,
				}[r.IntN(6)]
				s.Failing = []string{fmt.Sprintf("tests/test_checkout.py::test_refund_%d", r.IntN(1+r.IntN(40)))}
			}
			add(s, 0.8)
		}
		add(ticket.Session{Kind: ticket.Reading, Model: "large-0"}, 0.3)
		e.States[name] = &ticket.State{
			Title:   "Refund an order in part",
			Phase:   ticket.Submitted,
			Request: &forge.Opened{URL: "https://forge.example/pull/1"},
		}
		if n%700 == 2 {
			e.States[name] = &ticket.State{
				Title:   markedUp + strings.Repeat("wide", 30),
				Phase:   ticket.Detained,
				Detail:  "rubric failed (exit 1)",
				Request: &forge.Opened{URL: "javascript:alert(1)"},
			}
		}
	}
	return e
}

func TestEveryBreakdownAddsUpToTheWhole(t *testing.T) {
	for seed := range uint64(40) {
		c := Fold(history(seed, 1+int(seed)*7, 1+int(seed)*3))
		var tickets []Row
		for _, one := range c.Tickets {
			tickets = append(tickets, one.Row)
		}
		for name, rows := range map[string][]Row{
			"days":    c.Days,
			"kinds":   c.Kinds,
			"models":  c.Models,
			"tickets": tickets,
			"causes":  c.Causes,
		} {
			var drawn, cost float64
			for _, row := range rows {
				cost += row.Cost
			}
			for _, b := range bars(rows, nil) {
				drawn += b.Cost
			}
			want := c.Total.Cost
			if name == "causes" {
				want = c.Total.Wasted
			}
			if math.Abs(cost-want)+math.Abs(drawn-want) > 1e-6 {
				t.Fatalf("seed %d: the %s add up to %v, and are drawn as %v, not %v", seed, name, cost, drawn, want)
			}
		}
	}
}

func TestWhatTheRulesWouldHaveDone(t *testing.T) {
	var entries []Entry
	// Two tickets take turns, as in a fleet. Each retry costs ten times the one before.
	play := func(goals ...string) {
		for try := range 3 {
			for i, goal := range goals {
				if verdicts := strings.Fields(goal); try < len(verdicts) {
					s := ticket.Session{
						Kind:    ticket.Loop,
						Retry:   try,
						Head:    "head",
						Verdict: ticket.Verdict(verdicts[try]),
						Totals:  sessionlog.Totals{Cost: math.Pow(10, float64(try))},
					}
					s.Commit = map[string]string{"passed": "commit"}[verdicts[try]]
					entries = append(entries, Entry{s, ticket.Name(fmt.Sprint(i))})
				}
			}
		}
	}
	play("first repeat repeat", "no_change spinning passed")
	play("deja_vu repeat repeat", "first spinning repeat")
	play("no_change", "passed")
	play("passed")
	if got, want := ruled(entries), []Ruled{
		{ticket.Repeat, 1, 100, 0},
		{ticket.NoChange, 0, 0, 1},
		{ticket.DejaVu, 1, 110, 0},
	}; !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// faults lists what is too faint to read, by WCAG's contrast, or too wide for the window.
const faults = `(() => {
	const light = color => color.match(/[\d.]+/g).slice(0, 3).map(v => (v /= 255) <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4).reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05)
	const behind = e => getComputedStyle(e).backgroundColor.endsWith(', 0)') ? behind(e.parentElement) : getComputedStyle(e).backgroundColor
	const faint = [...document.body.querySelectorAll(':not(details *)')].filter(e => {
		const [a, b] = [light(getComputedStyle(e).color), light(behind(e))]
		return e.textContent && Math.max(a, b) / Math.min(a, b) < 4.5
	}).map(e => 'faint: ' + e.textContent)
	const page = document.documentElement
	const apart = [...document.querySelectorAll('.tickets tbody tr:not(details *)')].some(row => {
		const [name, spend] = [row.firstElementChild, row.lastElementChild].map(cell => cell.getBoundingClientRect())
		return !spend.width || spend.right > page.clientWidth || name.width < 150 || spend.top >= name.bottom
	})
	return [...faint, apart && 'a name and its spend are not in sight together', page.scrollWidth > page.clientWidth && 'too wide', page.scrollHeight > 7000 && 'too long', document.querySelector('img, script, [href^=javascript]') && 'markup ran',
		light(behind(document.body)) < .5 !== matchMedia('(prefers-color-scheme: dark)').matches && 'the wrong theme'].filter(Boolean).join()
})()`

func TestThePageReadsWell(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	tab, stop, err := chromium.Start(ctx)
	if err != nil && os.Getenv("CHOCK_TEST_ALL") == "" {
		t.Skip(err)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(err)
	defer stop()
	unpriced := history(1, 2, 30)
	unpriced.Gaps = []string{"Records are missing: " + markedUp}
	for i := range unpriced.Entries {
		unpriced.Entries[i].Totals = sessionlog.Totals{Turns: 2, UnknownTurns: 2}
	}
	for name, c := range map[string]struct {
		Evidence
		says string
	}{
		"empty":    {history(1, 0, 30), "No ticket has run"},
		"small":    {history(1, 60, 14), markedUp},
		"large":    {history(1, 10_000, 365), "in 10,000 loops"},
		"unpriced": {unpriced, "Spend\nunknown"},
	} {
		var page strings.Builder
		path := filepath.Join(t.TempDir(), "card.html")
		check(Fold(c.Evidence).Write(&page))
		check(os.WriteFile(path, []byte(page.String()), 0o600))
		check(chromedp.Do(tab, chromedp.Navigate("file://"+path)))
		for i, theme := range []string{"light", "dark", "light", "dark"} {
			windows := []chromium.Window{chromium.Desktop, chromium.Desktop, chromium.SmallPhone, chromium.SmallPhone}
			check(windows[i].Show(tab, theme))
			found, err := chromedp.Run(tab, chromedp.Evaluate[string](faults))
			check(err)
			shown, err := chromedp.Run(tab, chromedp.Evaluate[string]("document.body.innerText"))
			check(err)
			if found != "" || !strings.Contains(shown, c.says) || strings.Contains(shown, "NaN") {
				t.Errorf("%s, %s, %d: %s\n%.1500s", name, theme, i, found, shown)
			}
			if *pictures != "" {
				picture, err := chromedp.Run(tab, chromedp.FullScreenshot(100))
				check(err)
				check(os.WriteFile(filepath.Join(*pictures, fmt.Sprintf("%s-%d-%s.png", name, i, theme)), picture,
					0o644))
			}
		}
	}
}
