package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"chock/internal/chalk/ticket"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/services"
)

// machine is a worker, with a home and a clone of its own. Its key tells the model who is asking.
type machine struct {
	*school
	*process
	key string
}

func (s *school) useTemporal() {
	s.setenv("CHALK_TEMPORAL_ADDRESS="+services.TemporalFor(s.T).URL, "CHALK_WORKER_TIMEOUT=10",
		"CHALK_SPEC_CHECK=false")
}

func (s *school) machine() *machine {
	m := s.launchMachine()
	s.await("the worker", func() bool { return strings.Contains(m.output(), "takes the tickets") })
	return m
}

func (s *school) launchMachine() *machine {
	home := must(os.MkdirTemp(scratch, "machine-"))
	w := &world{
		T:       s.T,
		uid:     s.uid,
		home:    home,
		project: home + "/clone",
		dir:     home,
		env:     slices.Clone(s.env),
		model:   s.model,
		etc:     s.etc,
	}
	m := &machine{school: &school{world: w, forge: s.forge, main: w.project, remote: s.remote}, key: "key-of-" + home}
	w.setenv("HOME="+home, "TMPDIR="+home, "TEST_KEY="+m.key, "CHALK_MAX_PARALLEL=1")
	w.write("../.gitconfig", s.read(s.inHome(".gitconfig")))
	w.write(operatorFile, s.read(s.inHome(".config/chock/config.zon")))
	w.sh("git clone -q --no-local " + s.remote + " clone")
	w.dir = w.project
	m.process = m.launchChalk("worker")
	return m
}

func (m *machine) asked(r fakemodel.Request) bool { return r.Header.Get("X-Api-Key") == m.key }

// signal reaches the run of a ticket, and the worker.
func (m *machine) signal(name string, sig syscall.Signal) {
	m.ticket = name
	run, _ := ticket.Folder(m.runFile("")).Holder()
	if run <= 0 {
		m.Fatal("no run holds " + name)
	}
	m.check(syscall.Kill(run, sig))
	m.check(m.cmd.Process.Signal(sig))
}

// hangsOnce stalls the first loop on a ticket's second step, and returns a function that waits to say whose it is.
func hangsOnce(
	s *school, name string, delay time.Duration,
) (odd func(string, *fakemodel.Request) *fakemodel.Step, whose func([]*machine) *machine) {
	var hung atomic.Pointer[fakemodel.Request]
	return func(asking string, r *fakemodel.Request) *fakemodel.Step {
			if asking == name && strings.Contains(r.Told(), "[x] first step") && hung.CompareAndSwap(nil,
				&fakemodel.Request{Header: r.Header}) {
				step := ownWork(name)
				step.Delay = delay
				return &step
			}
			return nil
		}, func(all []*machine) *machine {
			s.await("the loop that hangs", func() bool { return hung.Load() != nil })
			return all[slices.IndexFunc(all, func(m *machine) bool { return m.asked(*hung.Load()) })]
		}
}

func TestTwentyTicketsOnThreeWorkersOneOfWhichDies(t *testing.T) {
	s := newSchool(t)
	s.useTemporal()
	s.setenv("CHALK_DB_URL=" + services.PostgresFor(t).URL)
	hang, whose := hangsOnce(s, "T-3", time.Hour)
	s.crowd(func(name string, r *fakemodel.Request) *fakemodel.Step {
		if name == "T-4" {
			return blockedAtFirst(r)
		}
		return hang(name, r)
	})
	machines := []*machine{s.machine(), s.machine(), s.machine()}
	plan := twenty()
	plan.Workstreams[19].Context = "Uses the ledger_fixture."
	p := s.launchChalk("fleet", "EPIC", s.plan(plan.Workstreams...), "--yes")
	dead := whose(machines)
	dead.signal("T-3", syscall.SIGKILL)

	s.heldOnlyDependants(p.wait()).want(0, "the workers go on with EPIC")
	s.await("the last request, with no command running", func() bool { return len(s.requested()) >= 17 })
	s.chalk("fleet", "EPIC").want(0, "20 of 20 tickets done")
	s.finished(plan)

	var steps []string
	for _, r := range s.model.Requests() {
		if task := r.Told(); strings.HasPrefix(task, "Ticket T-3,") && len(r.Texts(fakemodel.Result)) == 0 {
			steps = append(steps, fmt.Sprint(strings.Count(task, "- [x] "), dead.asked(r)))
		} else if strings.HasPrefix(task, "Ticket T-20,") {
			s.has(task, "The ledger_fixture comes from finance.") // taught here, for a failure on a worker
		}
	}
	same(s.world, "the steps that T-3's loops found done, and whether the dead worker ran them",
		strings.Join(steps, ", "), "0 true, 1 true, 1 false, 2 false")
	for _, m := range machines {
		same(s.world, "it worked", slices.ContainsFunc(s.model.Requests(), m.asked), true)
		same(s.world, "worktrees left", m == dead || m.sh("git worktree list | wc -l") == "1", true)
	}
	s.has(s.chalk("status").want(0).output(), "T-20 ", "submitted")
	card := s.card()
	s.has(card.Gaps[0], "1 session on workers that died")
	s.matchesLogs(card, "T-4", s, machines[0].school, machines[1].school, machines[2].school)
}

func TestAWorkerThatWasOnlySilentOpensNoSecondRequest(t *testing.T) {
	s := newSchool(t)
	s.useTemporal()
	s.setenv("CHALK_REVIEW=false")
	hang, whose := hangsOnce(s, "A", 2*time.Second)
	s.crowd(hang)
	slow := s.machine()
	work := stream("A")
	work.Checkpoints = []string{"first step", "second step"}
	s.chalk("fleet", "EPIC", s.plan(work), "--yes", "--detach").want(0, "handed to the workers")
	whose([]*machine{slow}).signal("A", syscall.SIGSTOP)
	defer slow.cmd.Process.Signal(syscall.SIGCONT) //nolint:errcheck // it may have ended
	s.machine()
	s.chalk("fleet", "EPIC").want(0, "1 of 1 ticket done")
	pushed := s.sh("git ls-remote origin")

	run, _ := ticket.Folder(slow.runFile("")).Holder()
	s.check(syscall.Kill(run, syscall.SIGCONT)) // the run alone, which no heartbeat can tell
	slow.chalk("logs", "A", "-f").want(0, "another machine has taken the ticket over")
	same(s.world, "the remote", s.sh("git ls-remote origin"), pushed)
	same(s.world, "requests, and updates", fmt.Sprint(s.requested(), s.forge.Requests()[0].Updates), "[A] 0")
}

func TestWorkersCanBeStoppedAndSoCanTheirFleet(t *testing.T) {
	s := newSchool(t)
	s.useTemporal()
	s.sh("git init -q --bare ~/team.git")
	s.setenv("CHALK_REVIEW=false", "CHALK_FLEET_REMOTE="+s.inHome("team.git"))
	s.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if len(r.Texts(fakemodel.Result)) == 0 {
			return fakemodel.Shell("echo half >half")
		}
		return fakemodel.Step{Delay: time.Hour}
	})
	hung := func(n int) { s.await("a loop that hangs", func() bool { return len(s.model.Requests()) == 2*n }) }
	p := s.launchChalk("fleet", "EPIC", s.plan(stream("A"), stream("B", "A")), "--yes")
	s.await("the warning", func() bool { return strings.Contains(p.output(), "no worker has asked") })
	first := s.machine()
	hung(1)
	s.check(first.cmd.Process.Signal(syscall.SIGTERM))
	first.wait().want(143, "shares no lessons", "the tickets go on elsewhere")
	s.machine()
	hung(2)
	s.chalk("stop", "EPIC").want(0, "the workers are parking")
	p.wait().want(1, "the fleet was stopped")
	s.ticket = "A"
	s.parks(s.status().DetentionBranch, "half")
	same(s.world, "refs on origin", s.sh("git -C "+s.remote+" for-each-ref --format='%(refname)'"), "refs/heads/main")

	s.crowd(func(string, *fakemodel.Request) *fakemodel.Step { return nil })
	s.sh("git clone -q " + s.remote + " ~/colleague")
	s.enter(s.inHome("colleague"))
	s.chalk("fleet", "EPIC").want(0, "2 of 2 tickets done")
	s.chalk("doctor").want(0, "temporal")
	s.setenv("CHALK_TEMPORAL_ADDRESS=")
	s.chalk("fleet", "EPIC").want(4, "began with CHALK_TEMPORAL_ADDRESS")
}
