package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"chock/internal/text"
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

	// MiscountsTokens says that the server's low token counts are no sign of dropped text.
	MiscountsTokens bool `zon:"miscounts_tokens"`

	Capabilities struct {
		Images bool `zon:"images"`
	} `zon:"capabilities"`

	// Builtin marks a provider that the environment or a login supplies.
	Builtin bool
}

// Check implements zon.Checker.
func (p Provider) Check() error {
	sources := slices.DeleteFunc([]string{p.Token, p.TokenEnv, p.TokenFile}, text.Blank)
	switch {
	case text.Blank(p.Name):
		return errors.New("a provider needs a .name")
	case len(sources) > 1:
		return errors.New("give only one of .token, .token_env and .token_file")
	case p.ContextTokens < 0 || p.StallSeconds < 0:
		return errors.New(".context_tokens and .stall_timeout_s cannot be negative")
	case p.Kind == OpenAICompat && p.BaseURL == "":
		return errors.New(`an openai-compat provider needs a .base_url, such as "http://127.0.0.1:8080/v1"`)
	}
	return checkBaseURL(p.URL())
}

func checkBaseURL(base string) error {
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("the base URL must start with http:// or https:// and name a host")
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return errors.New("the base URL cannot hold a user, a query or a fragment; give a credential with .token_env or .token_file")
	}
	return nil
}

// URL is the base URL, without a final slash.
func (p Provider) URL() string {
	base := strings.TrimRight(strings.TrimSpace(p.BaseURL), "/")
	if p.Kind == Anthropic {
		return cmp.Or(strings.TrimSuffix(base, "/v1"), "https://api.anthropic.com")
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
	return p.Builtin || ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified() ||
		host == "localhost" || strings.HasSuffix(host, ".local")
}

// Known lists the providers that need no config.zon, whether or not they have a key.
func Known() []Provider {
	known := []Provider{
		{Name: "anthropic", Kind: Anthropic, BaseURL: os.Getenv("ANTHROPIC_BASE_URL"), Builtin: true},
		{Name: "openai", Kind: OpenAI, BaseURL: os.Getenv("OPENAI_BASE_URL"), Builtin: true},
	}
	if host := strings.TrimSpace(os.Getenv("OLLAMA_HOST")); host != "" {
		known = append(known, Provider{Name: "ollama", Kind: OpenAICompat, BaseURL: ollamaURL(host), Builtin: true})
	}
	return known
}

// ollamaURL accepts what Ollama does: a URL, host:port, a host or a port alone.
func ollamaURL(value string) string {
	value = strings.TrimSuffix(strings.TrimRight(value, "/"), "/v1")
	if strings.Contains(value, "://") {
		return value + "/v1"
	}
	host, port, err := net.SplitHostPort(value)
	if err != nil {
		host, port = strings.Trim(value, "[]"), "11434"
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port) + "/v1"
}

// All lists the configured providers, then the known ones that they do not shadow.
func (o Operator) All() []Provider {
	all := slices.Clone(o.Providers)
	for _, p := range Known() {
		if !slices.ContainsFunc(all, func(q Provider) bool { return q.Name == p.Name }) {
			all = append(all, p)
		}
	}
	return all
}

// Usable lists the configured providers and the known ones that have a key.
func (o Operator) Usable(dirs Dirs) []Provider {
	return slices.DeleteFunc(o.All(), func(p Provider) bool {
		_, err := p.Credential(dirs)
		return p.Builtin && errors.Is(err, ErrNoCredential)
	})
}

// Provider returns the named provider, else the default, else the first usable one.
func (o Operator) Provider(dirs Dirs, name string) (Provider, error) {
	candidates := o.All()
	if name = cmp.Or(name, o.Defaults.Provider); name == "" {
		if candidates = o.Usable(dirs); len(candidates) == 0 {
			return Provider{}, fmt.Errorf("no model provider is set up. Do one of:\n"+
				"  run `chock login`\n"+
				"  set ANTHROPIC_API_KEY, OPENAI_API_KEY or OLLAMA_HOST\n"+
				"  add a provider to %s\n"+
				"`chock demo` needs none of them", dirs.OperatorFile())
		}
		name = candidates[0].Name
	}
	var names []string
	for _, p := range candidates {
		if p.Name != name {
			names = append(names, p.Name)
		} else if err := p.Check(); err != nil {
			return p, fmt.Errorf("provider %s, from the environment: %w", name, err)
		} else {
			return p, nil
		}
	}
	return Provider{}, fmt.Errorf("no provider is named %q; choose one of %s, or add it to %s",
		name, strings.Join(names, ", "), dirs.OperatorFile())
}
