package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"chock/internal/base/text"
	"chock/internal/policy"
)

// MCPServer is one entry of the project's .mcp.
type MCPServer struct {
	Name    string   `zon:"name,required"`
	Command []string `zon:"command"`
	URL     string   `zon:"url"`
	// Env holds "NAME=value" for a command, and Headers "Name: value" for a URL.
	Env     []string `zon:"env"`
	Headers []string `zon:"headers"`
	// Tools, if set, are the only ones to offer.
	Tools   []string `zon:"tools"`
	Seconds int      `zon:"timeout_s"`
}

// Check implements zon.Checker.
func (s MCPServer) Check() error {
	switch {
	case s.Name == "" || len(s.Name) > 64 || !text.Only(s.Name, "-_"):
		return errors.New("a server's .name is up to 64 letters, digits, - and _")
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New(`give either .command, such as .{ "srv", "--stdio" }, or .url`)
	case s.URL != "" && len(s.Env) > 0 || s.URL == "" && len(s.Headers) > 0:
		return errors.New(".env goes with .command, and .headers with .url")
	case s.URL == "" && text.Blank(s.Command[0]):
		return errors.New(".command must start with a program's name")
	}
	if u, err := url.Parse(s.URL); s.URL != "" && (err != nil || u.Host == "" || u.User != nil ||
		strings.Contains(s.URL, "${") || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New(".url must start with http:// or https://, name a host, and hold no user or variable; " +
			"give a credential in .headers")
	}
	if err := s.checkEntries(); err != nil {
		return err
	}
	return checkSeconds(".timeout_s", s.Seconds)
}

func (s MCPServer) checkEntries() error {
	for _, entry := range s.Env {
		if name, _, ok := strings.Cut(entry, "="); !ok || EnvName(name).Check() != nil {
			return errors.New(`each entry of .env is written "NAME=value", or "NAME=${YOURS}"`)
		}
	}
	for _, entry := range s.Headers {
		if name, value, ok := strings.Cut(entry, ":"); !ok || !httpguts.ValidHeaderFieldName(name) ||
			!httpguts.ValidHeaderFieldValue(value) {
			return errors.New(`each entry of .headers is one line, such as "Authorization: Bearer ${TOKEN}"`)
		}
	}
	return nil
}

// ServerName turns another program's name for a server into a valid one.
func ServerName(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !text.Only(string(r), "-_") }), "-")
}

// Timeout bounds the server's start, and each call.
func (s MCPServer) Timeout() time.Duration {
	return time.Duration(cmp.Or(s.Seconds, 120)) * time.Second
}

// ToolAction is the action of one of the server's tools.
func (s MCPServer) ToolAction(tool string) string { return policy.MCP + s.Name + ".tool." + tool }

// ConnectAction returns the policy action for starting the server or connecting to it.
func (s MCPServer) ConnectAction() string { return policy.MCP + s.Name + ".connect" }

// TrustKey is what `chock trust` remembers of a server: its address, or its command.
func (s MCPServer) TrustKey() string {
	if s.URL != "" {
		return s.ConnectAction() + " at " + s.URL
	}
	return s.ConnectAction() + " as " + text.ShellWords(slices.Concat(s.Env, s.Command))
}

// Variables lists the user's variables that the entry names as ${NAME} or ${NAME:-default}.
func (s MCPServer) Variables() (names []EnvName) {
	_, _ = s.Expand(func(name EnvName) (string, error) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return "x", nil
	})
	return names
}

// Expand returns the entry with its variables filled in.
func (s MCPServer) Expand(value func(EnvName) (string, error)) (_ MCPServer, err error) {
	for _, list := range []*[]string{&s.Command, &s.Env, &s.Headers} {
		*list = slices.Clone(*list)
		for i, entry := range *list {
			if (*list)[i], err = expand(entry, value); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

// expand leaves every other $ alone, as it may be a script's.
func expand(s string, value func(EnvName) (string, error)) (string, error) {
	before, rest, opened := strings.Cut(s, "${")
	inner, after, closed := strings.Cut(rest, "}")
	name, fallback, hasFallback := strings.Cut(inner, ":-")
	if !opened || !closed {
		return s, nil
	}
	got := "${" + inner + "}"
	if EnvName(name).Check() == nil {
		var err error
		if got, err = value(EnvName(name)); errors.Is(err, ErrUnset) && hasFallback {
			got = fallback
		} else if err != nil {
			return "", err
		}
	}
	after, err := expand(after, value)
	return before + got + after, err
}

// ErrUnset is the error of a variable with no value.
var ErrUnset = errors.New("is not set")

// Value reads the variable from the user's environment.
func (n EnvName) Value() (string, error) {
	if value := os.Getenv(string(n)); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("$%s %w", n, ErrUnset)
}

// Check implements zon.Checker.
func (p Project) Check() error {
	for i, s := range p.MCP {
		if slices.ContainsFunc(p.MCP[:i], func(other MCPServer) bool { return other.Name == s.Name }) {
			return fmt.Errorf("two servers in .mcp are named %q; rename one", s.Name)
		}
	}
	return nil
}
