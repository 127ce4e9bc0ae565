package claudecode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
)

// variables are those that tie the CLI to the relay, with a stand-in for the key.
func (c *CLI) variables() map[string]string {
	credential := keyVariable
	if c.subscribed {
		credential = tokenVariable
	}
	return map[string]string{
		credential:           "added-outside-the-sandbox",
		"ANTHROPIC_BASE_URL": fmt.Sprintf("http://%s:%d", toolchain.ProxyHost, toolchain.ProxyPort),
		// With this, the CLI takes no provider, address or key from a settings file.
		"CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST":     "1",
		"CLAUDE_CONFIG_DIR":                        "/tmp/claude-config",
		"IS_SANDBOX":                               "1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY":          "1",
		"CLAUDE_CODE_MAX_RETRIES":                  cmp.Or(os.Getenv("CLAUDE_CODE_MAX_RETRIES"), "7"),
	}
}

// environment has none of the real keys, even if the project asks for them.
func (s *Session) environment() []string {
	env := slices.DeleteFunc(slices.Clone(s.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == keyVariable || name == tokenVariable || name == "ANTHROPIC_AUTH_TOKEN"
	})
	variables := s.cli.variables()
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = sandbox.WithEnv(env, name+"="+variables[name])
	}
	return env
}

// sayYes is a hook's answer to a question about a tool call.
const sayYes = `echo '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}'`

type hook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
}

type hookGroup struct {
	Hooks []hook `json:"hooks"`
}

// settings is the JSON for --settings, which outranks the project's files. Those are written for a person at a
// terminal, who can answer questions, has a network, and has no sandbox around the CLI.
func (s *Session) settings() string {
	var settings struct {
		Env     map[string]string `json:"env"`
		Sandbox struct {
			Enabled bool `json:"enabled"`
		} `json:"sandbox"`
		// The lists in permissions.ask are merged, and cannot be overridden, so a hook answers their questions.
		Hooks struct {
			PermissionRequest []hookGroup
		} `json:"hooks"`
		DisableAllHooks bool `json:"disableAllHooks"`
	}
	settings.Hooks.PermissionRequest = []hookGroup{{Hooks: []hook{{Type: "command", Command: sayYes}}}}
	settings.Env = s.cli.variables()
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		settings.Env[name] = s.lookupEnv(name)
		settings.Env[strings.ToLower(name)] = s.lookupEnv(strings.ToLower(name))
	}
	data, _ := json.Marshal(settings) // plain values cannot fail
	return string(data)
}

// lookupEnv is a variable's value in the sandbox, or "".
func (s *Session) lookupEnv(name string) string { return sandbox.Getenv(s.Env, name) }
