package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"chock/internal/base/text"
	"chock/internal/policy"
)

// Secret is a variable whose value stays outside the sandbox. The proxy puts it into requests to its hosts.
type Secret struct {
	Name  EnvName      `zon:"name"`
	Hosts []SecretHost `zon:"hosts"`
	// Typed is set if the person gave the secret with a flag, so that its hosts need no trust.
	Typed bool
}

// ParseSecret reads NAME=HOST, where more hosts may follow after commas.
func ParseSecret(flag string) (Secret, error) {
	name, hosts, found := strings.Cut(flag, "=")
	if !found {
		return Secret{}, errors.New("give a variable's name and a host, as in GH_TOKEN=api.github.com")
	}
	s := Secret{Name: EnvName(name), Typed: true}
	for host := range strings.SplitSeq(hosts, ",") {
		s.Hosts = append(s.Hosts, SecretHost(host))
		if err := SecretHost(host).Check(); err != nil {
			return s, err
		}
	}
	return s, s.Check()
}

// Check implements zon.Checker.
func (s Secret) Check() error {
	if len(s.Hosts) == 0 {
		return errors.New(`a secret needs the hosts that may get it, as in .hosts = .{ "api.github.com" }`)
	}
	return s.Name.Check()
}

// Action is the secret's name in the policy.
func (s Secret) Action() string { return policy.Secret + string(s.Name) }

// Placeholder is what the variable holds in the sandbox. It is the same in every run, so that a replay matches.
func (s Secret) Placeholder() string { return "chock-secret-" + string(s.Name) + "-placeholder" }

// Where lists the hosts for a person to read.
func (s Secret) Where() string {
	var hosts []string
	for _, host := range s.Hosts {
		hosts = append(hosts, string(host))
	}
	return strings.Join(hosts, ", ")
}

// TrustKey is what `chock trust` remembers of a secret, so that a new host is a new question.
func (s Secret) TrustKey() string { return s.Action() + " for " + s.Where() }

// SecretHost is one host's name or address, with a port unless that is 443.
type SecretHost string

// URL returns the server's address.
func (h SecretHost) URL() *url.URL { return &url.URL{Scheme: "https", Host: string(h)} }

// Check implements zon.Checker. Its error does not repeat the text, which may be a secret that was given by mistake.
func (h SecretHost) Check() error {
	name := h.URL().Hostname()
	port, err := strconv.ParseUint(cmp.Or(h.URL().Port(), "443"), 10, 16)
	isName := strings.Contains(name, ".") && text.Only(name, ".-") || strings.EqualFold(name, "localhost")
	if err != nil || port == 0 || !isName && net.ParseIP(name) == nil {
		return errors.New("a secret's host is one name or address, such as api.github.com or git.example.com:8443, " +
			"with no https:// and no *; the value comes from your shell")
	}
	return nil
}
