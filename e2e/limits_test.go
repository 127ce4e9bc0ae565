package e2e

import (
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func TestEachLimitEndsItsHogAndTheSessionGoesOn(t *testing.T) {
	const python = "PATH=/usr/bin python3 -c "
	// Each is bounded, and ends by itself if nothing stops it.
	hogs := []struct{ script, limit, words string }{
		{python + `'import time; x = b"x" * (300 << 20); time.sleep($WAIT)'`, "memory", "memory limit of 96 MiB"},
		{`for i in 1 2 3 4; do ` + python + `'import time; x = b"x" * (60 << 20); time.sleep($WAIT)' & done; wait $!`,
			"memory", "memory limit of 96 MiB"},
		{"for i in $(seq 100); do sleep $WAIT & done; wait", "processes", "process limit of 32"},
		{"head -c 24M /dev/zero >/tmp/big", "file_size", "file size limit of 16 MiB"},
		{python + `'open("/tmp/big", "wb").write(bytes(24 << 20))'`, "file_size", "file size limit of 16 MiB"},
		{"for i in 1 2 3 4 5 6 7 8; do head -c 12M /dev/zero >/tmp/big$i; done; sleep $WAIT", "scratch",
			"scratch space limit of 48 MiB"},
		{"for i in 1 2 3 4 5 6 7 8; do head -c 12M /dev/zero >big$i; done", "scratch", "scratch space limit of 48 MiB"},
	}
	eachUser(t, func(w *world) {
		w.need("python3")
		play := func(wait string) []string {
			var steps []fakemodel.Step
			for i, hog := range hogs {
				steps = append(steps, fakemodel.Shell(strings.ReplaceAll(hog.script, "$WAIT", wait)),
					fakemodel.Shell("rm -f big* /tmp/big*; echo "+strings.Repeat("x", i)))
			}
			w.run(append(steps, change("a.txt", "after "+wait))...).applied()
			return w.results()
		}
		for _, result := range play("0") {
			w.has(result, "Exit status 0.")
			w.lacks(result, "limit")
		}
		w.commit("chock.zon",
			`.{ .limits = .{ .memory = "96MiB", .processes = 32, .file_size = "16MiB", .scratch = "48 MiB" } }`)
		results := play("20")
		for i, hog := range hogs {
			w.has(results[2*i], hog.words, ".limits."+hog.limit)
			w.has(results[2*i+1], "Exit status 0.\n")
			same(w, "the logged limit", logged[sessionlog.ToolResult](w)[2*i].Limit, hog.limit)
		}
	})
}

func TestReservingMemoryIsNotUsingIt(t *testing.T) {
	w := newWorld(t)
	w.need("python3")
	w.commit("chock.zon", `.{ .limits = .{ .memory = "96MiB" } }`)
	w.run(fakemodel.Shell(`PATH=/usr/bin python3 -c 'import mmap, os, time
room, shared = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE), b"x" * (40 << 20)
os.fork(); os.fork(); time.sleep(0.5)'`)).want(0)
	w.has(w.results()[0], "Exit status 0.")
	w.lacks(w.results()[0], "limit")
}

func TestTheWriteAndExecuteRule(t *testing.T) {
	eachUser(t, func(w *world) {
		w.need("python3")
		const jit = "PATH=/usr/bin python3 -c 'import mmap; mmap.mmap(-1, 4096, prot=7)'"
		inForce := func() bool { return logged[sessionlog.SandboxOpen](w)[0].WriteExecuteRule }
		w.guarded(jit)
		w.has(w.results()[0], "Permission denied", "sandbox.jit")
		same(w, "the rule, as logged", inForce(), true)
		w.chock("doctor").want(0, "write-and-execute  on")

		w.runWith([]string{allow("sandbox.jit")}, fakemodel.Shell(jit)).want(0,
			"rule is lifted, by the rule sandbox.jit=allow")
		w.has(w.results()[0], "Exit status 0")

		w.commit("web/package.json", "{}")
		w.run(fakemodel.Shell(jit)).want(0, "rule is lifted, because web/package.json")
		w.has(w.results()[0], "Exit status 0")
		same(w, "the rule, as logged", inForce(), false)
		w.chock("doctor").want(0, "write-and-execute  off")

		w.runWith([]string{"--policy-rule=sandbox.jit=ask"}, fakemodel.Shell(jit)).want(0)
		w.has(w.results()[0], "Permission denied")
	})
}
