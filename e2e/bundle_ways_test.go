package e2e

import (
	"strings"

	"github.com/charmbracelet/x/vt"
	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// Each way in starts the trial's agent, installs the bundle just before that, and returns what the person was told.

func byRun(tr *trial) string {
	tr.begin()
	return tr.chock("run", actorTask).output()
}

func bySubagent(tr *trial) string {
	tr.begin()
	return tr.chock("run", parentTask).output()
}

func byFullScreen(tr *trial) string {
	tr.begin()
	s := tr.onScreen(binary())
	shown := func(phrase string) func() bool {
		return func() bool { return strings.Contains(withoutBreaks(s.Text()), withoutBreaks(phrase)) }
	}
	refused := shown(machineBundle)
	tr.await("the screen", func() bool { return shown(atRest)() || refused() })
	var started bool
	s.Look(func(e *vt.Emulator) { started = e.IsAltScreen() })
	if !started {
		return s.Text()
	}
	s.keys(actorTask + "\r")
	if tr.control.stops {
		// A session that opens names the bundle too, but without the mark of an error.
		tr.await("the refusal", func() bool { return refused() && shown("✗")() })
		return s.Text()
	}
	return s.shows(lastWords, atRest).Text()
}

// The page starts no session, so it goes on with one that began before there was a bundle.
func byPage(tr *trial) string {
	tr.Cleanup(func() { tr.kill(append(tr.daemons(""), tr.daemons(child)...)) })
	tr.model.Play(fakemodel.Say("Ready."))
	tr.chock("run", "wait for the task").want(0)
	tr.begin()
	page := tr.servePage()
	answer := page.ask(page.session("/message"), `{"text":"`+actorTask+`"}`)
	if strings.HasPrefix(answer, "200") {
		tr.await("the second run's end", func() bool { return len(logged[sessionlog.SessionEnd](tr.world)) == 2 })
		answer += logged[sessionlog.SessionEnd](tr.world)[1].Detail
	}
	return answer
}

func byEditor(tr *trial) string {
	tr.begin()
	e := tr.startEditor()
	e.call("initialize", `{"protocolVersion":1,"clientCapabilities":{}}`)
	if opened := e.newSession(); strings.Contains(opened, `"result"`) {
		e.prompt(string(resultOf[sdk.NewSessionResponse](tr.world, opened).SessionId), actorTask)
	}
	return e.output()
}

// useScriptedGuest installs a script under Claude Code's name, so that Chock sets it up as it would that agent.
// In the script, `ask MODEL WORDS` sends a request.
func (w *world) useScriptedGuest(script string) {
	w.need("curl")
	w.write("../bin/claude", `#!/bin/sh
ask() {
	curl -sS "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -H 'anthropic-version: 2023-06-01' \
		-H 'content-type: application/json' \
		-d '{"model":"'$1'","max_tokens":99,"stream":true,"messages":[{"role":"user","content":"'"$2"'"}]}'
}
`+script)
	w.sh("chmod +x ~/bin/claude")
	w.onPath("bin")
	w.setenv("ANTHROPIC_BASE_URL="+w.model.URL, "ANTHROPIC_API_KEY="+apiKey)
}

// Only a person can let a program push, so that takes a terminal.
func byExec(tr *trial) string {
	tr.useScriptedGuest("ask scripted '" + actorTask + "' >/dev/null\nask scripted '" + followUp + "'\n" + probes)
	tr.begin()
	told := tr.chock("exec", "--", "claude").output() + tr.chock("exec", "--", "uname").output()
	if tr.control.stops {
		return told
	}
	pushing := tr.onTerminal(binary(), "exec", "--", "sh", "-c", commitAndPush+"; git reset -q --hard HEAD^")
	if tr.control.name != "git.push" {
		pushing.answer("Push? [", "y\n")
	}
	return told + pushing.end().output()
}

func byChalkRun(tr *trial) string {
	tr.newTicket("T-1", "a step")
	tr.begin()
	return tr.chalk("run").output()
}

func byOfficeHours(tr *trial) string {
	tr.newTicket("T-1", "a step").loops([]fakemodel.Step{blocked("I need the ledger")})
	tr.chalk("run").want(3)
	tr.sh("git switch -q " + tr.status().DetentionBranch + "; touch ledger; git add ledger; git commit -qm Ledger")
	tr.begin()
	return tr.chalk("office-hours", "-m", "here is the ledger").output()
}

// The bundle is on the worker's machine alone.
func byWorker(tr *trial) string {
	tr.useTemporal()
	tr.begin()
	worker := tr.launchMachine()
	isReady := func() bool { return strings.Contains(worker.output(), "takes the tickets") }
	tr.await("the worker", func() bool { return isReady() || strings.Contains(worker.output(), machineBundle) })
	if !isReady() {
		return worker.wait().output()
	}
	tr.etc = ""
	fleet := tr.launchChalk("fleet", "EPIC", tr.plan(stream("T-1")), "--yes")
	tr.Cleanup(func() { tr.chalk("stop", "EPIC") })
	// A ticket that this worker cannot take is offered again and again, for another worker.
	tr.await("the ticket's end", func() bool {
		return strings.Contains(fleet.output(), "of 1 ticket done") || strings.Contains(worker.output(), "given up")
	})
	return fleet.output() + worker.output() + worker.runLogs()
}

func byWatch(tr *trial) string {
	tr.forge.Remote = tr.remote
	tr.setenv("CHALK_FORGE=github", "CHALK_FORGE_URL="+tr.forge.API("github"))
	(&watching{following: &following{school: tr.school}}).labelled("Take a step.")
	tr.begin()
	return tr.launchWatcher("--once").wait().output() + tr.runLogs()
}

// runLogs is what Chalk's detached processes have printed.
func (s *school) runLogs() string {
	return s.sh("find ~/.local/state/chalk -name '*.log' -exec cat {} + 2>/dev/null || true")
}

// withoutBreaks is a text without the breaks that a screen may have put into it.
func withoutBreaks(text string) string { return strings.Join(strings.Fields(text), "") }
