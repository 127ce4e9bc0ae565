package e2e

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"chock/internal/chalk/ticket"
	"chock/internal/testutil/fakemodel"
	"chock/internal/workspace"
)

// Each loop writes a file, which the model then knows of. Whatever it knows of must outlast the signal.
func TestASignalAtSeededPointsLosesNothing(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			s := newSchool(t)
			random := rand.New(rand.NewPCG(uint64(signal), 4))
			points := max(*kills/24, 1) // the three that can be caught share their code
			if signal == syscall.SIGKILL {
				points *= 4
			}
			for point := range points {
				s.newTicket(fmt.Sprint("T-", point), "one", "two")
				s.stopAt(signal, random.IntN(7), time.Duration(random.IntN(150))*time.Millisecond)
			}
		})
	}
}

func (s *school) stopAt(signal syscall.Signal, requests int, then time.Duration) {
	s.loops(loop("echo >work1; "+tick), loop("echo >work2; "+tick))
	p := s.launchChalk("run")
	s.await("the point",
		func() bool { return strings.Contains(p.output(), "running on") && len(s.model.Requests()) >= requests })
	time.Sleep(then)
	_ = p.cmd.Process.Signal(signal) // it may have finished
	out := p.wait().output() + s.chalk("status").want(0).output()
	if code := p.cmd.ProcessState.ExitCode(); code > 0 {
		p.want(128+int(signal), fmt.Sprintf("run stopped by a signal (exit %d)", 128+signal))
	}
	status := s.status()
	if status.State == ticket.Running || status.State == ticket.Failed {
		s.Fatalf("%+v\n%s", status, out)
	}
	written := 0
	for _, r := range s.model.Requests() {
		written += len(r.Texts(fakemodel.Result))
	}
	for n := 1; n <= written; n++ {
		s.sh(fmt.Sprintf("git cat-file -e %s:work%d", cmp.Or(status.DetentionBranch, status.Branch), n))
	}
	same(s.world, "the worktree's changes", s.sh("git status --porcelain"), "")
	s.script(nil)
	if status.DetentionBranch == "" {
		s.opened(s.chalk("run"))
		return
	}
	if signal == syscall.SIGKILL {
		s.has(out, "DETENTION: Chalk stopped unexpectedly (exit 137)")
	}
	same(s.world, "it was pushed", s.forge.HasBranch("chalk/"+s.ticket), false)
	s.sh("git switch -q " + status.DetentionBranch)
	s.opened(s.chalk("office-hours", "-m", "it was stopped"))
}

func TestAKilledRunWhoseWorkspaceIsGoneSaysSo(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	s.loops([]fakemodel.Step{costs(0.25, fakemodel.Shell("touch work")), {Delay: time.Hour}})
	p := s.launchChalk("run")
	s.await("the loop's second request", func() bool { return len(s.model.Requests()) == 3 })
	s.check(p.cmd.Process.Kill())
	p.wait()
	s.await("the sandbox's end", func() bool { return workspace.RemoveAll(s.runFile("desk")) == nil })
	s.chalk("lessons").want(0, "could not be parked", "the workspace is gone")
	if cost := s.status().Cost; cost < 0.25 {
		t.Fatalf("the killed session's cost was lost: %v", cost)
	}
	s.script(nil)
	s.opened(s.chalk("run"))
}

func TestAFaultInChalkParksTheWork(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "one")
	p := s.meanwhile("touch work; "+tick,
		func() { s.sh("cd " + s.runFile("io") + "; rm rubric.log; mkdir rubric.log") })
	s.parks(s.detained(p.want(1, "is a directory"), 1, "Chalk stopped unexpectedly (exit 1)", "chalk doctor"), "work")
}

func TestADatabaseThatGoesAwayStopsNoRun(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*school, string) (fix func()){
		"deleted": func(s *school, path string) func() {
			s.check(os.RemoveAll(filepath.Dir(path)))
			return func() {}
		},
		"garbage": func(s *school, path string) func() {
			s.write(path, strings.Repeat("garbage", 1000))
			return func() { s.check(os.Remove(path)) }
		},
		"locked": func(s *school, path string) func() {
			db := must(sql.Open("sqlite", path))
			db.SetMaxOpenConns(1)
			must(db.Exec("BEGIN EXCLUSIVE"))
			return func() { s.check(db.Close()) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchool(t).newTicket("T-1", "one")
			s.setenv("CHALK_MAX_RETRIES=0")
			var fix func()
			p := s.meanwhile(breaks+tick, func() { fix = spoil(s, s.inHome(".local/share/chalk/chalk.db")) })
			s.sh("git switch -q " + s.detained(p, 3, "rubric failed", ""))
			same(s.world, "warnings", strings.Count(p.output(), "the database"), 1)
			s.has(s.read(s.runFile("io/db.err")), "chalk.db")
			s.commit("tests/test_new", "true\n")
			s.script(nil)
			s.opened(s.chalk("office-hours", "-m", "a note to keep"))
			same(s.world, "records are missing", s.status().RecordsMissing, true)
			fix()
			s.opened(s.chalk("run"))
			same(s.world, "the lesson", s.lessons()[0].Note, "a note to keep")
		})
	}
}
