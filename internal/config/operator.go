package config

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"chock/internal/base/text"
)

// Operator is config.zon.
type Operator struct {
	Providers []Provider `zon:"providers"`
	Defaults  Defaults   `zon:"defaults"`
	Prices    []Price    `zon:"prices"`
	Models    []Model    `zon:"models"`
	Policy    Rules      `zon:"policy"`
	Search    *Search    `zon:"web_search"`
	// MCP holds the servers that serve every project.
	MCP []MCPServer `zon:"mcp"`
	// Hooks run in every project.
	Hooks []Hook `zon:"hooks"`
	// Notify is a program and its arguments, which run outside the sandbox when a session waits or ends.
	Notify []string `zon:"notify"`

	Seal struct {
		// PKCS11 is the path of a card's module.
		PKCS11 string `zon:"pkcs11"`
	} `zon:"seal"`

	// Bundles are the organisation's, the machine's own first.
	Bundles []Bundle
	// Claude holds the person's own settings for Claude Code, if they have any.
	Claude []ClaudeSettings
	// Visiting is empty unless these are another machine's settings.
	Visiting Visiting
}

// Defaults picks the provider, the model and the machine of a run that names none.
type Defaults struct {
	Provider string `zon:"provider"`
	Model    string `zon:"model"`
	On       Host   `zon:"on"`
}

// Price is a model's price in USD per million tokens.
type Price struct {
	Model      string   `zon:"model,required"`
	Input      float64  `zon:"input,required"`
	Output     float64  `zon:"output,required"`
	CacheRead  *float64 `zon:"cache_read"`
	CacheWrite *float64 `zon:"cache_write"`
}

// Check implements zon.Checker.
func (p Price) Check() error {
	for _, price := range []*float64{&p.Input, &p.Output, p.CacheRead, p.CacheWrite} {
		if price != nil && *price < 0 {
			return errors.New("a price cannot be negative")
		}
	}
	return nil
}

// Check implements zon.Checker.
func (o Operator) Check() error {
	names := map[string]bool{}
	for _, p := range o.Providers {
		if names[p.Name] {
			return fmt.Errorf("two providers are named %q; rename one", p.Name)
		}
		names[p.Name] = true
	}
	if len(o.Notify) > 0 && text.Blank(o.Notify[0]) {
		return errors.New(`.notify must start with a program's name, as in .{ "notify-send", "Chock" }`)
	}
	return checkServerNames(o.MCP)
}

// LoadOperator reads config.zon and the machine's bundle, if there are any, and then more bundles.
func LoadOperator(dirs Dirs, bundles ...string) (o Operator, err error) {
	if o.Bundles, err = LoadBundles(bundles...); err != nil {
		return o, err
	}
	path := dirs.OperatorFile()
	if _, err := load(path, &o); err != nil {
		return o, err
	}
	if o.Claude, err = dirs.ClaudeSettings(); err != nil {
		return o, err
	}
	hasToken := func(p Provider) bool { return p.Token != "" }
	if slices.ContainsFunc(o.Providers, hasToken) || slices.ContainsFunc(o.MCP, MCPServer.HoldsSecret) {
		return o, requirePrivate(path)
	}
	return o, nil
}

func requirePrivate(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s holds a credential but has mode %04o; run: chmod 600 %s", path, info.Mode().Perm(), path)
	}
	return err
}
