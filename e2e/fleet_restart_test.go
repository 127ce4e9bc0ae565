package e2e

import (
	"strings"
	"testing"
)

// With no worker to close it, a stopped workflow stays open for as long as the test needs.
func TestAFleetThatIsStillStoppingIsStartedAgain(t *testing.T) {
	s := newSchool(t)
	s.useTemporal()
	s.setenv("CHALK_REVIEW=false")
	s.chalk("fleet", "EPIC", s.plan(stream("A")), "--yes", "--detach").want(0)
	s.chalk("stop", "EPIC").want(0)
	again := s.launchChalk("fleet", "EPIC")
	s.await("the fleet to find no worker",
		func() bool { return strings.Contains(again.output(), "no worker has asked") })
	s.machine()
	again.wait().want(0, "1 of 1 ticket done")
	same(s.world, "requests", strings.Join(s.requested(), " "), "A")
}

func TestDamagedRunFilesAreNotTakenForAnIdleFleetOrTicket(t *testing.T) {
	s := newSchool(t)
	s.newTicket("T-1", "one")
	s.write(s.runFile("state.json"), "{")
	s.write(s.runFile("../../fleets/EPIC/state.json"), "{")
	for _, args := range [][]string{{"stop", "EPIC"}, {"status", "T-1", "--json"}} {
		p := s.chalk(args...)
		same(s.world, "it failed", p.cmd.ProcessState.Success(), false)
		s.has(p.output(), "state.json")
	}
	s.chalk("status").want(0, "EPIC/state.json", "T-1/state.json")
}
