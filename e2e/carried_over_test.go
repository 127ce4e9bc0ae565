package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func TestAPublishedPortOutlastsADetach(t *testing.T) {
	w := newDaemonWorld(t)
	w.need("python3")
	w.onPath()
	port := fmt.Sprint(freePort())
	s := w.fullScreen().says("/publish "+port, port)
	w.model.Play(gated, fakemodel.Run("python3", "-m", "http.server", "--bind=127.0.0.1", port))
	s.keys("go\r")
	w.awaitGate()
	detach := w.launch("detach")
	w.await("the daemon's child", func() bool { return len(w.daemons(child)) > 0 })
	s.shows("at the end of this turn")
	w.openGate()
	detach.wait().want(0)
	w.await("the agent's server", func() bool {
		resp, err := http.Get("http://127.0.0.1:" + port + "/a.txt")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return string(must(io.ReadAll(resp.Body))) == "one\ntwo\nthree\n"
	})
	w.chock("stop").want(0)
}

func TestAnExportedSessionCanBeReplayed(t *testing.T) {
	w := newWorld(t)
	w.run(change("b.txt", "b")).want(0)
	ref := w.newest()
	w.chock("sessions", "export", ref.ID, "--to=../out").want(0)
	w.chock("sessions", "remove", ref.ID, "--yes").want(0)
	w.sh("cp ../out/* " + filepath.Dir(ref.Path))
	w.chock("sessions", "replay", "--json").want(0, `"same": true`)
}
