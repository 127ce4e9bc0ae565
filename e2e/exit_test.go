package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

var echo = fakemodel.Run("echo", "hello")

func times(n int, step fakemodel.Step) []fakemodel.Step {
	return slices.Repeat([]fakemodel.Step{step}, n)
}

func TestEveryEndHasItsCode(t *testing.T) {
	limited := fakemodel.Fail(429, "rate_limit_error", "slow down")
	longWait := limited
	longWait.Header = http.Header{"Retry-After": {"3600"}}
	broken := change("a.txt", "never")
	dear := echo
	broken.Break = true
	dear.Input = 1_000_000
	markup := fakemodel.Say(`<tool_call>{"name":"read_file","arguments":{"path":"a.txt"}}</tool_call>`)
	cases := []struct {
		name     string
		steps    []fakemodel.Step
		code     int
		reason   sessionlog.Reason
		requests int
		words    string
	}{
		{"finished", []fakemodel.Step{echo}, 0, sessionlog.Finished, 2, "nothing to apply"},
		{"recovered", append(times(5, limited), echo), 0, sessionlog.Finished, 7, "attempt 5 of 6 failed"},
		{"uncommitted", []fakemodel.Step{fakemodel.Shell("echo x >new.txt")}, 2, sessionlog.Uncommitted, 3,
			"only a commit comes back: new.txt"},
		{"stashed", []fakemodel.Step{fakemodel.Shell("echo x >>a.txt; git stash")}, 2,
			sessionlog.Uncommitted, 3, "stash"},
		{"server down", times(9, fakemodel.Fail(503, "api_error", "on fire")), 2, sessionlog.Fault, 6,
			"failed 6 attempts; its last words"},
		{"no balance", times(9, fakemodel.Fail(429, "insufficient_quota", "pay up")), 2,
			sessionlog.Fault, 1, "add credit"},
		{"key revoked", []fakemodel.Step{echo, fakemodel.Fail(401, "authentication_error", "bad "+apiKey)}, 2,
			sessionlog.Fault, 2, "chock login"},
		{"broken stream", []fakemodel.Step{broken}, 0, sessionlog.Finished, 2, "attempt 1 of 6 failed"},
		{"markup twice", times(9, markup), 2, sessionlog.Fault, 2, "chat template"},
		{"endless text", times(9, fakemodel.Step{Text: "and so on", Stop: "length"}), 2,
			sessionlog.Fault, 3, "output limit"},
		{"nobody to approve", []fakemodel.Step{change("a.txt", "four")}, 3, sessionlog.Refused, 2,
			"--policy-rule workspace.apply=allow"},
		{"no progress", times(9, echo), 5, sessionlog.NoProgress, 5, "no progress"},
		{"budget", times(9, dear), 6, sessionlog.OverBudget, 2, "$6.00 of $5.00"},
		{"turn limit", []fakemodel.Step{echo, echo, echo, fakemodel.Run("true"), echo, echo, echo, echo}, 7,
			sessionlog.TurnLimit, 7, "--max-turns 7"},
		{"empty", []fakemodel.Step{{Text: " \n", Reasoning: "hm"}}, 10, sessionlog.EmptyReply, 1, "answered nothing"},
		{"model refusal", []fakemodel.Step{{Calls: broken.Calls, Stop: "refusal"}}, 11, sessionlog.ModelRefused,
			1, "backend refused"},
		{"rate limited", times(9, limited), 12, sessionlog.RateLimited, 6, "slow down"},
		{"long wait", times(9, longWait), 12, sessionlog.RateLimited, 1, "asks for a wait until"},
	}
	eachWire(t, func(w *world) {
		w.write(operatorFile,
			strings.Replace(w.read(operatorFile), ".token_env", ".context_tokens = 9_000_000, .token_env", 1))
		w.addToOperator(`.prices = .{ .{ .model = "scripted", .input = 3, .output = 0 } },`)
		w.commit("chock.zon", `.{ .budget = .{ .max_cost = 5.0, .currency = "USD" } }`)
		for _, c := range cases {
			w.Log(c.name)
			w.model.Play(c.steps...)
			p := w.chock("run", "--max-turns=7", "task").want(c.code, c.words, "the log is sealed")
			w.lacks(p.output()+w.read(w.newest().Path), apiKey)
			same(w, "requests", len(w.model.Requests()), c.requests)
			same(w, "the reason", logged[sessionlog.SessionEnd](w)[0].Reason, c.reason)
			same(w, "the workspace is kept", w.exists(w.work("a.txt")), c.code != 0)
			if c.name == "broken stream" || c.name == "model refusal" {
				same(w, "calls that ran", len(logged[sessionlog.ToolCall](w)), 0)
			}
			if c.reason != sessionlog.OverBudget {
				w.model.Play(fakemodel.Shell("git reset -q --hard $(git rev-list --reverse HEAD | sed -n 2p); " +
					"git clean -qf; git stash clear"))
				w.chock("run", "--continue", "undo it all").want(0)
			}
		}
		same(w, "the project", w.read("a.txt"), "one\ntwo\nthree\n")
	})
}

func TestMisuseIsNamedAndLeavesNothing(t *testing.T) {
	run := []string{"run", "task"}
	cases := map[string]struct {
		prepare func(*world)
		args    []string
		words   []string
	}{
		"unknown flag": {nil, []string{"run", "--contineu"}, []string{"--contineu", "chock run --help"}},
		"first word": {nil, []string{"fix", "the", "parser"},
			[]string{`"fix" is not a command`, "chock -- fix the parser"}},
		"near command":    {nil, []string{"sesions"}, []string{"`chock sessions`"}},
		"near subcommand": {nil, []string{"sessions", "verfy"}, []string{"`chock sessions verify`"}},
		"colour":          {nil, []string{"--color=pink", "sessions"}, []string{"auto, always, never"}},
		"turns":           {nil, []string{"run", "--max-turns=0", "task"}, []string{"1 or more"}},
		"rule":            {nil, []string{"run", "--policy-rule=git.*.x=allow", "task"}, []string{"only at the end"}},
		"decision": {nil, []string{"run", "--policy-rule=git.push=sure", "task"},
			[]string{"ask, agent_review, allow"}},
		"empty id":        {nil, []string{"run", "--session=", "task"}, []string{"cannot be empty"}},
		"no such session": {nil, []string{"run", "--session=01ZZ"}, []string{"01ZZ", "chock sessions"}},
		"none yet":        {nil, []string{"run", "--continue"}, []string{"no session yet"}},
		"provider":        {nil, []string{"run", "--provider=nope", "task"}, []string{`"nope"`, "standin"}},
		"no task":         {nil, []string{"run"}, []string{"the task is empty"}},
		"blank task":      {nil, []string{"run", " "}, []string{"the task is empty"}},
		"not UTF-8":       {nil, []string{"run", "caf\xe9"}, []string{"not UTF-8"}},
		"no provider":     {func(w *world) { w.operator("") }, run, []string{"ANTHROPIC_API_KEY", "chock login"}},
		"no key":          {func(w *world) { w.setenv("TEST_KEY=") }, run, []string{"$TEST_KEY is empty"}},
		"split key":       {func(w *world) { w.setenv("TEST_KEY=a\nb") }, run, []string{"line break"}},
		"bad key": {func(w *world) { w.model.Play(fakemodel.Fail(401, "authentication_error", "invalid "+apiKey)) },
			run, []string{"rejected the key from $TEST_KEY"}},
		"bad model": {func(w *world) { w.model.Play(fakemodel.Fail(404, "not_found_error", "model: scripted")) }, run,
			[]string{"chock models"}},
		"open token": {func(w *world) {
			w.operator(`.providers = .{ .{ .name = "x", .kind = "anthropic", .token = "` + apiKey + `" } }`)
		},
			run, []string{"chmod 600"}},
		"config.zon": {func(w *world) { w.operator("  .provders = .{},") }, run,
			[]string{"config.zon:2:", "providers"}},
		"chock.zon": {func(w *world) { w.write("chock.zon", ".{\n  .budgte = .{} }") }, run,
			[]string{"chock.zon:2:", "budget"}},
		"huge chock.zon": {func(w *world) { w.write("chock.zon", ".{}"+strings.Repeat(" ", 1<<20)) },
			run, []string{"1 MiB"}},
		"chock.zon FIFO": {func(w *world) { w.sh("mkfifo chock.zon") }, run, []string{"not a regular file"}},
		"linked AGENTS": {func(w *world) { w.sh("ln -s ../.gitconfig AGENTS.md") }, run,
			[]string{"AGENTS.md is a link that leaves"}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if c.prepare != nil {
				c.prepare(w)
			}
			const all = "cd ~; find . -type f | sort; ls -A .local/state .cache 2>/dev/null | grep chock || true"
			before := w.sh(all)
			w.lacks(w.chock(c.args...).want(1, c.words...).output(), apiKey, "goroutine")
			same(w, "the files", w.sh(all), before)
		})
	}
}

func TestATaskPastTheLimitIsRefused(t *testing.T) {
	w := newWorld(t)
	cmd := w.command(binary(), "run")
	cmd.Stdin = must(os.Open("/dev/zero"))
	w.start(cmd).wait().want(1, "the task", "1 MiB")
	same(w, "requests", len(w.model.Requests()), 0)
}

func TestATLSFailureIsNotRetried(t *testing.T) {
	w := newWorld(t)
	untrusted := httptest.NewTLSServer(w.model)
	defer untrusted.Close()
	w.write(operatorFile, strings.Replace(w.read(operatorFile), w.model.URL, untrusted.URL, 1))
	w.lacks(w.chock("run", "task").want(2, "SSL_CERT_FILE").output(), "attempt")
}

func TestAStalledStreamIsAskedForAgainAndNoneOfItsCallsRun(t *testing.T) {
	w := newWorld(t)
	w.speak(fakemodel.Completions, ".stall_timeout_s = 2")
	stalled := change("a.txt", "lost")
	stalled.Stall = true
	w.run(stalled, change("a.txt", "four")).want(0, "sent nothing for 2s", "… 1s waiting for the model")
	same(w, "the second request", string(w.model.Requests()[1].Body), string(w.model.Requests()[0].Body))
	same(w, "the file", w.read("a.txt"), "one\ntwo\nthree\nfour\n")
}

func TestAClosedPipeStopsTheRun(t *testing.T) {
	w := newWorld(t)
	reader, writer, err := os.Pipe()
	w.check(err)
	w.check(reader.Close())
	defer writer.Close()
	cmd := w.command(binary(), "run", "task")
	cmd.Stdout = writer
	w.model.Play(fakemodel.Step{Text: "words", Calls: echo.Calls})
	w.start(cmd).wait().want(141)
	same(w, "the reason", logged[sessionlog.SessionEnd](w)[0].Reason, sessionlog.Signalled)
}

func TestALogThatCannotBeWrittenStopsTheSession(t *testing.T) {
	w := newWorld(t)
	w.model.Play(fakemodel.Shell("echo kept >new.txt"), fakemodel.Run("seq", "6000"), fakemodel.Run("seq", "6001"),
		change("a.txt", "four"))
	w.start(w.command("prlimit", "--fsize=50000", binary(), "run", "task")).wait().want(2, "log",
		"cannot be written", "workspace is kept")
	same(w, "the file", w.read(w.work("new.txt")), "kept\n")
	w.chock("sessions", "verify").want(3, "torn")
	w.chock("run", "--continue", approve).want(0)
	same(w, "repairs", len(logged[sessionlog.LogRepair](w)), 1)
	same(w, "the file", w.read("new.txt"), "kept\n")
}
