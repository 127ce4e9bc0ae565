package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// hasFix is a check that passes once an attempt has written fix.txt.
const hasFix = "--check=test -s fix.txt"

var (
	smallFix = change("fix.txt", "small")
	largeFix = fakemodel.Shell("seq 5 >fix.txt && git add -A && git commit -qm large")
	noFix    = change("other.txt", "wrong")
	hangs    = fakemodel.Step{Delay: time.Hour}
)

// playByModel gives each model its calls. It goes by the request alone, so a resumed attempt goes on where it was.
func (w *world) playByModel(models cast) {
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if turn := len(r.Texts(fakemodel.Result)); turn < len(models[r.Model]) {
			return models[r.Model][turn]
		}
		return fakemodel.Say("Done by " + r.Model + ".")
	})
}

// attemptsOn returns the arguments for one attempt on each of the models.
func attemptsOn(models string, more ...string) []string {
	names := strings.Fields(models)
	args := []string{"run", hasFix, "--check-rounds=1", fmt.Sprint("--attempts=", len(names))}
	for _, name := range names {
		args = append(args, "--model="+name)
	}
	return slices.Concat(args, more, []string{"fix it"})
}

// attempts returns the sessions of the newest attempts, by their number.
func (w *world) attempts() (refs []sessionlog.Ref) {
	w.Helper()
	newest := w.newest()
	for _, id := range newest.AttemptStart().Sessions {
		refs = append(refs, newest.Relative(id))
	}
	return refs
}

func (w *world) states() (states string) {
	for _, ref := range w.attempts() {
		states += " " + ref.Summarize().State
	}
	return strings.TrimSpace(states)
}

func (w *world) requestsTo(model string) (count int) {
	for _, r := range w.model.Requests() {
		if r.Model == model {
			count++
		}
	}
	return count
}

func lastLogged[B sessionlog.Body](ref sessionlog.Ref) B { return must(sessionlog.Last[B](ref)) }

// ranking is the table that the offer of an attempt logged. Whether work with no tests is flagged is left open.
func ranking(ref sessionlog.Ref) (rows string) {
	for _, row := range lastLogged[sessionlog.AttemptChosen](ref).Ranking {
		result := strings.Replace(row.Result, "flagged", "passed", 1)
		rows += fmt.Sprintf("%s %s +%d; ", row.Model, result, row.Size.Added)
	}
	return rows
}

func TestAttemptsSurviveAKillAndOfferTheBest(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			w := newWorld(t)
			w.playByModel(cast{"large": {largeFix}, "small": {smallFix, hangs}, "wrong": {noFix}})
			run := w.launch(attemptsOn("large small wrong", approve)...)
			w.await("two of them to end", func() bool {
				return w.requestsTo("small") == 2 && w.states() == "set_aside running check_failed"
			})
			w.chock("run", "--continue").want(1, "running in another process")
			w.check(run.cmd.Process.Signal(signal))
			run.wait()
			same(w, "main", w.sh("git log --format=%s"), "first")
			w.commit("mine.txt", "mine\n")

			w.playByModel(cast{"small": {smallFix}})
			resumed := w.chock("run", "--continue", "--answer", approve).want(0)
			same(w, "requests", len(w.model.Requests()), 1)
			same(w, "the answer", resumed.stdout.String(), "Done by small.\n")
			same(w, "the files", w.sh("cat fix.txt mine.txt; ls | xargs"), "small\nmine\na.txt fix.txt mine.txt")
			refs := w.attempts()
			same(w, "the session that commands take by default", w.newest(), refs[1])
			same(w, "the table", ranking(refs[1]), "small passed +1; large passed +5; wrong failed +1; ")
			same(w, "the others' work", w.sh(fmt.Sprintf("git log --no-walk=unsorted --format=%%s refs/chock/%s "+
				"refs/chock/%s", refs[0].ID, refs[2].ID)), "large\nAdd wrong")
			for _, ref := range refs {
				w.chock("sessions", "verify", ref.ID).want(0)
			}
			w.chock("sessions", "replay", refs[1].ID).want(0, "same")
			same(w, "what is left", w.sh("ls ~/.local/state/chock/workspaces; git for-each-ref refs/chock-base"), "")

			w.playByModel(nil)
			w.chock("run", "--continue", "--no-check", "thanks").want(0)
			same(w, "who hears a later message", w.requestsTo("small"), len(w.model.Requests()))
		})
	}
}

func TestAttemptsHoldOneBudgetAcrossAKill(t *testing.T) {
	t.Parallel()
	for name, budget := range map[string]int{"set": 15, "default": 25} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.dollarARequest("15.0")
			if name == "default" {
				w.commit("chock.zon", ".{}")
			}
			spend := func(hangAt int) {
				w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
					turn := len(r.Texts(fakemodel.Result))
					if turn == hangAt {
						return hangs
					}
					step := fakemodel.Use("set_title", `{"title":%s}`, fmt.Sprint(turn))
					step.Input = 500_000
					return step
				})
			}
			spent := func() (total float64) {
				for _, ref := range w.attempts() {
					total += ref.Summarize().Cost
				}
				return total
			}
			spend(6)
			run := w.launch("run", hasFix, "--attempts=3", "spend")
			w.await("each to hang", func() bool { return len(w.model.Requests()) == 3*7 })
			w.check(run.cmd.Process.Kill())
			run.wait()
			same(w, "the cost at the kill", spent(), 9)

			spend(-1)
			w.chock("run", "--continue").want(6)
			// Each of the other two may have had a request under way.
			if total := spent(); total < float64(budget) || total > float64(budget)+2*0.5 {
				t.Fatalf("they spent %v of %d", total, budget)
			}
			spend(-1)
			w.chock("run", "--continue").want(6)
			same(w, "whether another run spends more", len(w.model.Requests()) > 0, name == "default")
		})
	}
}

func TestWithNoAttemptPassingTheWorkIsKept(t *testing.T) {
	w := newWorld(t)
	w.playByModel(cast{"wrong": {noFix}})
	w.chock(attemptsOn("wrong idle", approve)...).want(13)
	refs := w.attempts()
	same(w, "main", w.sh("git log --format=%s"), "first")
	same(w, "the ref", w.sh("git show refs/chock/"+refs[0].ID+":other.txt"), "wrong")
	w.chock("workspace", "apply", refs[0].ID, approve).want(13)

	w.playByModel(nil)
	w.chock("run", "--continue", approve).want(13)
	same(w, "requests", len(w.model.Requests()), 0)

	w.playByModel(cast{"wrong": {noFix, largeFix}, "idle": {smallFix}})
	run := w.chock("run", "--continue", "--json", "--apply=files", approve, "write fix.txt").want(0)
	same(w, "the files", w.sh("git status --short; cat fix.txt"), "?? fix.txt\nsmall")
	var order []string
	for line := range strings.Lines(run.stdout.String()) {
		e := must(sessionlog.Decode([]byte(strings.TrimSuffix(line, "\n"))))
		if name, ok := strings.CutPrefix(e.Body.Event(), "attempt."); ok {
			order = append(order, name)
		}
	}
	same(w, "the events", strings.Join(order, " "), "start end start end chosen")
}

func TestAPersonIsAskedOnceAndMayTakeAnotherAttempt(t *testing.T) {
	w := newWorld(t)
	w.setenv("FLAVOUR=mint")
	w.commit("chock.zon", `.{ .env = .{ "FLAVOUR" } }`)
	w.write("a.txt", "uncommitted\n")
	look := fakemodel.Shell("echo $FLAVOUR $(cat a.txt) >fix.txt")
	w.playByModel(cast{"first": {look, change("b.txt", "b")}, "second": {look, change("fix.txt", "more\nlines")}})
	run := w.onTerminal(append([]string{binary()}, attemptsOn("first second", "--allow-dirty")...)...)
	run.answer("env.FLAVOUR?", "").answer("] ", "y\n").answer(applyPrompt, "n\n").end().want(3)
	same(w, "questions", strings.Count(run.output(), "env.FLAVOUR?"), 1)
	refs := w.attempts()
	w.inOrder(run.output(), "PROOF", refs[0].ID, refs[1].ID, "test -s fix.txt", applyPrompt)
	same(w, "the start", lastLogged[sessionlog.WorkspaceOpen](refs[1]).Snapshot,
		lastLogged[sessionlog.WorkspaceOpen](refs[0]).Snapshot)

	w.onTerminal(binary(), "workspace", "apply", refs[1].ID).answer(applyPrompt, "y\n").end().want(0)
	same(w, "the file", w.read("fix.txt"), "mint uncommitted\nmore\nlines\n")

	w.playByModel(nil)
	w.chock("run", "--continue", "--no-check", "thanks").want(0)
	same(w, "who hears a later message", w.lastRequest().Model, "second")
	same(w, "the workspaces", w.sh("ls ~/.local/state/chock/workspaces"), "")
	same(w, "the first one's work", w.sh("git show refs/chock/"+refs[0].ID+":b.txt"), "b")
}

func TestAnAttemptLeavesNoMarkOfItsOwn(t *testing.T) {
	w := newWorld(t)
	forge := w.withRemote()
	w.setenv("API_TOKEN=ghp_0123456789abcdefghijklmnopqrstuvwxyz")
	marks := []fakemodel.Step{
		fakemodel.Use("write_memory", `{"name":"n","kind":"gotcha","description":"d","body":"b"}`),
		largeFix,
		fakemodel.Shell("git push origin HEAD:refs/heads/sneaked"),
		fakemodel.Use("request_action", `{"action":"workspace.apply","reason":"now"}`),
	}
	count := func() string {
		return w.sh("find ~/.local -name n.json | wc -l; git -C ~/remote.git branch --list sneaked | wc -l")
	}
	leak := fakemodel.Shell("echo $API_TOKEN >fix.txt && git add -A && git commit -qm leak")
	w.playByModel(cast{
		"marks": marks, "leaks": {leak},
		"broken": {smallFix, fakemodel.Fail(400, "invalid_request_error", "no")},
	})
	w.chock(attemptsOn("leaks marks broken", "--env=API_TOKEN", "--pr", allowPush, approve)...).want(0)
	refs := w.attempts()
	same(w, "the table", ranking(refs[1]), "marks passed +5; leaks refused +0; broken stopped +0; ")
	same(w, "the refs", w.sh("git for-each-ref --format='%(refname)' refs/chock"), "refs/chock/"+refs[1].ID)
	same(w, "the request", w.onRemote(forge.Requests()[0].Head), "large")
	same(w, "early applies", lastLogged[sessionlog.WorkspaceApply](refs[1]).Head, "")
	same(w, "notes and pushes", count(), "0\n0")
	w.chock("workspace", "diff", refs[2].ID).want(0, "+small")

	w.chock("run", "--model=marks", allowPush, approve, "alone").want(0)
	same(w, "notes and pushes of an ordinary session", count(), "1\n1")
}

func TestAttemptsThatCannotWorkSpendNothing(t *testing.T) {
	w := newWorld(t)
	for _, flags := range [][]string{
		{"--attempts=2"},
		{"--attempts=2", hasFix, "--no-check"},
		{"--attempts=0", hasFix},
		{"--attempts=9", hasFix},
		{"--attempts=2", hasFix, "--publish=8123"},
		{"--attempts=2", hasFix, "--model=a", "--model=b", "--model=c"},
	} {
		w.chock(slices.Concat([]string{"run"}, flags, []string{"task"})...).want(1)
	}
	w.onTerminal(binary(), "--attempts=2", hasFix).end().want(1)
	same(w, "requests", len(w.model.Requests()), 0)
	same(w, "whether anything is left", w.exists(w.state("sessions")), false)

	w.chock("run", "--model=a", "--model=b", "task").want(0, "--attempts")
	same(w, "the model without --attempts", w.lastRequest().Model, "b")
	w.chock("run", "--continue", "--attempts=2", hasFix).want(1)
}

func TestAttemptsShareTheBaselineAndAYesForTheSession(t *testing.T) {
	w := newWorld(t)
	s := w.serve(false, hello)
	w.playByModel(cast{"scripted": {fakemodel.Shell("curl -s " + s.URL + "/agent"), smallFix}})
	check := "--check=curl -s " + s.URL + "/check-$(cat fix.txt || echo old); test -s fix.txt"
	prompt := "Allow " + s.action() + "?"
	run := w.onTerminal(binary(), "run", "--attempts=3", check, "--policy-rule="+s.action()+"=ask", "--branch=topic",
		approve, "fix it")
	run.answer(prompt, "").answer("] ", "a\n").end().want(0)
	same(w, "questions", strings.Count(run.output(), prompt), 1)
	same(w, "the agents' requests", strings.Count(s.requests(), "/agent"), 3)
	same(w, "runs on the old code", strings.Count(s.requests(), "/check-old"), 1)
	same(w, "the branches", w.sh("git log -1 --format=%s topic; git log --format=%s"), "Add small\nfirst")
}

func TestAnAttemptThatWasKilledInItsCheckoutKeepsItsStart(t *testing.T) {
	w := newWorld(t)
	start := w.sh("git rev-parse HEAD")
	w.playByModel(cast{"scripted": {hangs}})
	run := w.launch("run", "--attempts=1", hasFix, "fix it")
	w.await("the checkout", func() bool { return len(w.model.Requests()) == 1 && w.exists(w.work("../ready")) })
	w.check(run.cmd.Process.Kill())
	run.wait()
	w.sh("rm " + w.work("../ready")) // the last step of a checkout makes it
	w.commit("mine.txt", "mine\n")

	w.playByModel(cast{"scripted": {smallFix}})
	w.chock("run", "--continue", approve).applied()
	same(w, "the start", w.sh("git rev-parse refs/chock/"+w.newest().ID+"^"), start)
}
