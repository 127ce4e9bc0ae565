package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chock/internal/base/git"
	"chock/internal/chalk/ticket"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakeforge"
	"chock/internal/testutil/fakemodel"
	"chock/internal/workspace"
)

var outageSlice = flag.String("outages", "0/1", "K/N takes the Kth of every N outages of the long test, from 0")

// An outageStory readies a world whose bundle requires the sinks.
type outageStory struct {
	argv []string
	// reset is called before each run.
	reset func()
	// check is given what the sink had when it went down, or at the end if it never did.
	check func(p *process, had map[string]string)
}

var outageStories = map[string]func(*world) outageStory{"session": sessionOutage, "ticket": ticketOutage}

func TestASinkGoesDownAtSomeSteps(t *testing.T) {
	testOutages(t, func(all []outage) []outage {
		// The mirror goes down half way, and syslog nearer to the last push or apply.
		steps := len(all) / 2
		return []outage{all[2*(steps/2)], all[2*(steps*4/5)+1]}
	})
}

func TestASinkGoesDownAtEveryStep(t *testing.T) {
	var k, n int
	if _, err := fmt.Sscanf(*outageSlice, "%d/%d", &k, &n); err != nil || n < 1 {
		t.Fatal("-outages must be K/N")
	}
	testOutages(t, func(all []outage) (slice []outage) {
		for i := k; i < len(all); i += n {
			slice = append(slice, all[i])
		}
		return slice
	})
}

// outage is a sink that goes down just before a step, and stays down for the rest of the command.
type outage struct {
	sink string
	step int
	name string
}

// outagesIn leaves out the steps at which git only reads. They change nothing that an auditor or a remote could see,
// so an outage that begins at one is the same as one that begins at the step that writes before or after it.
func outagesIn(steps []string) (all []outage) {
	readers := []string{
		"cat-file", "check-attr", "check-ignore", "check-ref-format", "config", "diff", "diff-files", "diff-index",
		"diff-tree", "for-each-ref", "log", "ls-files", "ls-tree", "merge-base", "remote", "rev-list", "rev-parse",
		"show-ref", "status", "symbolic-ref", "var", "version",
	}
	for i, name := range steps {
		if i == 0 || !slices.Contains(readers, name[strings.LastIndexByte(name, ' ')+1:]) {
			all = append(all, outage{"mirror", i + 1, name}, outage{"syslog", i + 1, name})
		}
	}
	return all
}

func testOutages(t *testing.T, choose func([]outage) []outage) {
	t.Parallel()
	for name, ready := range outageStories {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			sinks := w.newSinks()
			story := ready(w)
			w.installBundle(sinks.bundleField(""))
			// As under /srv, the person cannot make the mirror again, which Chock would do at their first use of it.
			w.check(errors.Join(os.Chown(sinks.dir, 0, 0), os.Chmod(sinks.dir, 0o755)))
			saved := w.home + "-saved"
			t.Cleanup(func() { _ = workspace.RemoveAll(saved) })
			w.check(exec.Command("cp", "-a", w.home, saved).Run()) // the world's own commands need its home
			all := outagesIn(sinks.playOutage(story, outage{}))
			chosen := choose(all)
			for _, o := range chosen {
				t.Run(fmt.Sprintf("%s at step %d (%s)", o.sink, o.step, o.name), func(inner *testing.T) {
					w.T = inner
					defer func() {
						w.T = t
						sinks.daemon = nil // the test's end has killed it
					}()
					w.check(workspace.RemoveAll(w.home))
					w.check(exec.Command("cp", "-a", saved, w.home).Run())
					sinks.playOutage(story, o)
				})
			}
			t.Logf("%d of %d outages", len(chosen), len(all))
		})
	}
}

// playOutage runs a story, checks it, and then checks that every log arrives. It returns the steps that were reached.
func (a *auditSinks) playOutage(story outageStory, o outage) (steps []string) {
	w := a.w
	a.up()
	story.reset()
	trace := w.inHome("steps")
	cmd := w.command(append([]string{filepath.Join(filepath.Dir(binary()), "faulty")}, story.argv...)...)
	cmd.Env = append(slices.Clip(cmd.Env), "FAULT=pause", fmt.Sprint("FAULT_AT=", o.step), "FAULT_TRACE="+trace)
	p := w.start(cmd)
	ended := make(chan *process, 1)
	go func() { ended <- p.wait() }()
	w.await("the step", func() bool { return len(ended) > 0 || w.exists(trace+".paused") })
	var had map[string]string
	if w.exists(trace + ".paused") {
		had = a.down(o.sink)
		w.check(os.Remove(trace + ".paused"))
	}
	<-ended
	defer func() {
		if w.Failed() {
			w.Logf("the run exited %d:\n%s", cmd.ProcessState.ExitCode(), p.output())
		}
	}()
	if had == nil {
		p.want(0)
		had = w.logsIn(a.mirror())
	}
	story.check(p, had)
	a.up()
	w.chock("sessions", "ship").want(0)
	a.wantWhole()
	return strings.Split(strings.TrimSpace(w.read(trace)), "\n")
}

// wantEnded checks that a sink had all of a session's log.
func (w *world) wantEnded(had map[string]string, id string) {
	w.Helper()
	same(w, "the sink had all of session "+id, had[id] != "" && had[id] == w.logsIn(w.state("sessions/*"))[id], true)
}

// sessionOutage has a subagent make a commit, which its parent pushes and which is then applied.
func sessionOutage(w *world) outageStory {
	w.withRemote()
	base := w.sh("git rev-parse main")
	play := func() {
		w.play(cast{
			"root":  {spawn("child"), mergeAll, fakemodel.Shell("git push -q origin HEAD:topic")},
			"child": {change("b.txt", "work")},
		})
	}
	argv := []string{"chock", "run", approve, allowPush, "root"}
	return outageStory{argv, play, func(p *process, had map[string]string) {
		main := w.sh("git rev-parse main")
		pushed := w.sh("git -C ~/remote.git for-each-ref --format='%(objectname)' refs/heads/topic")
		stored := w.sh("git for-each-ref refs/chock") != ""
		approved := func(action string) bool {
			return slices.ContainsFunc(eventsIn[sessionlog.ApprovalAnswer](had),
				func(a sessionlog.ApprovalAnswer) bool { return a.Action == action && a.Allowed })
		}
		if code := p.cmd.ProcessState.ExitCode(); code != 9 {
			p.want(0)
			same(w, "the work arrived", main != base && pushed != "", true)
		}
		if pushed != "" {
			pushes := eventsIn[sessionlog.RemotePushing](had)
			same(w, "the push was on record", len(pushes) == 1 && slices.Contains(pushes[0].Commits, pushed), true)
			same(w, "its approval was on record", approved("git.push"), true)
			w.has(w.sh("git -C ~/remote.git log -1 topic"), git.SessionTrailer+": "+w.newest().ID)
		}
		if main != base {
			moves := eventsIn[sessionlog.WorkspaceMove](had)
			same(w, "the move was on record", len(moves) == 1 && moves[0].To == main, true)
			same(w, "its approval was on record", approved("workspace.apply"), true)
			w.has(w.sh("git log -1 main"), git.SessionTrailer+": "+w.newest().ID)
		}
		if stored || pushed != "" || main != base {
			children := eventsIn[sessionlog.SubagentStart](had)
			same(w, "subagents on record", len(children), 1)
			w.wantEnded(had, children[0].Session)
		}
	}}
}

// ticketOutage takes a ticket through a loop and a review to its request.
func ticketOutage(w *world) outageStory {
	s := w.school().newTicket("T-1", "a step")
	s.sh("git commit -qam spec")
	s.setenv("CHALK_SPEC_CHECK=false")
	start := s.sh("git rev-parse HEAD")
	reset := func() { // a forge forgets no request
		forge := fakeforge.Start()
		w.Cleanup(forge.Close)
		forge.HasBranch = s.forge.HasBranch
		s.forge = forge
		s.setenv("CHALK_FORGE_URL=" + forge.URL)
		s.script(nil)
	}
	return outageStory{[]string{"chalk", "run"}, reset, func(p *process, had map[string]string) {
		tip := s.sh("git rev-parse chalk/T-1")
		pushed := s.sh("git -C " + s.remote + " for-each-ref --format='%(objectname)' refs/heads/chalk/T-1")
		s.lacks(p.output(), "crash", "unexpectedly")
		if code := p.cmd.ProcessState.ExitCode(); code == ticket.ExitDetention || code == ticket.ExitNotReady {
			s.has(p.output(), "requires it")
			same(w, "requests", len(s.forge.Requests()), 0)
		} else {
			s.opened(p)
		}
		if len(eventsIn[sessionlog.ToolResult](w.logsIn(w.state("sessions/*")))) > 0 {
			same(w, "a branch has the agent's work", s.sh("git log --branches --format=%s -- T-1.steps"), "T-1: a step")
		}
		if tip != start {
			same(w, "the rubric's result was on record", slices.ContainsFunc(eventsIn[sessionlog.TicketRubric](had),
				func(r sessionlog.TicketRubric) bool { return r.Commit == tip && r.Passed }), true)
			w.wantEnded(had, git.Sessions(s.sh("git log -1 --format=%B chalk/T-1"))[0])
		}
		if pushed != "" {
			pushes := eventsIn[sessionlog.TicketPush](had)
			same(w, "the push was on record", len(pushes) == 1 && pushes[0].Commit == pushed, true)
			for _, one := range eventsIn[sessionlog.SessionStart](w.logsIn(w.state("sessions/*"))) {
				w.wantEnded(had, one.Session)
			}
		}
	}}
}
