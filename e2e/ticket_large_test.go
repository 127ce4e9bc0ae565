package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// In a large project, a loop's work is taken from the session's record of the files, and not from a second reading.
func TestALargeProjectsLoopLandsItsFilesAsTheyEnded(t *testing.T) {
	s := newSchool(t)
	s.sh("mkdir many; cd many; seq 3001 | xargs touch; git add .; git commit -qm many")
	s.newTicket("T-1", "one", "two")
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false")
	scripts := []string{
		"echo new >many/new; rm many/1; echo changed >many/2; git tag mark; " + tick,
		"git status --porcelain >/tmp/status; mv /tmp/status status.txt; " + tick,
	}
	s.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if len(r.Texts(fakemodel.Result)) == 0 {
			step := fakemodel.Shell(scripts[0])
			scripts = scripts[1:]
			return step
		}
		// As a background command may, this writes a file after the call's own were recorded.
		time.Sleep(300 * time.Millisecond)
		files := logged[sessionlog.WorkspaceOpen](s.world)[0].Path
		if err := os.WriteFile(filepath.Join(files, "late.txt"), []byte(r.Arrived.String()), 0o644); err != nil {
			t.Error(err)
		}
		return done
	})
	s.opened(s.chalk("run").want(0, "tags, stashes and other branches are kept"))
	same(s.world, "the first loop's changes", s.sh("git diff --name-status HEAD~2 HEAD~ -- many late.txt"),
		"A\tlate.txt\nD\tmany/1\nM\tmany/2\nA\tmany/new")
	same(s.world, "the second loop's", s.sh("git diff --name-only HEAD~ -- many late.txt"), "late.txt")
	same(s.world, "what the second loop found uncommitted", s.read("status.txt"), "")
}
