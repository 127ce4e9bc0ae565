package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/testutil/fakemodel"
)

// agent is how to start one program against the stand-in, and how it is told to run a command.
type agent struct {
	command func(home, url string) *exec.Cmd
	step    func(argv []string) fakemodel.Step
}

const task = "run the commands"

func chock() agent { return chockWith(fakemodel.Anthropic, "scripted") }

// chockWith has the stand-in go by a model's name, which decides what Chock offers and asks for.
func chockWith(wire fakemodel.Wire, model string) agent {
	return agent{
		func(home, url string) *exec.Cmd {
			// The price keeps the longest session within the default budget.
			const settings = `.{ .providers = .{ .{ .name = "p", .kind = %q, .base_url = %q, .context_tokens = 10_000_000 } },
				.prices = .{ .{ .model = "scripted", .input = 0.001, .output = 0.001 } } }`
			write(home+"/.config/chock/config.zon", fmt.Sprintf(settings, wire, url+"/v1"))
			return exec.Command(*chockPath, "run", "--model="+model, task)
		},
		func(argv []string) fakemodel.Step { return fakemodel.Run(argv...) },
	}
}

var codex = agent{
	func(home, url string) *exec.Cmd {
		write(home+"/.codex/config.toml", fmt.Sprintf(`model = "scripted"
model_provider = "p"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.p = { name = "p", base_url = %q, wire_api = "responses" }
`, url+"/v1"))
		return exec.Command(filepath.Join(*peersDir, "codex"), "exec", "--sandbox", "workspace-write", task)
	},
	func(argv []string) fakemodel.Step {
		return fakemodel.Use("exec_command", `{"cmd":%s}`, text.ShellWords(argv))
	},
}

var pi = agent{
	func(home, url string) *exec.Cmd {
		write(home+"/.pi/agent/models.json",
			fmt.Sprintf(
				`{"providers":{"p":{"baseUrl":%q,"api":"anthropic-messages","apiKey":"none","models":[{"id":"scripted"}]}}}`, url))
		return exec.Command(filepath.Join(*peersDir, "pi"), "--offline", "--provider", "p", "--model",
			"scripted", "--print", task)
	},
	func(argv []string) fakemodel.Step {
		return fakemodel.Use("bash", `{"command":%s}`, text.ShellWords(argv))
	},
}

func claudeCode(sandboxed bool) agent {
	return agent{
		func(_, url string) *exec.Cmd {
			cmd := exec.Command(filepath.Join(*peersDir, "claude"), "--print", task, "--model=scripted",
				"--allowedTools=Bash",
				fmt.Sprintf(
					`--settings={"sandbox":{"enabled":%t,"failIfUnavailable":true,"allowUnsandboxedCommands":false}}`,
					sandboxed))
			cmd.Env = []string{
				"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			}
			return cmd
		},
		func(argv []string) fakemodel.Step {
			return fakemodel.Use("Bash", `{"command":%s}`, text.ShellWords(argv))
		},
	}
}

var openCode = agent{
	func(home, url string) *exec.Cmd {
		write(home+"/.config/opencode/opencode.json",
			fmt.Sprintf(`{"autoupdate":false,"share":"disabled","model":"p/scripted",
			"provider":{"p":{"npm":"@ai-sdk/anthropic","options":{"baseURL":%q,"apiKey":"none"},"models":{"scripted":{}}}}}`, url+"/v1"))
		cmd := exec.Command(filepath.Join(*peersDir, "opencode"), "run", "--pure", "--title=bench", task)
		cmd.Env = []string{
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true",
		}
		return cmd
	},
	func(argv []string) fakemodel.Step {
		return fakemodel.Use("bash", `{"command":%s,"description":"Run it"}`, text.ShellWords(argv))
	},
}

// session is one run, as the server saw it.
type session struct {
	started  time.Time
	requests []fakemodel.Request
	peakKiB  int
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func (s session) toFirst() float64   { return ms(s.requests[0].Arrived.Sub(s.started)) }
func (s session) firstSize() float64 { return float64(len(s.requests[0].Body)) / 1000 }
func (s session) turn() float64      { return s.between(0, len(s.requests)-1) }
func (s session) memory() float64    { return float64(s.peakKiB) / 1024 }

// between is the median time from a reply to the next request, over a range of turns.
func (s session) between(from, to int) float64 {
	var gaps []time.Duration
	for i := from; i < to; i++ {
		gaps = append(gaps, s.requests[i+1].Arrived.Sub(s.requests[i].Answered))
	}
	return ms(median(gaps))
}

// run plays one command a turn.
func (a agent) run(dir string, commands [][]string) session {
	steps := make([]fakemodel.Step, len(commands))
	for i, argv := range commands {
		steps[i] = a.step(argv)
	}
	s := a.play(dir, steps)
	// A figure counts only if the commands really ran.
	for i, result := range s.requests[len(commands)].Texts(fakemodel.Result) {
		if argv := commands[i]; argv[0] == "/bin/echo" && !slices.Contains(strings.Fields(result), argv[1]) ||
			strings.HasPrefix(result, "Not run") {
			check(fmt.Errorf("%q did not run: %s", argv, result))
		}
	}
	return s
}

func (a agent) play(dir string, steps []fakemodel.Step) session { return must(a.try(dir, steps)) }

// try plays one step a turn, with 20 ms before each reply.
func (a agent) try(dir string, steps []fakemodel.Step) (s session, _ error) {
	server := fakemodel.Start()
	defer server.Close()
	server.Lenient = true
	home := filepath.Join(scratch, "home")
	cmd := a.command(home, server.URL)
	cmd.Dir = dir
	cmd.Env = append([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, cmd.Env...)
	var before *fakemodel.Request
	server.Answer(func(r *fakemodel.Request) fakemodel.Step {
		step := fakemodel.Say("Done.")
		turn := len(r.Texts(fakemodel.Result))
		if turn < len(steps) {
			step = steps[turn]
		} else {
			s.peakKiB = peakBelow(os.Getpid())
		}
		if turn > 100 { // or a long session's requests would fill the memory
			before.Body = nil
			before.Items = nil
		}
		before = r
		step.Delay = 20 * time.Millisecond
		return step
	})
	s.started = time.Now()
	out, err := cmd.CombinedOutput()
	s.requests = server.Requests()
	if err != nil || len(s.requests) != len(steps)+1 {
		return s, fmt.Errorf("%s made %d requests and ended with %s:\n%s",
			cmd.Path, len(s.requests), cmd.ProcessState, out)
	}
	return s, nil
}

// peakBelow is the highest resident size that any one living descendant has reached.
func peakBelow(pid int) (kib int) {
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		children, _ := os.ReadFile(list) // a process may end at any moment
		for child := range strings.FieldsSeq(string(children)) {
			kib = max(kib, peakOf(number(child)), peakBelow(number(child)))
		}
	}
	return kib
}

func peakOf(pid int) (kib int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &kib)
	return kib
}
