package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"chock/internal/base/text"
	"chock/internal/chalk/fleet"
	"chock/internal/chalk/ticket"
	"chock/internal/testutil/fakemodel"
)

// readmeCommands hands out the lines of one of the README's shell blocks.
// The test fails unless it takes them all, in order.
func readmeCommands(t *testing.T, block int) (next func(start string) string) {
	lines := strings.Split(regexp.MustCompile("(?s)```sh\n(.*?)\n```").
		FindAllStringSubmatch(string(must(os.ReadFile("../README.md"))), -1)[block][1], "\n")
	lines = slices.DeleteFunc(lines, text.Blank)
	t.Cleanup(func() {
		if len(lines) > 0 && !t.Failed() {
			t.Errorf("the README's %q was not run", lines)
		}
	})
	return func(start string) (line string) {
		t.Helper()
		if len(lines) == 0 || !strings.HasPrefix(lines[0], start) {
			t.Fatalf("want a command that starts with %q; the README goes on with %q", start, lines)
		}
		line = lines[0]
		lines = lines[1:]
		return line
	}
}

func TestTheReadmeInAClone(t *testing.T) {
	t.Parallel()
	w := worldOf(t, os.Geteuid())
	next := readmeCommands(t, 0) // the user who has the go command's caches
	w.dir = ".."
	w.env = append(os.Environ(), "HOME="+w.home, "GOPATH="+w.inHome("go"), "GOBIN=")
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOFLAGS"} {
		w.setenv(name + "=" + goList("env", name))
	}
	compile := w.command("go", "list", "-export", "-deps", "./cmd/...") // with an empty cache, that outlasts any wait
	w.check(compile.Run())
	w.onTerminal("sh", "-c", next("go run ./cmd/chock demo")).answer(applyPrompt, "y\n").end().want(0, "sealed")
	w.start(w.command("sh", "-c", next("go run ./cmd/chalk demo"))).wait().want(0, "DETENTION", "lesson")
	w.sh(next("CGO_ENABLED=0 go install"))
	w.inOrder(w.sh("~/go/bin/chock version; ~/go/bin/chalk version"), "chock version", "chalk version")
	// This test is part of that.
	w.has(string(must(os.ReadFile("../.ci/run"))), strings.TrimSpace(strings.Split(next("go test"), "#")[0]))
}

func TestTheReadmeInAProject(t *testing.T) {
	s := newDaemonWorld(t).school()
	next := readmeCommands(t, 1)
	s.sh("git rm -rq .chalk; printf 'test:\n\tsh rubric.sh\n' >Makefile; git add .; git commit -qm make; " +
		"git push -q origin main; rm " + operatorFile)
	s.setenv("ANTHROPIC_BASE_URL=" + s.model.URL)
	export := strings.Replace(next("export ANTHROPIC_API_KEY="), "…", apiKey, 1)
	shell := func(start string) []string { return []string{"sh", "-c", export + "\n" + next(start)} }
	launch := func(start string) *process {
		p := s.start(s.command(shell(start)...))
		t.Cleanup(func() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) })
		return p
	}

	s.model.Play(fakemodel.Say("Hello there."))
	talk := s.fullScreenOf(s.command(shell("chock ")...)).says("hello", "Hello there.")
	talk.keys(ctrlD).ends(0)

	s.model.Play(gated, change("a.txt", "fixed"))
	run := s.onTerminal(shell("chock run")...)
	s.awaitGate()
	serve := launch("chock detach && chock serve")
	s.await("the daemon's child", func() bool { return len(s.daemons(child)) > 0 })
	s.openGate()
	run.end().want(8)
	s.await("the link", func() bool { return strings.Contains(serve.stdout.String(), "/?token=") })
	s.awaitApplyQuestion()
	s.chock("approve", "--yes").want(0)
	s.awaitEnd()
	s.has(s.read("a.txt"), "fixed")

	launch("chalk init").wait().want(0, "make test")
	s.sh("git add . && git commit -qm chalk && git push -q origin main")
	launch("chalk new").wait().want(0)
	s.ticket = "PROJ-12"
	s.enter(s.main + ".worktrees/PROJ-12")
	s.write(s.spec(), s.read(s.spec())+"- [ ] retry\n")
	s.script(plays{
		"report_plan": {answer("report_plan", string(fleet.Plan{Workstreams: []fleet.Workstream{stream("A")}}.JSON()))},
	})
	launch("chalk run").wait().want(0)
	s.await("the request", func() bool { return s.status().State == ticket.Submitted })
	s.enter(s.main)
	s.write("epic.md", "Make uploads sturdy.\n")
	s.onTerminal(shell("chalk fleet")...).answer("Run them?", "y\n").end().want(0, "1 of 1 ticket")
	launch("chalk dashboard").wait().want(0, "2 checkpoints in 2 loops")
	same(s.world, "requests", len(s.forge.Requests()), 2)
}
