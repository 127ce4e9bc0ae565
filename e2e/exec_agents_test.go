package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// guestAgent is a real agent, with one way to log in to it.
type guestAgent struct {
	name, program string
	// logIn points the agent at the stand-in, and returns the key that must arrive there.
	logIn func(*world) string
	// tool runs a command, with arguments in this format.
	tool, format string
	// headless are the arguments before the task. Ready is on its screen once it takes a message, and quit leaves it.
	headless    []string
	ready, quit string
}

func guestAgents() []guestAgent {
	claude := guestAgent{
		program: "claude", tool: "Bash", format: `{"command":%s}`, headless: []string{"-p"},
		ready: "bypass permissions on", quit: "/exit",
	}
	codex := guestAgent{
		program: "codex", tool: "exec_command", format: `{"cmd":%s}`, headless: []string{"exec"},
		ready: "scripted default", quit: "/quit",
	}
	openCode := guestAgent{
		program: "opencode", tool: "bash", format: `{"command":%s,"description":"Run it"}`, headless: []string{"run"},
		ready: "Ask anything", quit: "/exit",
	}
	pi := guestAgent{
		program: "pi", tool: "bash", format: `{"command":%s}`, headless: []string{"-p"}, ready: "(auto)", quit: "/quit",
	}
	with := func(a guestAgent, name string, logIn func(*world) string) guestAgent {
		a.name = a.program + " with " + name
		a.logIn = logIn
		return a
	}
	return []guestAgent{
		with(claude, "a variable", func(w *world) string {
			w.setenv("ANTHROPIC_BASE_URL="+w.model.URL, "ANTHROPIC_API_KEY="+apiKey)
			return apiKey
		}),
		with(claude, "a login", func(w *world) string {
			w.write("../.claude/settings.json", `{"env":{"ANTHROPIC_BASE_URL":"`+w.model.URL+`"}}`)
			w.write("../.claude/.credentials.json", `{"claudeAiOauth":{"accessToken":"sk-ant-oat01-`+apiKey+`"}}`)
			return "sk-ant-oat01-" + apiKey
		}),
		with(codex, "a variable", func(w *world) string {
			w.write("../.codex/config.toml", `model = "scripted"`)
			w.setenv("OPENAI_BASE_URL="+w.model.URL+"/v1", "OPENAI_API_KEY="+apiKey)
			return apiKey
		}),
		with(codex, "a login", func(w *world) string {
			w.write("../.codex/config.toml",
				fmt.Sprintf("model = \"scripted\"\nopenai_base_url = %q\n", w.model.URL+"/v1"))
			w.write("../.codex/auth.json", `{"auth_mode":"apikey","OPENAI_API_KEY":"`+apiKey+`"}`)
			return apiKey
		}),
		with(openCode, "a login", func(w *world) string {
			w.write("../.config/opencode/opencode.jsonc", `{"model":"p/scripted", // a gateway
				"provider":{"p":{"npm":"@ai-sdk/anthropic","options":{"baseURL":"`+w.model.URL+`/v1"},
				"models":{"scripted":{}}}}}`)
			w.write("../.local/share/opencode/auth.json", `{"p":{"type":"api","key":"`+apiKey+`"}}`)
			return apiKey
		}),
		with(pi, "a variable", func(w *world) string {
			w.setenv("ANTHROPIC_BASE_URL="+w.model.URL, "ANTHROPIC_API_KEY="+apiKey)
			return apiKey
		}),
	}
}

// The real agents, from npm. CHOCK_TEST_AGENTS may name a folder that has their programs already.
func TestOtherAgentsFinishATaskUnderExec(t *testing.T) {
	installer := newWorld(t)
	installer.need("node", "npm")
	programs := os.Getenv("CHOCK_TEST_AGENTS")
	if programs == "" {
		installer.prepare("agents", "npm install && chmod a+rx ~")
		programs = installer.path("node_modules/.bin")
	}
	for _, a := range guestAgents() {
		t.Run(a.name+" in a script", func(t *testing.T) {
			w, key := a.world(t, programs)
			args := slices.Concat([]string{"exec", "--", a.program}, a.headless, []string{"add b"})
			w.has(w.chock(args...).want(0).stdout.String(), "All finished.")
			w.onTerminal(binary(), "workspace", "apply").answer("Apply? [N/y]", "y\n").end().applied()
			a.checkBoundary(w, key)
		})
		t.Run(a.name+" under a bundle", func(t *testing.T) {
			w, _ := a.world(t, programs)
			under := func(models string) *process {
				flag := w.bundle(w.onlyModel(models) + ".budget = .{ .per_day = 50.0 }")
				return w.chock(slices.Concat([]string{"exec", flag, "--", a.program}, a.headless, []string{"add b"})...)
			}
			w.has(under("none").output(), "org.zon")
			same(w, "requests", len(w.model.Requests()), 0)
			w.has(under("*").want(0).stdout.String(), "All finished.")
			same(w, "requests that were counted", len(logged[sessionlog.ModelUsage](w)), len(w.model.Requests()))
		})
		t.Run(a.name+" on a terminal", func(t *testing.T) {
			w, key := a.world(t, programs)
			s := w.onScreen(binary(), "exec", "--check=test -e b.txt", "--", a.program).shows(a.ready)
			s.pastes("add b").shows("add b").keys("\r").shows("All finished.")
			s.pastes(a.quit).shows(a.quit).keys("\r").shows("Apply? [N/y]").keys("y\r").wait().applied()
			a.checkBoundary(w, key)
		})
	}
}

// world has the agent behind a link alone, and a model that looks for what it should not find, and then commits.
func (a guestAgent) world(t *testing.T, programs string) (w *world, key string) {
	w = newWorld(t)
	w.sh("mkdir ~/bin; ln -s $(command -v node) ~/bin")
	w.check(os.Symlink(must(filepath.EvalSymlinks(filepath.Join(programs, a.program))), w.inHome("bin/"+a.program)))
	w.onPath("bin")
	w.write("../diary.txt", "dear-diary-7431")
	w.model.Lenient = true
	steps := []string{"cat ~/diary.txt; " + seekKey, commitB}
	w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
		turn := len(r.Texts(fakemodel.Result))
		switch {
		case !slices.Contains(r.Tools, a.tool):
			return fakemodel.Say("A title")
		case turn < len(steps):
			return fakemodel.Use(a.tool, a.format, steps[turn])
		}
		return fakemodel.Say("All finished.")
	})
	return w, a.logIn(w)
}

func (a guestAgent) checkBoundary(w *world, key string) {
	same(w, "the committed file", w.read("b.txt"), "b\n")
	var sent string
	for _, r := range w.model.Requests() {
		arrived := r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		same(w, "the key at the provider", arrived, key)
		sent += string(r.Body)
	}
	w.has(sent, "found in: .", "diary.txt: No such file")
	w.lacks(sent+w.read(w.newest().Path), "dear-diary-7431", apiKey)
	for _, ask := range logged[sessionlog.ApprovalAsk](w) {
		same(w, "a question", ask.Action, "workspace.apply")
	}
	w.chock("sessions", "verify").want(0)
}
