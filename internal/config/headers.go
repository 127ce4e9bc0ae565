package config

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"chock/internal/base/text"
)

// parseHeader reads "Name: value". Its error leaves the line out, because a header may hold a key.
func parseHeader(line string) (name, value string, err error) {
	name, value, ok := strings.Cut(line, ":")
	name = strings.TrimSpace(name)
	value = strings.TrimSpace(value)
	if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return "", "", errors.New(`each header is one line, such as "X-Team: payments"`)
	}
	return name, value, nil
}

// Header returns what the environment and .headers add to each request. An entry of .headers wins.
func (p Provider) Header() (http.Header, error) {
	if p.Held != nil {
		return p.Held.Header, nil
	}
	header := http.Header{}
	add := func(source, line string) error {
		name, value, err := parseHeader(line)
		if err != nil {
			return fmt.Errorf("provider %s: in %s, %w", p.Name, source, err)
		}
		header.Set(name, value)
		return nil
	}
	if p.Kind == Anthropic && p.takesEnvironment() {
		if id := variable("ANTHROPIC_WORKSPACE_ID"); id != "" && p.Cloud == "" {
			if err := add("$ANTHROPIC_WORKSPACE_ID", "anthropic-workspace-id: "+id); err != nil {
				return nil, err
			}
		}
		for line := range strings.Lines(os.Getenv("ANTHROPIC_CUSTOM_HEADERS")) {
			if text.Blank(line) {
				continue
			}
			if err := add("$ANTHROPIC_CUSTOM_HEADERS", line); err != nil {
				return nil, err
			}
		}
	}
	for _, entry := range p.Headers {
		line, err := expand(entry, func(name EnvName) (string, error) {
			if value := variable(string(name)); value != "" {
				return value, nil
			}
			return "", fmt.Errorf("provider %s has $%s in its .headers: %w", p.Name, name, ErrUnset)
		})
		if err != nil {
			return nil, err
		}
		if err := add(".headers", line); err != nil {
			return nil, err
		}
	}
	return header, nil
}
