package config

import (
	"cmp"
	"errors"
	"strings"
)

// Search is the operator's search engine.
type Search struct {
	Kind      Engine `zon:"kind,required"`
	BaseURL   string `zon:"base_url"`
	TokenEnv  string `zon:"token_env"`
	TokenFile string `zon:"token_file"`
}

// Engine is a kind of search engine.
type Engine string

// The engines.
const (
	SearXNG Engine = "searxng"
	Brave   Engine = "brave"
)

// Names implements zon.Enum.
func (Engine) Names() []string { return []string{string(SearXNG), string(Brave)} }

// Check implements zon.Checker.
func (s Search) Check() error {
	switch {
	case s.TokenEnv != "" && s.TokenFile != "":
		return errors.New("give only one of .token_env and .token_file")
	case s.Kind == Brave && s.TokenEnv+s.TokenFile == "":
		return errors.New("this engine needs a key; give .token_env or .token_file")
	case s.Kind == SearXNG && s.BaseURL == "":
		return errors.New(`this engine needs a .base_url, such as "http://127.0.0.1:8888"`)
	}
	return checkBaseURL(s.URL())
}

// URL is the base URL, without a final slash.
func (s Search) URL() string {
	return strings.TrimRight(cmp.Or(strings.TrimSpace(s.BaseURL), "https://api.search.brave.com"), "/")
}

// Credential reads the engine's key, if it has one.
func (s Search) Credential(dirs Dirs) (Credential, error) {
	if s.TokenEnv+s.TokenFile == "" {
		return Credential{}, nil
	}
	return Provider{TokenEnv: s.TokenEnv, TokenFile: s.TokenFile}.Credential(dirs)
}

// KeyFiles lists the files that config.zon takes a key from.
func (o Operator) KeyFiles(dirs Dirs) (paths []string) {
	for _, p := range append([]Provider{{TokenFile: cmp.Or(o.Search, &Search{}).TokenFile}}, o.Providers...) {
		if p.TokenFile != "" {
			paths = append(paths, p.TokenPath(dirs))
		}
	}
	return paths
}
