package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"chock/internal/testutil/fakemodel"
)

// fixedFirstCommit gives the project the very commit from which the released session started.
func (w *world) fixedFirstCommit() {
	w.sh("GIT_COMMITTER_DATE=2026-01-01T00:00Z git commit -q --amend --date=2026-01-01T00:00Z -m first")
}

// testdata/released holds a session as release 6b857e7 stored it. That release refused two of
// its calls, for argument names that are taken today.
func TestAReleasedLogVerifiesReplaysAndResumes(t *testing.T) {
	w := newWorld(t)
	w.fixedFirstCommit()
	w.run().want(0)
	ref := w.newest()
	w.chock("sessions", "remove", ref.ID, "--yes").want(0)
	for _, file := range must(filepath.Glob("testdata/released/*")) {
		w.write(filepath.Join(filepath.Dir(ref.Path), filepath.Base(file)), string(must(os.ReadFile(file))))
	}
	w.has(w.chock("sessions", "verify").output(), "intact")
	w.chock("sessions", "replay", "--json").want(0, `"same": true`)
	w.model.Play(fakemodel.Use("run_command", `{"command":"echo again"}`))
	w.chock("run", "--continue", "go on").want(0)
	w.has(w.results()[1], `no argument "new_string"`)
	w.has(w.results()[len(w.results())-1], "again")
}
