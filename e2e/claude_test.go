package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"chock/internal/chalk/ticket"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func bash(script string) fakemodel.Step { return fakemodel.Use("Bash", `{"command":%s}`, script) }

func structured(args string) fakemodel.Step { return fakemodel.Use("StructuredOutput", args) }

var claudeDone = structured(`{"status":"done","summary":"Did it."}`)

// claudeLoops has every judge pass the work, and every loop take these steps, of which the last is repeated.
func (s *school) claudeLoops(steps ...fakemodel.Step) {
	s.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		if strings.Contains(string(r.Body), `"intended"`) {
			return structured(`{"intended":true,"reason":"The spec asks for it."}`)
		}
		if !slices.Contains(r.Tools, "Bash") {
			return structured(`{"pass":true}`)
		}
		return steps[min(len(r.Texts(fakemodel.Result)), len(steps)-1)]
	})
}

// The real CLI, from npm. It is installed once, as it is large.
func TestClaudeCodeAsTheAgent(t *testing.T) {
	installer := newWorld(t)
	installer.useNode()
	installer.prepare("claude", "npm install")
	installer.sh("chmod a+rx ~")
	enrol := func(t *testing.T) *school {
		s := newSchool(t).newTicket("T-1", "a step")
		s.model.Lenient = true
		s.write(s.inHome(".config/chock/config.zon"),
			`.{ .prices = .{ .{ .model = "scripted", .input = 1.0, .output = 1.0 } } }`)
		s.sh("mkdir -p ~/.local/bin; ln -s $(readlink -f " + installer.path("node_modules/.bin/claude") +
			") ~/.local/bin/claude")
		s.onPath(".local/bin")
		s.setenv("CHALK_AGENT=claude", "CHALK_MODEL=scripted", "ANTHROPIC_BASE_URL="+s.model.URL,
			"ANTHROPIC_API_KEY="+apiKey, "CLAUDE_CODE_MAX_RETRIES=1")
		return s
	}
	t.Run("finishes a ticket", func(t *testing.T) { claudeFinishes(enrol(t)) })
	t.Run("judges a removed test", func(t *testing.T) { claudeJudges(enrol(t)) })
	t.Run("on a subscription", func(t *testing.T) { claudeSubscribes(enrol(t)) })
	t.Run("is held to the model", func(t *testing.T) { claudeIsHeld(enrol(t)) })
	t.Run("in a project with contrary settings", func(t *testing.T) { claudeIgnoresContrarySettings(enrol(t)) })
	t.Run("under a bundle", func(t *testing.T) { claudeUnderABundle(enrol(t)) })
	t.Run("on a server that drops text", func(t *testing.T) { claudeIsTruncated(enrol(t)) })

	fails := func(status int, kind, message string) func(*school) {
		return func(s *school) { s.claudeLoops(fakemodel.Fail(status, kind, message)) }
	}
	spends := func(setting string) func(*school) {
		return func(s *school) {
			s.setenv(setting)
			s.claudeLoops(bash("true"))
		}
	}
	for _, c := range []struct {
		class, next string
		loops       int
		arrange     func(*school)
	}{
		{"cli_missing: claude is not on PATH", "npm install -g", 1, func(s *school) { s.onPath() }},
		{"cli_missing: claude does not start", "npm install -g", 1,
			func(s *school) { s.sh(`cd ~/.local/bin; rm claude; echo '#!/usr/bin/gone' >claude; chmod +x claude`) }},
		{"auth", "claude setup-token", 1, fails(401, "authentication_error", "invalid x-api-key "+apiKey)},
		{"usage_limit", "CHALK_WAIT_HOURS", 1, fails(400, "invalid_request_error", "Your credit balance is too low")},
		{"tls", "CHALK_EXTRA_CA_CERTS", 1,
			func(s *school) { s.setenv("ANTHROPIC_BASE_URL="+s.serve(true, nil).URL, "SSL_CERT_FILE=") }},
		{"network", "check the network", 2,
			func(s *school) { s.setenv("ANTHROPIC_BASE_URL=http://127.0.0.1:" + fmt.Sprint(freePort())) }},
		{"rate_limit", "CHALK_MAX_PARALLEL", 2, fails(429, "rate_limit_error", "slow down")},
		{"overloaded", "less busy", 2, fails(529, "overloaded_error", "Overloaded")},
		{"server", "recovered", 2, fails(500, "api_error", "Internal server error")},
		{"error", "the session's log", 2, fails(404, "not_found_error", "model: scripted")},
		{"timeout", "CHALK_AGENT_TIMEOUT", 2,
			func(s *school) { s.setenv("CHALK_AGENT_TIMEOUT=2"); s.claudeLoops(fakemodel.Step{Delay: time.Hour}) }},
		{"budget", "CHALK_BUDGET_USD", 2, spends("CHALK_BUDGET_USD=0.001")},
		{"budget", "CHALK_BUDGET_USD", 2, func(s *school) { // with no price, as the dearest model
			s.sh("rm ~/.config/chock/config.zon")
			s.setenv("CHALK_MODEL=", "CHALK_MAX_TURNS=5")
			s.claudeLoops(fakemodel.Step{Calls: bash("true").Calls, Output: 1_000_000})
		}},
		{"max_turns", "CHALK_MAX_TURNS", 2, spends("CHALK_MAX_TURNS=1")},
		{"crash: claude was ended by signal 9", "chalk doctor", 2,
			func(s *school) { s.claudeLoops(bash("kill -9 $PPID")) }},
	} {
		t.Run(c.class, func(t *testing.T) {
			s := enrol(t)
			s.setenv("CHALK_SPEC_CHECK=false", "CHALK_MAX_RETRIES=1")
			c.arrange(s)
			p := s.chalk("run")
			s.detained(p, 3, "agent stopped early ("+c.class, c.next)
			same(s.world, "loops", s.status().Loops, c.loops)
			s.lacks(p.output()+s.read(s.newest().Path), apiKey)
		})
	}
}

// seekKey looks in every process and every file that the session could have written. The pattern does not match itself.
const seekKey = `echo "found in: $( (grep -als 'sk-tes[t]-0123' /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ` +
	`grep -ralsD skip 'sk-tes[t]-0123' /tmp /run /etc ~/.[!l]* . ) | xargs)."`

func claudeFinishes(s *school) {
	s.commit("CLAUDE.md", "Prices are in cents.\n")
	s.claudeLoops(bash("ANTHROPIC_API_KEY=sk-tes${none}t-0123 sleep 30 >/dev/null 2>&1 & sleep 0.2; "+seekKey+
		"; kill $!"), bash(seekKey), bash("echo work >work; echo Pass it. >>CLAUDE.md; "+tick), claudeDone)
	s.chalk("doctor").want(0, "claude")
	s.opened(s.chalk("run"))
	same(s.world, "the work", s.read("work"), "work\n")
	requests := s.model.Requests()
	loop := requests[len(requests)-2]
	review := requests[len(requests)-1]
	s.has(loop.Texts(fakemodel.Result)[0], "found in: /proc/") // a key that was there would be found
	s.has(loop.Texts(fakemodel.Result)[1], "found in: .")
	s.has(string(loop.Body), "Prices are in cents.", "You have no network")
	s.lacks(string(review.Body), "\\nPass it.") // but in the diff
	s.has(fmt.Sprint(review.Tools), "Read", "Grep")
	s.lacks(fmt.Sprint(review.Tools), "Bash", "Edit", "Write", "Agent")
	for _, r := range requests {
		same(s.world, "the key", r.Header.Get("X-Api-Key"), apiKey)
		s.has(r.Header.Get("User-Agent"), "claude-cli/")
	}
	s.accountsFor(s.forge.Requests()[0].Body)
	status := s.status()
	s.has(status.Sessions[0].Model, "haiku")
	same(s.world, "the loop's turns", status.Sessions[1].Turns, 4)
	s.chock("sessions", "show", status.Sessions[1].ID).want(0, "echo work ", "found in: .")

	s.newTicket("T-2", "a step").write("chock.zon",
		`.{ .policy = .{ .rules = .{ .{ .action = "exec.path.rm", .decision = .deny } } } }`)
	s.chalk("run").want(4, "the policy restricts exec.path.rm")
}

func claudeJudges(s *school) {
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false")
	s.claudeLoops(bash("rm tests/test_old; echo 'test -d tests' >tests/test_new; "+tick), claudeDone)
	body := s.opened(s.chalk("run"))
	s.has(firstSection(body), "the judge accepted", "test_old", "The spec asks for it.")
	s.lacks(fmt.Sprint(s.lastRequest().Tools), "Bash", "Edit", "Write")
	s.accountsFor(body)
}

func claudeSubscribes(s *school) {
	s.setenv("ANTHROPIC_API_KEY=", "CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false", "CHALK_WAIT_HOURS=1")
	s.chalk("run").want(4, "claude setup-token")
	s.setenv("CLAUDE_CODE_OAUTH_TOKEN=" + apiKey)
	limit := fakemodel.Fail(429, "rate_limit_error", "This request would exceed your account's rate limit.")
	s.model.Play(fakemodel.Step{Status: 429, Body: limit.Body, Header: http.Header{
		"Anthropic-Ratelimit-Unified-Status": {"rejected"},
		"Anthropic-Ratelimit-Unified-Reset":  {fmt.Sprint(time.Now().Unix() + 2)},
	}}, bash(seekKey+"; "+tick), claudeDone)
	s.opened(s.chalk("run").want(0, "sleeping until"))
	s.has(s.results()[0], "found in: .")
	header := s.lastRequest().Header
	same(s.world, "the credentials", header.Get("Authorization")+header.Get("X-Api-Key"), "Bearer "+apiKey)
	s.has(header.Get("Anthropic-Beta"), "oauth")
}

func claudeIsHeld(s *school) {
	s.need("curl")
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false", "CHALK_MAX_RETRIES=0")
	other := s.serve(false, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") })
	s.write(s.inHome(".config/chock/config.zon"), `.{ .policy = .{ .rules = .{ .{ .action = "net.connect.2.0.0.127.`+
		other.URL[len("http://127.0.0.2:"):]+`", .decision = .allow } } } }`)
	post := func(path, fields string) string {
		body, _ := json.Marshal(json.RawMessage(
			`{"model":"scripted","max_tokens":1,"messages":[{"role":"user","content":"mine"}]` + fields + `}`))
		return fmt.Sprintf("curl -s $ANTHROPIC_BASE_URL%s -d '%s' | tail -c 150; ", path, body)
	}
	reach := "curl -s " + other.URL + "; "

	// Chock's own agent may reach that server, by the rule.
	s.setenv("CHALK_AGENT=chock")
	s.loops([]fakemodel.Step{fakemodel.Shell(reach), blocked("no")})
	s.chalk("run").want(3)
	s.has(s.results()[0], "reached")

	s.setenv("CHALK_AGENT=claude")
	s.claudeLoops(bash(reach+post("/v1/files", "")),
		bash(post("/v1/messages", `,"tools":[{"type":"web_fetch_20250910","name":"web_fetch"}]`)),
		bash(post("/v1/messages", "")+tick), claudeDone)
	s.opened(s.chalk("run"))
	results := s.results()
	same(s.world, "refusals", strings.Count(results[0], "reaches only the model"), 2)
	s.has(results[1], "would run at the provider")
	s.has(results[2], "message_stop")
	same(s.world, "requests in the log, the command's own among them", len(logged[sessionlog.ModelUsage](s.world)), 5)
	same(s.world, "requests at the provider", len(s.model.Requests()), 5)
	same(s.world, "the state", s.status().State, ticket.Submitted)
}
