package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	"chock/internal/session/replay"
	"chock/internal/testutil/fakemodel"
)

// The second session starts from files that the first left uncommitted, which its log must hold.
func TestATicketsSessionsCanBeReplayed(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "a step")
	s.setenv("CHALK_TEST_CMD=test ! -e broken")
	s.loops(loop("echo first >kept.txt; touch broken"), loop("rm broken; cat kept.txt >copy.txt; "+tick))
	s.opened(s.chalk("run"))
	replayed := 0
	for _, session := range s.status().Sessions {
		var result replay.Result
		s.check(json.Unmarshal([]byte(s.chock("sessions", "replay", "--json", session.ID).want(0).stdout.String()),
			&result))
		replayed += result.Calls
	}
	same(s.world, "calls that were replayed", replayed, 2)
}

func TestATicketsAgentHasSubagentsOnlyByTheSetting(t *testing.T) {
	s := newSchool(t).newTicket("T-1", "a step")
	s.opened(s.chalk("run"))
	for _, request := range s.model.Requests() {
		same(s.world, "spawn_agent is offered", slices.Contains(request.Tools, "spawn_agent"), false)
	}

	s.newTicket("T-2", "a step")
	s.setenv("CHALK_SUBAGENTS=true", "CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false")
	const merge = "git merge $(git for-each-ref --format='%(refname)' refs/chock); "
	s.model.Play(spawn("add b"), change("b.txt", "b"), fakemodel.Say("Added."), fakemodel.Shell(merge+tick), done)
	s.opened(s.chalk("run"))
	same(s.world, "the subagent's file", s.read("b.txt"), "b\n")
	loop := s.status().Sessions[0]
	same(s.world, "turns, with the subagent's", loop.Turns, 5)
	s.chock("sessions", "replay", loop.ID).want(0)
	s.chock("sessions", "fork", s.newest().ID, "--at=1").want(1, "belongs to the ticket")
}
