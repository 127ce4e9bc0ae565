package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"chock/internal/chalk/ticket"
	"chock/internal/testutil/fakemodel"
	"chock/internal/workspace"
)

var plantedFaults = flag.Int("faults", 12, "how many runs get a planted fault")

var faultFilter = flag.String("faults-at", "",
	`plant every fault whose name, such as "gc at step 9 (git mktree)", matches this regular expression`)

// faultKinds are those of dev/faulty. A full disk stays full, and a power cut also kills the guard of a checkout.
var faultKinds = []string{"no-space", "full-disk", "kill", "power-cut", "ctrl-c", "gc"}

// A faultScenario readies a world. It returns the command to disturb, and what must hold after it.
type faultScenario struct {
	name string
	// share is its part of the planted faults, in twentieths.
	share int
	ready func(*world) (argv []string, check func(*disturbed))
}

// disturbed is a run that met a fault.
type disturbed struct {
	*process
	kind string
	code int
	// before and after describe the checkout without the run, and after one that met no fault.
	before, after string
}

func TestAFaultAtAnyStep(t *testing.T) {
	t.Parallel()
	scenarios := []faultScenario{
		{"merge", 3, applyScenario("merge")},
		{"rebase", 2, applyScenario("rebase")},
		{"squash", 2, applyScenario("squash")},
		{"resume", 4, resumeScenario},
		{"landing", 5, landingScenario},
		{"parking", 4, parkingScenario},
	}
	for seed, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) {
			w := newWorld(t)
			argv, check := scenario.ready(w)
			saved := w.home + "-saved"
			t.Cleanup(func() { _ = workspace.RemoveAll(saved) })
			w.copyTree(w.home, saved)
			before := w.checkoutState()
			d, steps := w.disturb(argv, "none", 0)
			d.before = before
			d.after = w.checkoutState()
			check(d)
			points := faultPoints(uint64(seed), len(steps), *plantedFaults*scenario.share/20)
			if *faultFilter != "" {
				wanted := regexp.MustCompile(*faultFilter)
				points = slices.DeleteFunc(faultPoints(uint64(seed), len(steps), len(steps)*len(faultKinds)),
					func(point faultPoint) bool { return !wanted.MatchString(point.nameIn(steps)) })
			}
			for _, point := range points {
				w.check(workspace.RemoveAll(w.home))
				w.copyTree(saved, w.home)
				next, trace := w.disturb(argv, point.kind, point.step)
				next.before = d.before
				next.after = d.after
				w.checkFault(next, check, point.nameIn(trace))
			}
			t.Logf("%d faults planted in %d steps", len(points), len(steps))
		})
	}
}

// checkFault reports each fault that fails as a test of its own, and goes on to the next.
func (w *world) checkFault(d *disturbed, check func(*disturbed), name string) {
	parent := w.T
	defer func() { w.T = parent }()
	parent.Run(name, func(t *testing.T) {
		w.T = t
		defer func() {
			if t.Failed() {
				t.Logf("the disturbed run exited %d:\n%s", d.code, d.output())
			}
		}()
		check(d)
		w.sh("git fsck --no-dangling")
	})
}

type faultPoint struct {
	step int
	kind string
}

func (p faultPoint) nameIn(steps []string) string {
	return fmt.Sprintf("%s at step %d (%s)", p.kind, p.step, steps[min(p.step, len(steps))-1])
}

// faultPoints takes every step in turn, in a seeded order, and on each round gives each step another kind of fault.
func faultPoints(seed uint64, steps, count int) (points []faultPoint) {
	order := rand.New(rand.NewPCG(seed, 1)).Perm(steps)
	for round := range faultKinds {
		for i, step := range order {
			// Going by twos first gives a step faults that are far apart in the list.
			kind := (i + []int{0, 2, 4, 1, 3, 5}[round]) % len(faultKinds)
			points = append(points, faultPoint{step + 1, faultKinds[kind]})
		}
	}
	return points[:min(count, len(points))]
}

func (w *world) copyTree(from, to string) {
	w.Helper()
	cmd := w.command("cp", "-a", from, to)
	cmd.Dir = "/"
	cmd.SysProcAttr = nil
	w.start(cmd).wait().want(0)
}

// disturb runs a command with a fault, and returns the steps that it reached.
func (w *world) disturb(argv []string, kind string, step int) (*disturbed, []string) {
	trace := w.inHome("steps")
	cmd := w.command(append([]string{filepath.Join(filepath.Dir(binary()), "faulty")}, argv...)...)
	cmd.Env = append(slices.Clip(cmd.Env), "FAULT="+kind, fmt.Sprint("FAULT_AT=", step), "FAULT_TRACE="+trace,
		"FAULT_REPOSITORY="+w.project)
	p := w.start(cmd).wait()
	return &disturbed{
		process: p,
		kind:    kind,
		code:    p.cmd.ProcessState.ExitCode(),
	}, strings.Split(strings.TrimSpace(w.read(trace)), "\n")
}

// checkoutState describes all that a person sees of a checkout: its history, its index and its files.
func (w *world) checkoutState() string {
	return w.sh(`git log --format='%s %T' | sed 's/session [0-9A-Z]*/session/' | sort; git ls-files --stage -v
		find . -name .git -prune -o -printf '%p %y %m %l\n' | sort
		find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 sha256sum
		ls "$(git rev-parse --git-dir)" | grep -e index.lock -e chock || true`)
}

func (d *disturbed) killed() bool { return d.kind == "kill" || d.kind == "power-cut" }

// wholeOrUndone checks the checkout and the exit status. Success is what the program prints once its change is made.
func (d *disturbed) wholeOrUndone(success string) {
	w := d.w
	if d.kind == "power-cut" && d.code != 0 {
		return // nothing is left to settle the checkout but the next run
	}
	if d.killed() {
		stage := w.sh("git rev-parse --path-format=absolute --git-path chock-move")
		w.await("the guard", func() bool { return !w.exists(stage) })
	}
	// A stage that could not be removed waits for the next run, and is no part of the checkout.
	now := strings.TrimSuffix(w.checkoutState(), "\nchock-move")
	switch {
	case d.code == 0:
		same(w, "the checkout after exit 0", now, d.after)
	case now == d.after && !d.killed():
		w.has(d.output(), success)
	case now != d.after:
		same(w, "the checkout after a failure", now, d.before)
	}
}

// trueStatus checks that the exit status is that of the fault, or the usual one if the fault did no harm.
func (d *disturbed) trueStatus(usual int, failures ...int) {
	switch {
	case d.code == usual:
	case d.killed():
		same(d.w, "the exit status", d.code, -1)
	case d.kind == "ctrl-c":
		same(d.w, "the exit status", d.code, 130)
	case d.kind == "gc" || d.kind == "none":
		same(d.w, "the exit status", d.code, usual)
	case !slices.Contains(failures, d.code):
		d.w.Fatalf("the exit status is %d, and should be one of %v", d.code, failures)
	default:
		d.w.has(d.output(), "no space")
	}
}

// reshape changes, adds and removes files, and swaps a file and a folder.
const reshape = `echo changed >a.txt; rm -rf gone.txt file folder; mkdir -p file new/deep
	echo inner >file/inner; echo flat >folder; echo deep >new/deep/f; ln -sfn a.txt link`

func (w *world) commitShapes() {
	w.sh("mkdir folder; echo inner >folder/inner; echo flat >file; echo gone >gone.txt; echo mine >mine.txt; " +
		"git add -A; git commit -qm shapes")
}

func applyScenario(mode string) func(*world) ([]string, func(*disturbed)) {
	return func(w *world) ([]string, func(*disturbed)) {
		w.commit("chock.zon", ".{ .apply = .{ .mode = ."+mode+" } }")
		w.commitShapes()
		w.sh("echo staged >>a.txt; git add a.txt; echo only-copy >>a.txt")
		w.model.Play(fakemodel.Shell(reshape + "; git add -A; git commit -qm work"))
		w.chock("run", "--allow-dirty", "task").want(3)
		w.sh("echo later >later.txt; git add later.txt; git commit -qm later later.txt; echo edited >>mine.txt")
		return []string{"chock", "workspace", "apply", approve}, func(d *disturbed) {
			d.trueStatus(0, 1, 2)
			d.wholeOrUndone("applied to main")
			output := d.output()
			if d.code != 0 {
				output += w.chock("run", "--continue", approve).want(0).output()
				same(w, "the checkout after the next run", w.checkoutState(), d.after)
			}
			backups := regexp.MustCompile(`refs/chock-dirty/[\w-]+`).FindAllString(output, -1)
			if len(backups) == 0 {
				w.Fatalf("no backup was named:\n%s", output)
			}
			w.has(w.sh("git show "+backups[len(backups)-1]+":a.txt"), "only-copy")
		}
	}
}

// resumeScenario resumes a run that was killed while its subagent had a commit.
func resumeScenario(w *world) ([]string, func(*disturbed)) {
	w.commitShapes()
	var childWaits atomic.Bool
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		results := r.Texts(fakemodel.Result)
		switch isChild := r.Texts(fakemodel.User)[0] == "child"; {
		case isChild && len(results) == 0:
			return fakemodel.Shell(reshape + "; git add -A; git commit -qm work")
		case isChild:
			childWaits.Store(true)
			return fakemodel.Step{Delay: time.Hour}
		case len(results) == 0:
			return spawn("child")
		case !strings.Contains(results[len(results)-1], "Exit status 0"):
			return mergeAll
		}
		return fakemodel.Say("Done.")
	})
	first := w.launch("run", approve, "task")
	w.await("the subagent's commit", childWaits.Load)
	w.check(first.cmd.Process.Kill())
	first.wait()
	for _, dir := range must(filepath.Glob(w.state("workspaces/*"))) {
		ws := &workspace.Workspace{Dir: dir}
		must(ws.Lock(patience)) // its sandbox has gone
		ws.Unlock()
	}
	return []string{"chock", "run", "--continue", approve}, func(d *disturbed) {
		d.trueStatus(0, 1, 2)
		d.wholeOrUndone("applied to main")
		if d.code != 0 {
			w.chock("run", "--continue", approve).want(0)
			same(w, "the checkout after the next run", w.checkoutState(), d.after)
		}
		same(w, "the subagent's work", w.read("new/deep/f"), "deep\n")
	}
}

// faultTicket makes a ticket whose one loop reshapes the files and then reports.
// Worked says that the agent got that far.
func faultTicket(w *world, report fakemodel.Step) (s *school, worked func() bool) {
	w.commitShapes()
	s = w.school().newTicket("T-1", "a step")
	s.sh("git commit -qam spec; echo mine >untracked.txt")
	s.setenv("CHALK_AUTO_MR=false", "CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false")
	var reported atomic.Bool
	s.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if len(r.Texts(fakemodel.Result)) == 0 {
			return fakemodel.Shell(reshape + "; " + tick)
		}
		reported.Store(true)
		return report
	})
	return s, func() bool { return reported.Swap(false) }
}

// branchesWithWork lists the branches that have the agent's files.
func (s *school) branchesWithWork() []string {
	return strings.Fields(s.sh(`for branch in $(git branch --format='%(refname:short)'); do
		if git cat-file -e $branch:new/deep/f 2>/dev/null; then echo $branch; fi; done`))
}

func landingScenario(w *world) ([]string, func(*disturbed)) {
	s, worked := faultTicket(w, done)
	return []string{"chalk", "run"}, func(d *disturbed) {
		defer worked()
		d.trueStatus(0, ticket.ExitFailed, ticket.ExitDetention, ticket.ExitNotReady)
		d.wholeOrUndone("committed")
		status := s.status() // any command parks what a run left
		if worked() && len(s.branchesWithWork()) == 0 {
			w.Fatal("the agent's work is on no branch")
		}
		if d.code == 0 {
			same(w, "the state", status.State, ticket.Finished)
			return
		}
		s.chalk("run").want(0)
		same(w, "the checkout after the next run", w.checkoutState(), d.after)
	}
}

func parkingScenario(w *world) ([]string, func(*disturbed)) {
	s, worked := faultTicket(w, blocked("I need a key"))
	return []string{"chalk", "run"}, func(d *disturbed) {
		defer worked()
		d.trueStatus(ticket.ExitDetention, ticket.ExitFailed, ticket.ExitNotReady)
		same(w, "the checkout", w.checkoutState(), d.before)
		if d.code == ticket.ExitDetention {
			w.has(d.output(), "the work is on detention/T-1-")
		}
		status := s.status()
		if !worked() {
			s.chalk("run").want(ticket.ExitDetention)
			status = s.status()
		}
		same(w, "the state", status.State, ticket.Detained)
		if !slices.Contains(s.branchesWithWork(), status.DetentionBranch) {
			w.Fatalf("%s lacks the work", status.DetentionBranch)
		}
	}
}
