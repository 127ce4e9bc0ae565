package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/sshd"
)

func TestTheLaptopsSettingsHoldOnAHost(t *testing.T) {
	t.Parallel()
	t.Run("the key needs consent", func(t *testing.T) {
		l := newLaptop(t)
		l.chock("run", "--on", sshd.Host, "go").want(1, "--send-key")
		l.onTerminal(binary(), "run", "--on", sshd.Host, "go").answer("Send your key", "n\n").end().want(1)
		same(l.world, "the model's requests", len(l.model.Requests()), 0)
		same(l.world, "the laptop's files", l.exists(l.state("sessions")), false)
	})

	t.Run("rules, instructions, variables and edits", func(t *testing.T) {
		l := newLaptop(t)
		const token = "sk-Zx81kQp0Lm37vBnT55aa"
		l.setenv("API_TOKEN=" + token)
		l.write("../.config/chock/AGENTS.md", "Always rhyme.")
		l.write("chock.zon", `.{ .deny_read = .{ "hidden.txt" } }`)
		l.commit("own.txt", "own-words\n")
		l.write("../.claude/settings.json", `{"permissions":{"deny":["Read(/`+l.path("own.txt")+`)"]}}`)
		l.write("hidden.txt", "denied-words\n")
		l.write("a.txt", "edited\n")
		l.host.write(".config/chock/config.zon",
			`.{ .policy = .{ .rules = .{ .{ .action = "call.set_title", .decision = .allow } } } }`)
		title := fakemodel.Use("set_title", `{"title":"T"}`)
		look := fakemodel.Shell(`cat a.txt own.txt; echo "${#API_TOKEN} characters"`)
		l.model.Play(title, look, fakemodel.Say("Done."), title)
		l.runOn("--allow-dirty", "--env", "API_TOKEN", "--policy-rule", "call.set_title=deny", "go").want(0)
		l.has(string(l.lastRequest().Body), "Always rhyme.", "edited", "23 characters")
		l.lacks(string(l.lastRequest().Body), "own-words")
		for _, secret := range []string{token, "denied-words"} {
			same(l.world, "the host has "+secret, l.hostHas(secret), false)
		}
		l.chock("run", "--continue", "--send-key", "again").want(0)
		same(l.world, "the titles", len(logged[sessionlog.SessionTitle](l.world)), 0)
		l.chock("run", "--continue", "--on", "here", "again").want(1)
		l.host.dir = l.mirror()
		l.host.chock("run", "--session", l.newest().ID, "again").want(1)
		l.verified()
	})

	t.Run("a flag that asks holds when the session goes on", func(t *testing.T) {
		l := newLaptop(t)
		l.addToOperator(`.policy = .{ .rules = .{ .{ .action = "workspace.apply", .decision = .allow } } },`)
		l.model.Play(change("b.txt", "blue"))
		l.runOn("--policy-rule=workspace.apply=ask", "go").want(3)
		l.chock("run", "--continue", "--send-key", "again").want(3)
		l.chock("workspace", "apply").want(3)
		same(l.world, "the file without a yes", l.exists("b.txt"), false)
		l.chock("workspace", "apply", approve).applied()
	})

	t.Run("trust", func(t *testing.T) {
		l := newLaptop(t)
		l.commit("chock.zon", `.{ .budget = .{ .max_cost = 100.0 } }`)
		l.runOn("go").want(0, "chock trust")
		l.onTerminal(binary(), "run", "--on", sshd.Host, "--send-key", "go").answer("Trust these", "y\n").end().want(0)
		l.lacks(l.runOn("go").want(0).output(), "chock trust")
		l.chock("trust", "--forget").want(0)
		l.runOn("go").want(0, "chock trust")
		l.chock("trust").want(0)
		l.lacks(l.runOn("go").want(0).output(), "chock trust")
	})

	t.Run("a bundle's sink and daily budget", func(t *testing.T) {
		l := newLaptop(t)
		sink := l.inHome("sink")
		l.sh("mkdir " + sink)
		l.write("../org.zon", fmt.Sprintf(`.{ .audit = .{ .export_dir = %q }, .budget = .{ .per_day = 1.5 },
			.prices = .{ .{ .model = "scripted", .input = 0.0, .output = 10000.0 } } }`, sink))
		bundle := "--org-bundle=" + l.inHome("org.zon")
		dollar := fakemodel.Step{Text: "Done.", Output: 100}
		work := change("b.txt", "blue")
		work.Output = 1
		l.model.Play(work, dollar, dollar, dollar)
		l.runOn(bundle, approve, "go").applied()
		copies := strings.Fields(l.sh("find " + sink + " -name '*.jsonl'"))
		same(l.world, "the sink's copy", l.read(copies[0]), l.read(l.newest().Path))
		l.chock("sessions", "verify", copies[0]).want(0)
		l.chock("run", bundle, "here")
		requests := len(l.model.Requests())
		l.runOn(bundle, "go").want(6, "per_day")
		same(l.world, "the model's requests", len(l.model.Requests()), requests)
		l.sh("rm -r " + sink)
		l.runOn(bundle, "go").want(9)
	})

	t.Run("a subagent's log comes home", func(t *testing.T) {
		l := newLaptop(t)
		l.model.Play(fakemodel.Use("spawn_agent", `{"task":"look"}`), fakemodel.Say("Seen."), fakemodel.Say("Done."))
		l.runOn("go").want(0)
		logs := must(filepath.Glob(l.state("sessions/*/*.jsonl")))
		same(l.world, "the logs", len(logs), 2)
		l.chock(append([]string{"sessions", "verify"}, logs[1])...).want(0)
	})
}

func TestEachWayBackToASessionOnAHost(t *testing.T) {
	t.Parallel()
	// waiting returns a session whose terminal has closed on its question.
	waiting := func(t *testing.T) *laptop {
		l := newLaptop(t)
		l.useModelElsewhere()
		l.model.Play(change("b.txt", "blue"))
		first := l.onTerminal(binary(), "run", "--on", sshd.Host, "--send-key", "go").answer("Apply?", "")
		l.check(first.cmd.Process.Signal(syscall.SIGHUP))
		first.end().want(8)
		same(l.world, "the state", l.newest().Summarize().State, sessionlog.OnHost)
		return l
	}
	t.Run("approve", func(t *testing.T) {
		l := waiting(t)
		l.chock("run", "--continue", "more").want(1, "chock attach")
		l.chock("approve").want(1, "Apply?")
		l.chock("approve", "--diff").want(0, "+blue")
		same(l.world, "the file before a yes", l.exists("b.txt"), false)
		l.chock("approve", "--yes").applied()
		l.verified()
		l.chock("approve", "--yes").want(1)
	})
	t.Run("attach at a terminal", func(t *testing.T) {
		l := waiting(t)
		l.onTerminal(binary(), "attach").answer("Apply?", "n\n").end().want(3)
		same(l.world, "the file after a no", l.exists("b.txt"), false)
		l.chock("workspace", "apply", approve).applied()
		l.verified()
	})
	t.Run("stop", func(t *testing.T) {
		l := waiting(t)
		l.chock("sessions", "remove", "--yes", l.newest().ID).want(1)
		l.chock("stop").want(0)
		same(l.world, "the state", l.newest().Summarize().State, string(sessionlog.Signalled))
		l.chock("run", "--continue", "--send-key", approve).applied()
		l.verified()
		l.chock("sessions", "remove", "--yes", l.newest().ID).want(0)
		same(l.world, "the laptop's files", l.sh("find "+l.state("sessions")+" -mindepth 2"), "")
	})
	t.Run("the host's process dies", func(t *testing.T) {
		l := waiting(t)
		l.kill(l.keepers())
		l.await("its end", func() bool { return !l.host.newest().Running() })
		l.chock("attach").want(2, "chock run --session")
		l.chock("run", "--continue", "--send-key", approve).applied()
		l.verified()
	})
	t.Run("Ctrl-C stops it", func(t *testing.T) {
		l := newLaptop(t)
		l.model.Play(change("b.txt", "blue"))
		l.onTerminal(binary(), "run", "--on", sshd.Host, "--send-key", "go").answer("Apply?", "\x03").end().want(130)
		same(l.world, "the host still runs it", l.host.newest().Running(), false)
		l.verified()
	})
}

func TestASilentNetworkIsNoticed(t *testing.T) {
	l := newLaptop(t)
	l.useModelElsewhere()
	l.model.Play(fakemodel.Shell("touch /tmp/waiting; until [ -e /tmp/open ]; do sleep 0.1; done"),
		change("b.txt", "blue"))
	p := l.launch("run", "--on", sshd.Host, "--send-key", approve, "go")
	l.await("the first request", func() bool { return len(l.model.Requests()) > 0 })
	l.await("the command", func() bool { return l.host.exists(l.host.scratchFile("waiting")) })
	l.server.Silent.Store(true)
	l.host.cue(l.host.scratchFile("open"))
	p.wait().want(8)
	l.server.Silent.Store(false)
	l.chock("attach").applied()
	l.verified()
}
