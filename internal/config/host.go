package config

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"chock/internal/base/text"
	"chock/internal/policy"
)

// Host names another machine as ssh takes it: a name from ssh's configuration, USER@NAME, or an ssh:// address.
type Host string

// ThisMachine is the value of --on that overrides .defaults.on.
const ThisMachine Host = "here"

// Check implements zon.Checker. The name goes to ssh, whose configuration may put it in a command line.
func (h Host) Check() error {
	name := strings.TrimPrefix(string(h), "ssh://")
	_, machine, _ := strings.Cut(name, "@")
	if name == "" || len(name) > 200 || !text.Only(name, "._-@:[]%") || name[0] == '-' ||
		strings.HasPrefix(machine, "-") {
		return errors.New("a host is a name that ssh knows, USER@NAME, or ssh://USER@NAME:PORT; " +
			"put any options in ~/.ssh/config")
	}
	return nil
}

// HostFolder holds what a laptop remembers of one host: that it may have the key, and the answers saved there.
func (d Dirs) HostFolder(h Host) string {
	return filepath.Join(d.HostFolders(), url.QueryEscape(string(h)))
}

// HostFolders holds each HostFolder.
func (d Dirs) HostFolders() string { return filepath.Join(d.Config, "hosts") }

// Mirrors holds a host's copies of laptops' checkouts. They are projects, so they lie outside Chock's own folders.
func (d Dirs) Mirrors() string { return d.Data + "-projects" }

// AnswerFiles lists the files that hold a repository's saved answers, by the ends of their names.
func (d Dirs) AnswerFiles(repo Repository) map[string]string {
	return map[string]string{"rules": d.SavedRulesFile(repo), "trust": d.trustFile(repo), "shown": d.ChosenFile(repo)}
}

// Visiting is the part of an operator's settings that only a session started from another machine has.
type Visiting struct {
	// Trusted and Saved are the answers that the person gave at their own machine.
	Trusted []string
	Saved   []policy.Rule
	// DenyRead holds what that machine's settings hide, since some of them name files by their paths there.
	DenyRead []Hidden
	// Ceilings holds the rules of this machine's own config.zon, which can only tighten.
	Ceilings []policy.Ceiling
	// Private lists this machine's own settings and keys, which stay out of the sandbox.
	Private []string
}

// Held is what another machine has worked out for a provider. It is only ever in memory.
type Held struct {
	Credential Credential
	Header     http.Header
	// Dial, if set, makes each connection to the provider.
	Dial func(context.Context) (net.Conn, error) `json:"-"`
}
