package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/vterm"
)

// onScreen starts a full-screen program, and waits for a phrase.
func onScreen(cmd *exec.Cmd, dir, phrase string) (screen *vterm.Terminal, took float64, stop func()) {
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + filepath.Join(scratch, "home"), "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color"}
	screen = must(vterm.Attach(cmd, 120, 40))
	started := time.Now()
	check(cmd.Start())
	check(screen.Await(time.Minute, vterm.Shows(phrase)))
	return screen, ms(time.Since(started)), func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // Codex's launcher has a child
		_ = cmd.Wait()
		screen.Close()
	}
}

// bare is an agent's program, set up for the server, with other arguments.
func (a agent) bare(server *fakemodel.Server, args ...string) *exec.Cmd {
	return exec.Command(a.command(filepath.Join(scratch, "home"), server.URL).Path, args...)
}

func interfaceTargets(r *report) {
	server := fakemodel.Start()
	dir := project(1)
	ours := chock()
	defer server.Close()
	firstFrame := func(start func() *exec.Cmd, phrase string) func() float64 {
		return func() float64 {
			_, took, stop := onScreen(start(), dir, phrase)
			stop()
			return took
		}
	}
	got := alternate(firstFrame(func() *exec.Cmd { return ours.bare(server, "--model=scripted") }, "What should"),
		firstFrame(func() *exec.Cmd {
			return codex.bare(server, "-c", fmt.Sprintf(`projects.%s.trust_level="trusted"`, dir))
		}, "Codex"))
	r.ratio("First frame", "ms", median(got[0]), "Codex", median(got[1]), 0.5)
	keys(r, 1)
}

func keys(r *report, scale int) {
	server := fakemodel.Start()
	dir := project(1)
	home := filepath.Join(scratch, "home")
	defer server.Close()
	var idle time.Duration
	keyToScreen := func(events int) func() float64 {
		id := conversation(home, dir, events)
		return func() float64 {
			cmd := chock().bare(server, "--model=scripted", "--session", id)
			screen, _, stop := onScreen(cmd, dir, "resumed")
			defer stop()
			check(screen.Await(time.Minute, vterm.Shows("What should")))
			var delays []float64
			for typed := "z"; len(typed) <= 40; typed += "z" {
				time.Sleep(20*time.Millisecond + rand.N(10*time.Millisecond)) // at no fixed point of a frame
				pressed := time.Now()
				check(cmp.Or(screen.Type("z"), screen.Await(time.Minute, vterm.Shows(typed))))
				delays = append(delays, ms(time.Since(pressed)))
			}
			time.Sleep(time.Second)
			before := processorTime(cmd.Process.Pid)
			time.Sleep(time.Second)
			idle = max(idle, processorTime(cmd.Process.Pid)-before)
			return median(delays)
		}
	}
	got := alternate(keyToScreen(10_000*scale), keyToScreen(100*scale))
	r.ratio(fmt.Sprintf("Key to screen, %d,000 events", 10*scale), "ms",
		median(got[0]), fmt.Sprint(100*scale, " events"), median(got[1]), 2)
	r.row("Processor time in an idle second, at most", fmt.Sprintf("%.2f ms", ms(idle)), "", "", "< 1 ms",
		idle < time.Millisecond)
}

// conversation writes a log of so many events, and returns its id.
func conversation(home, dir string, events int) string {
	ref := sessionlog.Store(home + "/.local/state/chock/sessions").New(config.ProjectKey(dir))
	all := []sessionlog.Body{sessionlog.SessionStart{Format: sessionlog.Format, Session: ref.ID, Project: dir}}
	for len(all) < events {
		id := fmt.Sprint("call_", len(all))
		all = append(all, sessionlog.UserMessage{Text: "go on"},
			sessionlog.AssistantMessage{
				Reply: chat.Reply{
					Parts: []chat.Part{
						{Text: "## Next\n\n- **one** thing\n- and `another`"},
						{Call: &chat.Call{ID: id, Name: "run_command", Args: `{"argv":["make"]}`}},
					},
				},
			},
			sessionlog.ToolCall{CallID: id, Name: "run_command", Summary: "make"}, sessionlog.ToolResult{
				CallID: id,
				Text:   strings.Repeat("a line of output\n", 40),
			})
	}
	check(must(sessionlog.Create(ref.Path, func(sessionlog.Event) {}, all...)).Close())
	return ref.ID
}

func processorTime(pid int) (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))) {
		var spent time.Duration
		_, _ = fmt.Sscan(string(must(os.ReadFile(path))), &spent)
		total += spent
	}
	return total
}
