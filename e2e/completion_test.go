package e2e

import (
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func TestAShellCompletesIDsTicketsAndChoices(t *testing.T) {
	s := newSchool(t)
	s.run(fakemodel.Use("set_title", `{"title":"first\nfake\u001b[2J"}`)).want(0)
	id := s.newest().ID
	// Each line is an offer, and the last is :4 if the shell is not to add its files.
	offers := func(program string, words ...string) string {
		return s.start(s.command(append([]string{program, "__complete"}, words...)...)).wait().want(0).stdout.String()
	}
	for _, words := range [][]string{
		{"sessions", "show", ""},
		{"workspace", "diff", id[:4]},
		{"run", "--session", ""},
		{"sessions", "remove", ""},
		{"attach", ""},
	} {
		got := offers(binary(), words...)
		s.has(got, id+"\tfinished: first fake", "\n:4\n")
		s.lacks(got, "\x1b")
		same(s.world, "lines", strings.Count(got, "\n"), 2)
	}
	same(s.world, "a log's file", offers(binary(), "sessions", "verify", "./"), ":0\n")
	same(s.world, "a task", offers(binary(), "run", ""), ":0\n")
	same(s.world, "colours", offers(binary(), "usage", "--color", ""), "auto\nalways\nnever\n:4\n")

	s.newTicket("PROJ-1", "a step")
	same(s.world, "tickets", offers(chalkBinary(), "logs", "P"), "PROJ-1\n:4\n")
	s.dir = s.home
	same(s.world, "outside a repository", offers(chalkBinary(), "status", ""), ":4\n")
}
