package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

const edits = 2 // one by a file tool, and one by a command

// diligent plays a model that goes by the results it is shown, so it can be
// stopped anywhere: it takes a step again until that one has succeeded.
func diligent(r *fakemodel.Request) fakemodel.Step {
	done := 0
	for _, result := range r.Texts(fakemodel.Result) {
		if !strings.Contains(result, "interrupted") {
			done++
		}
	}
	switch name := fmt.Sprintf("f%d.txt", done); {
	case done < edits && done%2 == 0:
		return fakemodel.Use("write_file", `{"path":%s,"content":%s}`, name, name+"\n")
	case done < edits:
		return fakemodel.Shell(fmt.Sprintf("echo %s >/tmp/new && mv /tmp/new %[1]s", name))
	case done == edits:
		return fakemodel.Shell("git add -A && { git diff --cached --quiet || git commit -qm work; }")
	}
	return fakemodel.Say("Done.")
}

var kills = flag.Int("kills", 8, "how many sessions are killed at seeded moments")

// The points are spread over the events of a whole run, and over the time between them.
func TestAKillAtSeededPointsLosesNothing(t *testing.T) {
	t.Parallel()
	const shards = 4
	pointsEach := *kills / shards
	for shard := range shards {
		t.Run(fmt.Sprint("seed", shard), func(t *testing.T) {
			w := newWorld(t)
			w.speak(fakemodel.Wires[shard%len(fakemodel.Wires)])
			w.model.Answer(diligent)
			base := w.sh("git rev-parse HEAD")
			w.chock("run", approve, "task").want(0)
			var gaps []time.Duration
			var last int64
			must(sessionlog.ScanFile(w.newest().Path, func(e sessionlog.Event) {
				gaps = append(gaps, time.Duration(e.TimeMS-last+1)*time.Millisecond)
				last = e.TimeMS
			}))
			random := rand.New(rand.NewPCG(uint64(shard), 9))
			for killed := 0; killed < pointsEach; {
				w.sh("git reset -q --hard " + base + "; rm -r " + w.state("sessions"))
				const firstWrite = 6 // the events that a log is created with
				event := firstWrite + random.IntN(len(gaps)-firstWrite)
				if w.killAfter(event, time.Duration(random.Float64()*float64(gaps[event]))) {
					killed++
					w.recover(base)
				}
			}
		})
	}
}

// killAfter kills a new run some time after it has logged so many events. It reports whether the run was still going.
func (w *world) killAfter(events int, then time.Duration) bool {
	p := w.launch("run", approve, "task")
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if logs := must(filepath.Glob(w.state("sessions/*/*.jsonl"))); len(logs) > 0 {
			if log := w.read(logs[0]); strings.Count(log, "\n") >= events || strings.Contains(log, `"session.end"`) {
				break
			}
		}
	}
	time.Sleep(then)
	_ = p.cmd.Process.Kill()
	return !p.wait().cmd.ProcessState.Exited()
}

func (w *world) recover(base string) {
	if code := w.chock("sessions", "verify").cmd.ProcessState.ExitCode(); code != 0 && code != 3 {
		w.Fatalf("verify exited %d on:\n%s", code, w.read(w.newest().Path))
	}
	finished := logged[sessionlog.ToolResult](w)
	open := len(logged[sessionlog.ToolCall](w)) - len(finished)
	for i := range min(len(finished), edits) {
		name := fmt.Sprintf("f%d.txt", i)
		kept, _ := os.ReadFile(w.work(name))
		if string(kept) != name+"\n" && !w.exists(name) {
			w.Fatalf("%s was finished, and is lost", name)
		}
	}

	w.chock("run", "--continue", approve).want(0)
	for i := range edits {
		name := fmt.Sprintf("f%d.txt", i)
		same(w, "the file", w.read(name), name+"\n")
	}
	same(w, "the history", w.sh("git log --format=%s "+base+"..; git status --short; git for-each-ref refs/chock-base"),
		"work")
	same(w, "calls reported as interrupted", strings.Count(w.read(w.newest().Path), chat.Interrupted), open)
	same(w, "the workspace is left", w.exists(w.work("")), false)
	w.chock("sessions", "verify").want(0)
}
