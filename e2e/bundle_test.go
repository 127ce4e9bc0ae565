package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"chock/internal/chalk/ticket"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// bundle writes a bundle, and returns the flag that adds it.
func (w *world) bundle(fields string) string {
	w.write("../org.zon", ".{\n"+fields+"\n}\n")
	return "--org-bundle=" + w.inHome("org.zon")
}

func (w *world) onlyModel(name string) string {
	return fmt.Sprintf(".providers = .{ .{ .base_url = %q, .models = .{ %q } } },", w.model.URL+"/v1", name)
}

func TestNoCommandSendsAByteToAnAddressThatIsNotListed(t *testing.T) {
	w := newWorld(t)
	var arrived atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		arrived.Add(1)
		w.model.ServeHTTP(out, r)
	}))
	defer other.Close()
	w.operator(`.defaults = .{ .model = "scripted" },`)
	w.setenv("ANTHROPIC_BASE_URL="+other.URL, "ANTHROPIC_API_KEY="+apiKey)
	commands := [][]string{{"run", "task"}, {"models"}, {"login", "anthropic"}}
	for _, args := range commands {
		w.pipe(apiKey, args...).want(0)
		same(w, args[0]+" reached the server", arrived.Swap(0) > 0, true)
	}
	w.installBundle(w.onlyModel("scripted"))
	for _, args := range commands {
		w.pipe(apiKey, args...).want(1, machineBundle)
	}
	w.chock("doctor").want(2, "org providers", "was refused")
	same(w, "requests", arrived.Load(), 0)
}

func TestAModelIsHeldToTheRulesAtASwitchAResumeAndAReview(t *testing.T) {
	w := newWorld(t)
	flag := w.bundle(w.onlyModel("scripted"))
	s := w.fullScreen(flag)
	s.says("hello", "Done.").says("/model other", "was refused").says("again").keys(ctrlD).wait()
	w.chock("run", "--continue", "--model=other", "go on").want(1, "org.zon")
	for _, r := range w.model.Requests() {
		same(w, "the model", r.Model, "scripted")
	}

	const review = `.{ .action = "exec.path.uname", .decision = .agent_review }`
	reviews := func(rules string) (n int) {
		w.commit("chock.zon", ".{ .policy = .{ .rules = .{ "+rules+" } } }")
		w.run(fakemodel.Run("uname"), fakemodel.Use("report_decision", `{"allow":true,"reason":"Fine."}`))
		for _, r := range w.model.Requests() {
			if strings.Contains(strings.Join(r.Tools, " "), "report_decision") {
				n++
			}
		}
		return n
	}
	same(w, "reviews", reviews(review), 1)
	same(w, "reviews", reviews(review+`, .{ .model = "scripted", .agent_kind = "reviewer", .decision = .deny }`), 0)
	reviews(`.{ .model = "scripted", .decision = .deny }`)
	same(w, "requests to a model that the project denies", len(w.model.Requests()), 0)
}

func TestAProgramIsHeldToTheListedModelsAndCounted(t *testing.T) {
	w := newWorld(t)
	w.model.Lenient = true
	w.useScriptedGuest(`ask scripted one; ask other two; ask 'scripted","model":"other' three`)
	models := func(args ...string) (names []string) {
		w.model.Answer(func(*fakemodel.Request) fakemodel.Step { return costs(2, fakemodel.Say("Hello.")) })
		w.chock(append([]string{"exec"}, args...)...).want(0)
		for _, r := range w.model.Requests() {
			names = append(names, r.Model)
		}
		return names
	}
	same(w, "the models", fmt.Sprint(models("--", "claude")), "[scripted other other]")
	same(w, "requests that were counted", len(logged[sessionlog.ModelUsage](w)), 3)
	flag := w.bundle(w.onlyModel("scripted") + bundlePrice + ".budget = .{ .max_cost = 3.0 },")
	same(w, "the models", fmt.Sprint(models(flag, "--", "claude")), "[scripted]")
	same(w, "the cost", w.newest().Summarize().Cost, 2.0)

	// Any other program, which a rule lets connect, with a tunnel and without.
	port := must(url.Parse(w.model.URL)).Port()
	plain := []string{
		"--policy-rule=net.connect.1.0.0.127." + port + "=allow",
		"--policy-rule=net.connect.localhost." + port + "=allow",
		"--", "sh", "-c", `for host in 127.0.0.1 localhost; do for how in "" "--noproxy '' -p -x $HTTP_PROXY"; do
			eval curl -sS $how http://$host:` + port + `/v1/messages -H "'x-api-key: k'" \
				-H "'anthropic-version: 2023-06-01'" -d "'$0'"
		done; done; true`,
		`{"model":"other","max_tokens":9,"stream":true,"messages":[{"role":"user","content":"hi"}]}`,
	}
	same(w, "requests", len(models(plain...)), 4)
	same(w, "requests", len(models(append([]string{flag}, plain...)...)), 0)

	// Ten requests at once do not each get what is left, and one that cannot be counted is not sent.
	w.useScriptedGuest(`curl -sS $ANTHROPIC_BASE_URL/v1/messages/batches -d '{"model":"scripted"}'
		for i in 1 2 3 4 5 6 7 8 9 10; do ask scripted many & done; wait`)
	w.model.Answer(func(*fakemodel.Request) fakemodel.Step { return fakemodel.Step{Text: "Hello.", Output: 99} })
	flag = w.bundle(`.prices = .{ .{ .model = "scripted", .input = 0.0, .output = 10000.0 } },
		.budget = .{ .max_cost = 2.5 },`)
	w.chock("exec", flag, "--", "claude").want(6, "cannot be counted")
	same(w, "requests of $0.99", len(w.model.Requests()), 3)
}

func TestTheDaysBudgetHoldsAcrossSessionsKillsAndRemovals(t *testing.T) {
	w := newWorld(t)
	w.addToOperator(`.models = .{ .{ .model = "scripted", .max_output_tokens = 1000 } },`)
	flag := w.bundle(`.prices = .{ .{ .model = "scripted", .input = 0.0, .output = 1000.0 } },
		.budget = .{ .per_day = 4.0 },`)
	w.model.Play(fakemodel.Step{Delay: time.Hour})
	killed := w.launch("run", flag, "task")
	w.await("the request", func() bool { return len(w.model.Requests()) > 0 })
	w.check(killed.cmd.Process.Signal(syscall.SIGKILL))
	killed.wait()

	var turn atomic.Int32
	w.model.Answer(func(*fakemodel.Request) fakemodel.Step {
		step := fakemodel.Run("echo", fmt.Sprint(turn.Add(1)))
		step.Output = 1000
		return step
	})
	var runs []*process
	for range 4 {
		runs = append(runs, w.launch("run", flag, "task"))
	}
	for _, run := range runs {
		run.wait().want(6, ".budget.per_day")
	}
	same(w, "requests of $1, after the one that was killed", len(w.model.Requests()), 3)
	w.sh("rm -rf " + w.state("sessions"))
	w.chock("run", flag, "task").want(6, ".budget.per_day")
	same(w, "requests", len(w.model.Requests()), 3)
}

func TestChalksPushPassesThePolicy(t *testing.T) {
	s := newSchool(t)
	rule := func(fields string) {
		s.write(s.main+"/chock.zon", ".{ .policy = .{ .rules = .{ .{ .action = \"git.push\", "+fields+" } } } }")
	}
	explained := func() string {
		var answer struct{ Chalk string }
		cmd := s.command(binary(), "policy", "explain", "git.push", "--json")
		cmd.Dir = s.main
		s.check(json.Unmarshal([]byte(s.start(cmd).wait().want(0).stdout.String()), &answer))
		return answer.Chalk
	}
	s.newTicket("T-1", "a step")
	same(s.world, "with no rule", explained(), "allow")
	rule(".decision = .deny")
	same(s.world, "with a denial", explained(), "deny")
	s.chalk("run").want(4, "git.push=deny")
	s.chalk("submit").want(4, "git.push=deny")
	s.nothingPushed()
	same(s.world, "the state", s.status().State, ticket.Finished)
	s.has(s.read(s.runFile("state.json")), "git.push=deny")
	s.has(s.sh("git show chalk/T-1:T-1.steps"), "step")

	rule(".decision = .ask")
	s.chalk("submit").want(4, "git.push=ask")
	s.onTerminal(chalkBinary(), "submit").answer("Push this?", "n\n").end()
	s.nothingPushed()
	s.onTerminal(chalkBinary(), "submit").answer("Push this?", "y\n").end().want(0)
	same(s.world, "requests", len(s.forge.Requests()), 1)

	rule(`.tool = "run_command", .decision = .deny`)
	same(s.world, "with a rule for the agent alone", explained(), "allow")
	s.opened(s.chalk("submit"))
}

func TestAProgramsRequestsAreReadInsideTLS(t *testing.T) {
	w := newWorld(t)
	w.model.Lenient = true
	w.useScriptedGuest(`ask other one; ask scripted two`)
	secure := w.serve(true, w.model.ServeHTTP)
	w.setenv("ANTHROPIC_BASE_URL=" + secure.URL)
	flag := w.bundle(fmt.Sprintf(`.providers = .{ .{ .base_url = %q, .models = .{ "scripted" } } }`, secure.URL))
	for _, key := range []string{apiKey, "none"} { // the proxy holds no secret for a key that is only a filler
		w.setenv("ANTHROPIC_API_KEY=" + key)
		w.model.Play()
		w.chock("exec", "--", "claude").want(0)
		same(w, "requests with no bundle", len(w.model.Requests()), 2)
		w.model.Play()
		w.chock("exec", flag, "--", "claude").want(0)
		same(w, "requests", len(w.model.Requests()), 1)
		same(w, "the model", w.lastRequest().Model, "scripted")
		same(w, "requests that were counted", len(logged[sessionlog.ModelUsage](w)), 1)
	}
}

// claudeUnderABundle has the real Claude Code as a ticket's agent.
func claudeUnderABundle(s *school) {
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_BUDGET_USD=5")
	s.claudeLoops(costs(2, bash(tick)), claudeDone)
	s.installBundle(`.providers = .{}`)
	s.chalk("run").want(4, machineBundle)
	for _, bundle := range []string{s.onlyModel("other"), denying(`.model = "scripted"`)} {
		s.installBundle(bundle)
		s.chalk("run").want(3, "not_allowed", machineBundle)
	}
	same(s.world, "requests", len(s.model.Requests()), 0)
	s.installBundle(s.onlyModel("scripted") + bundlePrice + ".budget = .{ .per_day = 1.0 }")
	s.chalk("run").want(3, "daily budget", machineBundle)
	same(s.world, "requests", len(s.model.Requests()), 1)
	s.installBundle(s.onlyModel("scripted") + bundlePrice + ".budget = .{ .per_day = 9.0 }")
	s.opened(s.chalk("run"))
}
