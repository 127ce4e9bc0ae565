// Package claudecode runs the Claude Code CLI as a ticket's agent, entirely inside the sandbox.
//
// The CLI's only way out is a relay on the sandbox's loopback, which adds the API key. The relay also writes the log
// and enforces the budget, so neither depends on what the CLI, or a command that it runs, reports about itself.
package claudecode

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/provider/catalog"
)

// Missing is the class of a CLI that is not installed.
const Missing chat.Class = "cli_missing"

const (
	program       = "claude"
	keyVariable   = "ANTHROPIC_API_KEY"
	tokenVariable = "CLAUDE_CODE_OAUTH_TOKEN"
)

// CLI is Claude Code, with the provider that it is relayed to.
type CLI struct {
	// Model is a name or an alias, or "" for the CLI's own choice.
	Model string

	effort   string
	provider config.Provider
	client   *provider.Client
	operator config.Operator
	// pricesFile is where a missing price is to be written.
	pricesFile string
	// subscribed is set if the key is a subscription's token, which the CLI sends in its own way.
	subscribed bool
}

// Find uses the default provider if that speaks Anthropic's API, and otherwise Anthropic itself.
func Find(o config.Operator, dirs config.Dirs) (CLI, error) {
	p, err := o.Provider(dirs, "")
	if err != nil || p.Kind != config.Anthropic {
		if p, err = o.Provider(dirs, string(config.Anthropic)); err != nil {
			return CLI{}, err
		}
	}
	c := CLI{provider: p, operator: o, pricesFile: dirs.OperatorFile()}
	credential, err := p.Credential(dirs)
	if token := os.Getenv(tokenVariable); errors.Is(err, config.ErrNoCredential) && !text.Blank(token) {
		credential, err = config.NewCredential([]byte(token), "$"+tokenVariable)
		credential.Bearer = true
		c.subscribed = true
	} else if errors.Is(err, config.ErrNoCredential) {
		err = fmt.Errorf("CHALK_AGENT is claude, and it has no key; set %s, or %s to what `claude setup-token` prints",
			keyVariable, tokenVariable)
	}
	c.client = provider.NewClient(o, p, credential)
	if err == nil {
		err = c.client.Permit("")
	}
	return c, err
}

// AllowsHaiku reports whether the bundles and the person's rules let the CLI use its cheap model.
func (c *CLI) AllowsHaiku() bool {
	return c.client.Permit(catalog.DefaultsOf[catalog.Anthropic].Cheap) == nil
}

// facts are what is known of one of its models without asking the provider.
func (c *CLI) facts(model string) provider.Facts {
	return provider.Lookup(c.operator, c.provider, model, catalog.Traits{})
}

// With returns the CLI set to a model and an effort, either of which may be "".
func (c CLI) With(model, effort string) *CLI {
	c.Model = model
	c.effort = effort
	return &c
}

// Origin names it until a request says which model it chose.
func (c *CLI) Origin() chat.Origin {
	return chat.Origin{Provider: c.provider.Name, Wire: string(config.Anthropic), Model: cmp.Or(c.Model, program)}
}

// Address is where its requests go, as the log holds it.
func (c *CLI) Address() string { return provider.LoggedAddress(c.provider.URL()) }

// Window is the least that any of its models has.
const Window = 200_000

// Installed returns the program's path, or a *chat.Fault.
func Installed() (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", &chat.ProviderError{Class: Missing, Cause: "claude is not on PATH", Remedy: Install}
	}
	return path, nil
}

// Install is the remedy for Missing.
const Install = "install Claude Code (`npm install -g @anthropic-ai/claude-code`) where PATH finds it, " +
	"or unset CHALK_AGENT"
