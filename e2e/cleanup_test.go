package e2e

import (
	"strings"
	"testing"
	"time"

	"chock/internal/testutil/fakemodel"
)

func TestCleanupKeepsWhatGitStatusDoesNotShow(t *testing.T) {
	s := newSchool(t)
	s.commit(".gitignore", ".env\nnode_modules/\n")
	worktrees := s.main + ".worktrees/"
	for name, script := range map[string]string{
		"SKIPPED": "git update-index --skip-worktree a.txt; echo precious >a.txt",
		"ASSUMED": "git update-index --assume-unchanged a.txt; echo precious >a.txt",
		"IGNORED": "echo precious >.env",
		"CACHED":  "mkdir node_modules; echo downloaded >node_modules/a.js",
	} {
		s.newTicket(name, "a step")
		same(s.world, "the status", s.sh("git commit -qam spec; "+script+"; git status --short"), "")
	}
	s.enter(s.main)
	out := s.chalk("cleanup", "--all", "--yes").
		want(0, "uncommitted work: a.txt", "stored nowhere: .env", "caches: node_modules/").output()
	same(s.world, "what is left", s.sh("cd "+worktrees+"; ls; cat SKIPPED/a.txt ASSUMED/a.txt IGNORED/.env | uniq"),
		"ASSUMED\nIGNORED\nSKIPPED\nprecious")
	kept := s.sh("git for-each-ref --format='%(refname)' refs/chalk/deleted")
	s.has(out, kept)
	s.has(s.sh("git show "+kept+":specs/CACHED.md"), "a step")
}

func TestCleanupLooksAgainAfterItsQuestion(t *testing.T) {
	s := newSchool(t)
	for _, name := range []string{"EDITED", "IDLE", "RUNNING"} {
		s.newTicket(name, "a step")
		s.sh("git commit -qam spec")
	}
	running := s.project
	s.enter(s.main)
	cleanup := s.onTerminal(chalkBinary(), "cleanup", "--all").answer("Delete them?", "")
	s.write(s.main+".worktrees/EDITED/new.txt", "precious\n")
	s.enter(running)
	s.loops([]fakemodel.Step{{Delay: time.Hour}})
	s.launchChalk("run")
	s.await("the loop", func() bool { return len(s.tasks("report_loop")) > 0 })
	cleanup.answer("", "y\n").end().want(0, "it is running", "uncommitted work: new.txt")
	left := s.sh("ls ..; git branch --list --format='%(refname:short)' 'chalk/*'")
	same(s.world, "what is left", strings.Join(strings.Fields(left), " "), "EDITED RUNNING chalk/EDITED chalk/RUNNING")
}
