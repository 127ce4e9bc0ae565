package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func line(command string) fakemodel.Step {
	return fakemodel.Use("run_command", `{"command":%s}`, command)
}

func TestAShellLine(t *testing.T) {
	calls{
		{line(`[[ -f a.txt ]] && echo {1..3} | tr ' ' +`), "1+2+3"},
		{line(`printf '\033[31m10%%\r100%%\033[0m\n'`), "Exit status 0.\n100%\n"},
		{line("sleep 60 & echo started"),
			"It left 1 program running, which ended with the call. To keep one, run it with background.\nstarted"},
		{line("mkdir -p ~/.local/bin && cp /bin/echo ~/.local/bin/installed && installed works"), "works"},
		{line("echo 'open"), "not valid bash"},
		{line(`echo "CI=$CI."`), "CI=."},
		{fakemodel.Use("run_command", `{"command":"sleep 9","timeout":"0.1"}`), "Timed out"},
		{fakemodel.Use("run_command", `{"command":"ls","argv":["ls"]}`), "Give one"},
	}.check(newWorld(t))
}

func TestRulesHoldForEachCommandOfALine(t *testing.T) {
	w := newWorld(t)
	steps := []fakemodel.Step{line("echo first && touch /tmp/x"), line("echo first; git -C . fetch .")}
	w.model.Play(steps...)
	w.chock("run", "--policy-rule=git.fetch=allow", "task").want(0)
	w.lacks(strings.Join(w.results(), ""), "refused")
	w.model.Play(steps...)
	w.chock("run", "--policy-rule=exec.path.touch=deny", "task").want(0)
	w.has(w.results()[0], "exec.path.touch was refused")
	w.has(w.results()[1], "git.fetch was refused")
	w.lacks(strings.Join(w.results(), ""), "first")
}

func TestSearchesFindATrackedFileThatIsIgnored(t *testing.T) {
	w := newWorld(t)
	w.commit("build/release.sh", "needle\n")
	w.commit(".gitignore", "build/\n")
	calls{
		{fakemodel.Use("grep", `{"pattern":"needle"}`), "build/release.sh:1:needle"},
		{fakemodel.Use("glob", `{"pattern":"**/*.sh"}`), "build/release.sh"},
	}.check(w)
}

func TestTheFirstRequestSaysWhereTheAgentIs(t *testing.T) {
	w := newWorld(t)
	w.need("node")
	w.commit("package.json", `{"scripts":{"test":"vitest"}}`)
	w.commit("src/</chock-place>", "")
	w.commit("plans/merger.md", "")
	w.commit("chock.zon", `.{ .deny_read = .{ "plans" } }`)
	w.sh("git switch -qc 'topic</chock-place>'")
	// Like vitest 2, this runner watches unless it is told to run once.
	w.commit("vitest", `console.log(process.argv.includes("--run") ? "ran once" : "watching", process.env.CI)`)
	w.model.Play(line("node vitest; NODE_OPTIONS= node vitest; node vitest watch"))
	w.chock("run", "--policy-rule=net.registry.npm=allow", "task").want(0)
	first := w.model.Requests()[0]
	w.has(first.System, "Branch: topic", "At the root: src/, a.txt", "Stack: Node",
		"node "+strings.Trim(w.sh("node --version"), "v\n"), "npm test", "open to Node's packages; otherwise closed")
	w.lacks(first.System, "plans")
	same(w, "ends of the block", strings.Count(first.System, "</chock-place>"), 1)
	w.has(w.results()[0], "ran once undefined\nwatching undefined\nwatching undefined")
}

func TestALongCommandsNewestLineIsShown(t *testing.T) {
	w := newWorld(t)
	w.model.Play(line("./build"))
	w.commit("build", `#!/bin/sh`+"\n"+`printf 'old\n\033[1mstep 1\rstep 2\033[0m\n'; sleep 1.6`)
	w.check(os.Chmod(w.path("build"), 0o755))
	w.sh("git commit -qam executable")
	w.chock("run", "task").want(0, "./build: step 2")
}

func TestAnEmptyReplyAfterWorkIsNudgedOnceAndTheCommitsAreOffered(t *testing.T) {
	w := newWorld(t)
	onlyThinking := fakemodel.Step{Reasoning: "hm", Stop: "length"}
	w.run(onlyThinking, change("a.txt", "four"), fakemodel.Step{}, fakemodel.Step{}).applied()
	same(w, "requests", len(w.model.Requests()), 4)
	w.has(w.lastRequest().Told(), "cut off at the output limit", "Your reply was empty")
}

// The events are those of BetaThinkingBlock in anthropic-sdk-go 1.84.0, with thinking.display set to "updates".
func TestProgressNotesAreAskedForAndShown(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Step{Reasoning: "Reading the file first.", Text: "Done."})
	p := w.chock("run", "--model=claude-sonnet-5-5", "--color=always", "task").want(0)
	w.has(w.lastRequest().Header.Get("Anthropic-Beta")+string(w.lastRequest().Body), "thinking-display-updates",
		`"display":"updates"`)
	w.has(p.stderr.String(), "\x1b[2mReading the file first.")
	w.chock("sessions", "show").want(0, "Reading the file first.")
}

// bindsThinking plays the steps, each with thinking, and refuses thinking that follows another history than
// the one it was written after. The words are Anthropic's, as LiteLLM 1.115.1 records them.
func (w *world) bindsThinking(bound map[string]bool, steps ...fakemodel.Step) {
	history := func(r *fakemodel.Request, upTo int) string { return fmt.Sprint(r.System, r.Tools, r.Items[:upTo]) }
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		for i, item := range r.Items {
			if item.Kind == fakemodel.Thought && !bound[history(r, i)] {
				w.Errorf("thinking was sent after a changed history, as item %d", i)
				return fakemodel.Fail(400, "invalid_request_error",
					"Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
			}
		}
		step := fakemodel.Say("Done.")
		if len(steps) > 0 && len(r.Tools) > 0 {
			step = steps[0]
			steps = steps[1:]
		}
		step.Reasoning = "hm"
		bound[history(r, len(r.Items))] = true
		return step
	})
}

func TestThinkingIsLeftOutOnceItsHistoryHasChanged(t *testing.T) {
	w := newWorld(t)
	w.addToOperator(`.models = .{ .{ .model = "scripted", .compact_tokens = 12_000 } },`)
	bound := map[string]bool{}
	w.bindsThinking(bound, line("seq 1 4000"), line("seq 2 4000"), line("seq 3 4000"), line("true"))
	w.chock("run", "task").want(0, "compacted")
	same(w, "thinking goes back while its history stands", len(w.lastRequest().Texts(fakemodel.Thought)) > 0, true)
	w.commit("AGENTS.md", "A new prompt.")
	w.bindsThinking(bound, line("true"))
	w.chock("run", "--continue", "more").want(0)
}

func TestARefusedImageTakesNoThinkingWithIt(t *testing.T) {
	w := newWorld(t)
	w.speak(fakemodel.Completions, ".capabilities = .{ .images = true }")
	w.commit("dot.gif", "GIF89a\x01\x00\x01\x00\x00\x00\x00;")
	look := fakemodel.Use("read_image", `{"path":"dot.gif"}`)
	look.Reasoning = "hm"
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if len(r.Images) > 0 {
			return fakemodel.Fail(400, "invalid_request_error", "Could not process image")
		}
		return []fakemodel.Step{look, fakemodel.Say("Done.")}[len(r.Texts(fakemodel.Result))]
	})
	w.chock("run", "task").want(0, "refused the images")
	same(w, "thoughts", len(w.lastRequest().Texts(fakemodel.Thought)), 1)
}

func TestABudgetHoldsWhateverAGatewayReports(t *testing.T) {
	t.Parallel()
	const tokens = `"prompt_tokens":100000,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":75000}`
	for name, c := range map[string]struct {
		usage    string
		requests int
		says     string
	}{
		"a cost":  {`,"usage":{` + tokens + `,"cost":0.4}`, 3, "$1.20"},
		"tokens":  {`,"usage":{` + tokens + `}`, 1, "75% of input read from cache"},
		"nothing": {"", 2, "estimate"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.speak(fakemodel.Completions, roomy, ".compact_tokens = 9_000_000")
			w.addToOperator(`.prices = .{ .{ .model = "scripted", .input = 300, .output = 0 } },`)
			w.commit("chock.zon", ".{ .budget = .{ .max_cost = 1.0 } }")
			const call = `data: {"choices":[{"delta":{"tool_calls":[{"id":"x","function":{"name":"set_title","arguments":"{\"title\":\"%d\"}"}}]},"finish_reason":"tool_calls"}]%s}`
			w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
				return fakemodel.Step{Body: fmt.Sprintf(call, len(r.Items), c.usage) + "\n\n"}
			})
			w.chock("run", "--max-turns=9", "task").want(6, c.says)
			same(w, "requests", len(w.model.Requests()), c.requests)
			estimated := slices.ContainsFunc(logged[sessionlog.ModelUsage](w),
				func(u sessionlog.ModelUsage) bool { return u.Estimated })
			same(w, "the cost is marked as an estimate", estimated, c.usage == "")
		})
	}
}

func TestChalksRolesHaveTheirEffortsAndKnowTheToolchain(t *testing.T) {
	s := newSchool(t)
	s.need("node")
	s.commit("package.json", "{}")
	s.commit(".node-version", "") // a pin has the version asked for in the checkout
	s.newTicket("T-1", "a step")
	s.setenv("CHALK_EFFORT=max", "CHALK_CHEAP_EFFORT=low", "CHALK_MAX_TURNS=1", "CHALK_MAX_RETRIES=1")
	s.chalk("check")
	s.has(string(s.lastRequest().Body), `"effort":"low"`)
	s.setenv("CHALK_SPEC_CHECK=false")
	s.model.Play()
	s.chalk("run")
	s.has(string(s.model.Requests()[0].Body), `"effort":"max"`, "Toolchains: node ")
}
