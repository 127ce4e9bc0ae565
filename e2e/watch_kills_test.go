package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"chock/internal/chalk/ticket"
	"chock/internal/testutil/fakeforge"
	"chock/internal/testutil/fakemodel"
)

// reaper kills the watchers the first time that each moment comes about, for each piece of news.
type reaper struct {
	*watching
	// withSteps has it kill the watchers' steps too, as a power cut would.
	withSteps bool

	lock     sync.Mutex
	watchers []*process
	seen     map[string]bool
	kills    int
}

// strike reports whether it killed. It spares what the test itself runs, between two pieces of news.
func (r *reaper) strike(moment string) bool {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.watchers == nil || r.seen[moment] {
		return false
	}
	r.seen[moment] = true
	r.kills++
	for _, p := range r.watchers {
		_ = p.cmd.Process.Kill() // it may have ended
	}
	if r.withSteps {
		r.killSteps()
	}
	return true
}

// strikeAtProof kills once the rubric has begun on a loop's work, which is after the loop was paid for.
func (r *reaper) strikeAtProof(moment string) {
	written := func() (times string) {
		for _, clone := range r.clones {
			for _, path := range must(filepath.Glob(clone.inHome(".local/state/chalk/*/runs/issue-*/io/rubric.log"))) {
				if info, err := os.Stat(path); err == nil {
					times += info.ModTime().String()
				}
			}
		}
		return times
	}
	before := written()
	go func() {
		for written() == before && r.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		r.strike(moment)
	}()
}

func (r *reaper) interceptModel(what string, request *fakemodel.Request) *fakemodel.Step {
	turn := len(request.Texts(fakemodel.Result))
	if r.strike(fmt.Sprint(what, turn)) && r.withSteps {
		return &fakemodel.Step{Delay: time.Hour}
	}
	if turn > 0 {
		r.strikeAtProof("the proof of " + what)
	}
	return nil
}

// act starts the watchers again and again, until they get through a look with no kill.
func (r *reaper) act() (output string) {
	r.seen = map[string]bool{}
	for {
		r.lock.Lock()
		kills := r.kills
		for _, clone := range r.clones {
			r.watchers = append(r.watchers, clone.launchWatcher("--once"))
		}
		watchers := r.watchers
		r.lock.Unlock()
		for _, p := range watchers {
			output += p.wait().output()
		}
		r.lock.Lock()
		r.watchers = nil
		survived := r.kills == kills
		r.lock.Unlock()
		if survived {
			for _, p := range watchers {
				p.want(0)
			}
			return output
		}
		if r.withSteps {
			for _, folder := range r.stepFolders() {
				r.await("the step's end", func() bool { _, held := folder.Holder(); return !held })
			}
		}
	}
}

// The story's own checks are that each loop runs to its report once, and that each comment has one answer.
func tellStoryWithKills(t *testing.T, withSteps bool) {
	eachWatchedForge(t, func(w *watching) {
		r := &reaper{watching: w, withSteps: withSteps}
		w.addClone()
		w.intercept = r.interceptModel
		w.forge.Observe(func(c fakeforge.Call) { r.strike(c.Method + " " + c.Path) })
		w.tellStory(r.act)
		w.Logf("%d kills", r.kills)
		if !withSteps { // then no loop is even begun twice; the second checkpoint is the stacked ticket's
			same(w.world, "loops that began", w.spent(), "[checkpoint:2 ci:1 merge:1 review:1]")
		}
	})
}

func TestTheStorySurvivesKillsOfTwoWatchers(t *testing.T) { tellStoryWithKills(t, false) }

func TestTheStorySurvivesKillsOfTwoWatchersAndTheirSteps(t *testing.T) { tellStoryWithKills(t, true) }

// cut runs an issue's step as a watcher would, with a kill at the first write that has had none. It returns
// that write's name, or "" if the step ended first.
func (w *watching) cut(folder ticket.Folder) string {
	var lock *os.File
	w.await("the issue's lock", func() bool {
		lock, _ = folder.Lock() // a child of the last step may still have it
		return lock != nil
	})
	trace := w.inHome("steps")
	w.enter(w.main)
	cmd := w.command(filepath.Join(filepath.Dir(binary()), "faulty"), "chalk", "watch", "--label=chalk",
		"--interval=100ms", "--held", "--issue="+filepath.Base(string(folder)))
	cmd.Env = append(slices.Clip(cmd.Env), "FAULT=kill", "FAULT_PLACES="+w.inHome("places"), "FAULT_TRACE="+trace)
	cmd.ExtraFiles = []*os.File{lock}
	p := w.start(cmd)
	w.check(lock.Close())
	if p.wait().cmd.ProcessState.Exited() {
		return ""
	}
	steps := strings.Split(strings.TrimSpace(w.read(trace)), "\n")
	return steps[len(steps)-1]
}

// loggedReports counts the reports in the logs of all sessions.
func (w *watching) loggedReports() (n int) {
	for _, path := range must(filepath.Glob(w.inHome(".local/state/chock/sessions/*/*.jsonl"))) {
		for line := range strings.Lines(w.read(path)) {
			if strings.Contains(line, `"message.assistant"`) && strings.Contains(line, `"name":"report_`) {
				n++
			}
		}
	}
	return n
}

// cutEverywhere kills an issue's step at each write in turn, until it gets through. It returns where the kills came.
func (w *watching) cutEverywhere(folder ticket.Folder) (kills []string) {
	for {
		logged := w.loggedReports()
		w.mu.Lock()
		answered := maps.Clone(w.answered)
		w.mu.Unlock()
		at := w.cut(folder)
		if at == "" {
			return kills
		}
		kills = append(kills, at)
		// A reply that the kill kept out of the log is as lost as one that was still on its way.
		if at == "log" && w.loggedReports() == logged {
			w.mu.Lock()
			w.answered = answered
			w.mu.Unlock()
		}
	}
}

// The story is killed once at each place in the code that writes, those that recover from a kill included.
func TestTheStorySurvivesKillsBetweenWrites(t *testing.T) {
	eachWatchedForge(t, func(w *watching) {
		w.tellStory(func() string {
			var kills []string
			if folders := w.stepFolders(); len(folders) > 0 {
				kills = w.cutEverywhere(folders[len(folders)-1])
			}
			w.Logf("%d kills", len(kills))
			return fmt.Sprintf("killed at %q\n", kills) + w.once()
		})
	})
}
