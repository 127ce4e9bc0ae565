package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chock/internal/base/git"
	"chock/internal/chalk/ticket"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	"chock/internal/workspace"
)

// failBefore has the model take a sink down before it gives its steps.
func (a *auditSinks) failBefore(sink string, steps ...fakemodel.Step) {
	a.w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		turn := len(r.Texts(fakemodel.Result))
		if turn == 0 {
			a.down(sink)
		}
		if turn < len(steps) {
			return steps[turn]
		}
		return fakemodel.Say("Done.")
	})
}

func TestNothingStartsIsAppliedOrIsRemovedAheadOfARequiredSink(t *testing.T) {
	w := newWorld(t)
	sinks := w.newSinks()
	w.write("../org.zon", ".{ "+sinks.bundleField("")+" }")
	const bundle = "--org-bundle=../org.zon"
	w.chock("run", bundle, approve, "task").want(9)
	w.chock("run", bundle, approve, "--attempts=2", "--check=true", "task").want(9)
	w.chock("exec", bundle, "--", "true").want(9)
	same(w, "requests", len(w.model.Requests()), 0)
	same(w, "logs", len(w.logsIn(w.state("sessions/*"))), 0)

	sinks.up()
	sinks.failBefore("mirror", change("b.txt", "work"))
	w.chock("run", bundle, approve, "task").want(9)
	held := w.newest()
	same(w, "the state", held.Summarize().State, string(sessionlog.AuditGap))
	w.chock("workspace", "apply", approve).want(9)
	w.chock("sessions", "ship").want(9)
	w.chock("doctor", bundle).want(2, "mirror cannot be written")
	same(w, "the commits", w.sh("git log --branches --glob=refs/chock --format=%s"), "first")
	w.chock("sessions", "remove", held.ID, "--yes").want(1)
	w.chock("sessions", "prune", "--older-than=0", "--yes").want(0)
	same(w, "the log is kept", w.exists(held.Path), true)

	sinks.up()
	w.run().want(0) // any later session ships first
	later := w.newest()
	w.chock("sessions", "verify", filepath.Join(sinks.mirror(), filepath.Base(held.Path))).want(0)
	w.chock("sessions", "remove", later.ID, "--yes").want(0) // it was under no bundle
	w.chock("workspace", "apply", held.ID, approve).want(0)
	same(w, "the trailer", w.sh("git log -1 --format='%(trailers:key=Chock-Session,valueonly)'"), held.ID)
	w.chock("sessions", "fork", held.ID, "--at=1").want(0)
	sinks.wantWhole()

	w.write("../org.zon", ".{ "+sinks.bundleField(".keep_days = 1")+" }")
	w.chock("sessions", "remove", held.ID, "--yes").want(1, "keep_days")
	w.write("../org.zon", ".{ "+sinks.bundleField("")+" }")
	// The last release had no outbox, and no receipt for a mirror.
	w.sh("rm " + sinks.mirror() + "/" + held.ID + ".* " + strings.TrimSuffix(held.Path, "jsonl") + "*.sent")
	w.chock("sessions", "remove", held.ID, "--yes").want(1, "sessions ship")
	sinks.up()
	w.chock("sessions", "ship").want(0, "shipped 1 log")
	sinks.wantWhole()
	w.chock("sessions", "remove", held.ID, "--yes").want(0)
}

func TestWorkOutsideGitIsNotAdoptedAheadOfARequiredSink(t *testing.T) {
	w := newWorld(t)
	w.check(workspace.RemoveAll(w.path(".git")))
	sinks := w.newSinks()
	sinks.up()
	w.write("../org.zon", ".{ "+sinks.bundleField("")+" }")
	sinks.failBefore("syslog", fakemodel.Shell("echo work >b.txt"))
	w.chock("run", "--org-bundle=../org.zon", "task").want(9)
	w.chock("workspace", "adopt").want(9)
	sinks.up()
	w.chock("workspace", "adopt").want(0)
	sinks.wantWhole()
}

func TestATicketsOwnLogAndTrailersTellItsWholeStory(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "Parse the header")
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false", "CHALK_DISTILL=false", "CHALK_MAX_RETRIES=1")
	s.loops(loop("echo real >work.txt; echo false >tests/test_new"), loop("echo more >>work.txt"))
	branch := s.detained(s.chalk("run"), ticket.ExitDetention, "rubric failed", "")
	s.sh("git switch -q " + branch + "; echo 'test -f work.txt' >tests/test_new; git commit -qam 'Mend the test'")
	s.loops(loop(onlyTick))
	s.opened(s.chalk("office-hours", "-m", "The test was wrong."))

	logs := s.logsIn(s.state("sessions/*"))
	var loops []string
	for _, one := range eventsIn[sessionlog.TicketSession](logs) {
		if one.Kind == string(ticket.Loop) && one.Head != "" {
			loops = append(loops, one.Session)
		}
	}
	same(s.world, "loops on record", len(loops), 3)
	commit, message, _ := strings.Cut(s.sh("git -C "+s.remote+" log --format='%H %B' chalk/T-1 -- work.txt"), " ")
	s.has(message, "T-1: Parse the header\n")
	same(s.world, "the work's sessions", fmt.Sprint(git.Sessions(message)), fmt.Sprint(loops[:2]))
	same(s.world, "the tick's", fmt.Sprint(git.Sessions(s.sh("git log -1 --format=%B"))), fmt.Sprint(loops[2:]))

	pushes := eventsIn[sessionlog.TicketPush](logs)
	isWork := func(c sessionlog.TicketCommit) bool { return c.Commit == commit && slices.Equal(c.Sessions, loops[:2]) }
	same(s.world, "the push names the work", slices.ContainsFunc(pushes[0].Commits, isWork), true)
	same(s.world, "the remote", pushes[0].URL, s.remote)
	same(s.world, "the detention", eventsIn[sessionlog.TicketDetention](logs)[0].Branch, branch)
	same(s.world, "the note", eventsIn[sessionlog.TicketNote](logs)[0].Note, "The test was wrong.")
	same(s.world, "the request", eventsIn[sessionlog.TicketRequest](logs)[0].Opened, true)
	rubrics := eventsIn[sessionlog.TicketRubric](logs)
	same(s.world, "the first attempt's rubric", rubrics[1].Passed, false)
	same(s.world, "the last rubric", rubrics[len(rubrics)-1].Commit, pushes[0].Commit)

	own := must(filepath.Glob(s.state("sessions/*/*.ticket.jsonl")))
	same(s.world, "the ticket's logs", len(own), 1)
	s.chock("sessions", "verify", own[0]).want(0)
	s.chock("sessions", "show", own[0]).want(0, "The test was wrong.")
	s.sh("sed -i s/wrong/right/ " + own[0])
	s.chock("sessions", "verify", own[0]).want(2)
	s.chalk("submit").want(ticket.ExitNotReady, own[0]) // it would otherwise seal what was altered
	s.enter(s.main)
	s.chock("sessions", "prune", "--older-than=1", "--yes").want(0)
	same(s.world, "a young log is kept", s.exists(own[0]), true)
	s.chock("sessions", "prune", "--older-than=0", "--yes").want(0, "ticket T-1")
	same(s.world, "files left", len(must(filepath.Glob(s.state("sessions/*/*")))), 0)
}

func TestAGapHoldsOfficeHoursAndAFleetsRefs(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "a step")
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false", "CHALK_DISTILL=false")
	var state ticket.State
	s.check(json.Unmarshal([]byte(s.read(s.runFile("state.json"))), &state))
	state.Shared = true
	state.Epic = "EPIC"
	s.write(s.runFile("state.json"), string(must(json.Marshal(state))))
	sinks := s.newSinks()
	s.installBundle(sinks.bundleField(""))
	s.chalk("run").want(ticket.ExitNotReady, "requires it")
	same(s.world, "requests", len(s.model.Requests()), 0)

	sinks.up()
	sinks.failBefore("syslog", fakemodel.Shell(tick), done)
	branch := s.detained(s.chalk("run"), ticket.ExitDetention, "a required audit sink", "fix the sink")
	onRemote := func() string { return s.sh("git -C " + s.remote + " log --all --format=%s -- T-1.steps") }
	s.sh("git switch -q " + branch)
	s.chalk("office-hours", "-m", "Try again.").want(ticket.ExitNotReady, "requires it")
	same(s.world, "work on the remote", onRemote(), "")

	sinks.up()
	s.loops(loop("echo noted >note.txt"))
	s.chalk("office-hours", "-m", "The daemon is back.").want(ticket.ExitNotReady, "CHALK_TEMPORAL_ADDRESS")
	s.chalk("run").want(ticket.ExitNotReady, "CHALK_TEMPORAL_ADDRESS") // it does the ticket, and has no fleet to resume
	same(s.world, "requests at the forge", len(s.forge.Requests()), 1)
	same(s.world, "work on the remote", onRemote(), "T-1: a step")
	sinks.wantWhole()
}
