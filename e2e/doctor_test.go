package e2e

import (
	"regexp"
	"testing"
)

func TestDoctor(t *testing.T) {
	eachUser(t, func(w *world) {
		out := w.chock("doctor").want(0, "A first run can work").output()
		same(w, "layers that are off", regexp.MustCompile(`(?m)^.{18} off`).FindString(out), "")
		same(w, "what it left", w.exists(w.state("")), false)
		w.operator("")
		w.chock("doctor", "--json").want(2, `"ok": false`, "chock login")
	})
}

func TestWithoutNamespacesNothingRuns(t *testing.T) {
	w := newWorld(t)
	w.need("unshare")
	// The limit is set inside a namespace of the test's own, and ends with it.
	without := func(command string) *process {
		return w.start(w.command("unshare", "-Ur", "sh", "-c", "echo 0 >/proc/sys/user/max_user_namespaces && chock "+command)).wait()
	}
	without("doctor").want(2, "user namespace     off", "user.max_user_namespaces")
	without("run task").want(2, "the sandbox cannot be built", "chock doctor")
	same(w, "requests", len(w.model.Requests()), 0)
	same(w, "what it left", w.exists(w.state("")), false)
}
