package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
)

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

// Usable lists the configured providers, and the known ones that have a key or were asked for.
func (o Operator) Usable(dirs Dirs) []Provider {
	usual := o.usualName(dirs)
	return slices.DeleteFunc(o.All(), func(p Provider) bool {
		if !p.Builtin {
			return false
		}
		key, err := p.Credential(dirs)
		// Whether a cloud's own sign-in works is known only by trying it.
		untried := key.FromCloud && p.OnlyIfPicked && p.Name != usual
		return untried || errors.Is(err, ErrNoCredential)
	})
}

// ErrNoProvider means that nothing says where a model is to be had.
var ErrNoProvider = errors.New("no model provider is set up")

// Provider returns the named provider, else the default, else the first usable one that need not be picked.
func (o Operator) Provider(dirs Dirs, name string) (Provider, error) {
	name = cmp.Or(name, o.usualName(dirs))
	if name == "" {
		usable := o.Usable(dirs)
		first := slices.IndexFunc(usable, func(p Provider) bool { return !p.OnlyIfPicked })
		if first < 0 {
			return Provider{}, noProvider(dirs, usable)
		}
		name = usable[first].Name
	}
	var names []string
	for _, p := range o.All() {
		if p.Name != name {
			names = append(names, p.Name)
			continue
		}
		if err := p.Check(); err != nil {
			return p, fmt.Errorf("provider %s, from the environment: %w", name, err)
		}
		return p, nil
	}
	return Provider{}, fmt.Errorf("no provider is named %q; choose one of %s, or add it to %s",
		name, strings.Join(names, ", "), dirs.OperatorFile())
}

func noProvider(dirs Dirs, unpicked []Provider) error {
	var ways strings.Builder
	for _, p := range unpicked {
		fmt.Fprintf(&ways,
			"  use the key that you have for %s, with --provider %[1]s or .defaults.provider in config.zon\n", p.Name)
	}
	return fmt.Errorf("%w. Do one of:\n%s"+
		"  run `chock login`\n"+
		"  set ANTHROPIC_API_KEY, OPENAI_API_KEY or OLLAMA_HOST\n"+
		"  add a provider to %s\n"+
		"`chock demo` needs none of them", ErrNoProvider, ways.String(), dirs.OperatorFile())
}

// usualName returns the default provider in config.zon, or failing that the one picked at the first start, or "".
func (o Operator) usualName(dirs Dirs) string {
	if o.Defaults.Provider != "" || len(o.Providers) > 0 {
		return o.Defaults.Provider
	}
	picked, _ := text.ReadFile(dirs.pickFile(), 1<<10) // no file means no pick
	return strings.TrimSpace(text.Clean(picked))
}

func (d Dirs) pickFile() string { return filepath.Join(d.Config, "provider") }

// SavePick makes a provider the default for as long as config.zon has none. It returns the file's path.
func (d Dirs) SavePick(provider string) (string, error) {
	return d.pickFile(), fsutil.WritePrivate(d.pickFile(), provider+"\n")
}
