package e2e

import (
	"strings"
	"testing"

	"chock/internal/sessionlog"
)

func TestATicketsSessionGoesOnOnlyThroughChalk(t *testing.T) {
	s := newDaemonWorld(t).school().newTicket("SHOP-1", "a step")
	s.loops(loop("echo 1 >one; " + tick))
	s.chalk("run").want(0)
	s.enter(s.main)
	before := s.sh("git rev-parse HEAD")
	s.model.Play(change("b.txt", "b"))
	page := s.servePage()
	const refusal = "belongs to the ticket on chalk/SHOP-1"

	s.chock("run", approve, "--continue", "go on").want(1, refusal)
	for _, ref := range must(sessionlog.Store(s.state("sessions")).List("")) { // the worker's and the readers'
		s.chock("run", approve, "--session", ref.ID, "go on").want(1, refusal)
		s.chock("sessions", "fork", ref.ID, "--at=1").want(1, refusal)
		s.has(page.ask("/api/sessions/"+ref.ID+"/message", `{"text":"go on"}`), "409", refusal)
		s.has(page.ask("/api/sessions/"+ref.ID+"/diff", ""), "409", "chalk/SHOP-1")
		s.chock("sessions", "verify", ref.ID).want(0)
	}
	id := s.newest().ID
	editor := s.startEditor()
	s.lacks(editor.call("session/list", `{"cwd":%q}`, s.main), id)
	editor.call("session/load", `{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, id, s.main)
	s.has(editor.prompt(id, "go on"), `"error"`, refusal)

	same(s.world, "requests", len(s.model.Requests()), 0)
	same(s.world, "the main checkout", s.sh("git rev-parse HEAD"), before)
	same(s.world, "a daemon was started", strings.Contains(s.sh("ls "+s.state("")), "daemon.log"), false)
}
