package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"chock/internal/base/text"
)

// Kind is a wire format.
type Kind string

// The wire formats.
const (
	Anthropic    Kind = "anthropic"
	OpenAI       Kind = "openai"
	OpenAICompat Kind = "openai-compat"
)

// Names implements zon.Enum.
func (Kind) Names() []string {
	return []string{string(Anthropic), string(OpenAI), string(OpenAICompat)}
}

// Effort is how hard a model should reason. Each API takes some of these.
type Effort string

// Names implements zon.Enum.
func (Effort) Names() []string {
	return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
}

// Provider is one model server.
type Provider struct {
	Name          string `zon:"name,required"`
	Kind          Kind   `zon:"kind,required"`
	BaseURL       string `zon:"base_url"`
	ContextTokens int    `zon:"context_tokens"`
	Reasoning     Effort `zon:"reasoning"`
	StallSeconds  int    `zon:"stall_timeout_s"`
	Token         string `zon:"token"`
	TokenEnv      string `zon:"token_env"`
	TokenFile     string `zon:"token_file"`
	CompactTokens int    `zon:"compact_tokens"`

	// TokenCommand prints a key. It runs outside the sandbox, and again when the key is refused.
	TokenCommand []string `zon:"token_command"`
	// Headers are lines such as "X-Team: ${TEAM}".
	Headers []string `zon:"headers"`

	Cloud   Cloud  `zon:"cloud"`
	Region  string `zon:"region"`
	Project string `zon:"project"`

	// MiscountsTokens is set if the server's low token counts are no sign of dropped text.
	MiscountsTokens bool `zon:"miscounts_tokens"`

	Capabilities struct {
		Images *bool `zon:"images"`
	} `zon:"capabilities"`

	// Builtin marks a provider that the environment or a login supplies.
	Builtin bool
	// OnlyIfPicked marks a provider that is used only when the user picks it, because a key that happens to be set
	// must not decide who gets the code.
	OnlyIfPicked bool
	// SkipsAuth marks a cloud that is reached through a gateway, which signs in for it.
	SkipsAuth bool
	// Held, if set, takes the place of this machine's keys and headers.
	Held *Held
}

// Check implements zon.Checker.
func (p Provider) Check() error {
	sources := slices.DeleteFunc([]string{p.Token, p.TokenEnv, p.TokenFile, strings.Join(p.TokenCommand, "")},
		text.Blank)
	switch {
	case text.Blank(p.Name):
		return errors.New("a provider needs a .name")
	case len(sources) > 1:
		return errors.New("give only one of .token, .token_env, .token_file and .token_command")
	case p.TokenCommand != nil && (len(p.TokenCommand) == 0 || text.Blank(p.TokenCommand[0])):
		return errors.New(`.token_command must start with a program's name, as in .{ "gcloud", ` +
			`"auth", "print-access-token" }`)
	case p.ContextTokens < 0 || p.CompactTokens < 0 || p.StallSeconds < 0:
		return errors.New(".context_tokens, .compact_tokens and .stall_timeout_s cannot be negative")
	case p.Kind == OpenAICompat && p.BaseURL == "":
		return errors.New(`an openai-compat provider needs a .base_url, such as "http://127.0.0.1:8080/v1"`)
	}
	for _, line := range p.Headers {
		if _, _, err := parseHeader(line); err != nil {
			return fmt.Errorf("in .headers, %w", err)
		}
	}
	if err := p.checkCloud(); err != nil {
		return err
	}
	return checkBaseURL(p.URL())
}

func checkBaseURL(base string) error {
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("the base URL must start with http:// or https:// and name a host")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return errors.New("the base URL cannot hold a user, a query or a fragment; " +
			"give a credential with .token_env or .token_file")
	}
	return nil
}

// URL is the base URL, without a final slash.
func (p Provider) URL() string {
	base := strings.TrimRight(strings.TrimSpace(p.BaseURL), "/")
	if p.Kind == Anthropic {
		return cmp.Or(strings.TrimSuffix(base, "/v1"), p.cloudURL(), "https://api.anthropic.com")
	}
	return cmp.Or(base, "https://api.openai.com/v1")
}

// Local reports whether this is a model server that the user runs.
func (p Provider) Local() bool {
	u, err := url.Parse(p.URL())
	if err != nil || p.Kind != OpenAICompat {
		return false
	}
	host := u.Hostname()
	ip := net.ParseIP(host)
	return p.Builtin && p.Name == ollama || ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified() ||
		host == "localhost" || strings.HasSuffix(host, ".local")
}
