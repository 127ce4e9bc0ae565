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

// AllowedProvider is an entry of a bundle's .providers: an address that may be sent the code.
type AllowedProvider struct {
	BaseURL Address `zon:"base_url,required"`
	// Models is nil if every model at the address is allowed.
	Models []ModelPattern `zon:"models"`
}

// Check implements zon.Checker.
func (p AllowedProvider) Check() error {
	if p.Models != nil && len(p.Models) == 0 {
		return errors.New(".models is empty; name some, leave it out to allow every model, or remove this provider")
	}
	return nil
}

// Serves reports whether the entry allows a model.
func (p AllowedProvider) Serves(model string) bool {
	return p.Models == nil || slices.ContainsFunc(p.Models, func(m ModelPattern) bool { return m.Matches(model) })
}

func (p AllowedProvider) String() string {
	if p.Models == nil {
		return string(p.BaseURL)
	}
	var names []string
	for _, m := range p.Models {
		names = append(names, string(m))
	}
	return fmt.Sprintf("%s (%s)", p.BaseURL, strings.Join(names, ", "))
}

// ModelPattern is a model's name as its provider is sent it. If it ends in *, it matches every name that starts so.
type ModelPattern string

// Check implements zon.Checker.
func (m ModelPattern) Check() error {
	switch name := string(m); {
	case name == "" || name != strings.TrimSpace(name):
		return fmt.Errorf("%q is empty or has a space at one end", name)
	case strings.Contains(strings.TrimSuffix(name, "*"), "*"):
		return fmt.Errorf(`%q: * is valid only at the end, as in "claude-sonnet-*"`, name)
	}
	return nil
}

// Matches reports whether the pattern allows a name.
func (m ModelPattern) Matches(name string) bool {
	prefix, isWild := strings.CutSuffix(string(m), "*")
	// A cloud takes the name as a part of its path, where dots would lead to another model.
	return name == prefix || isWild && strings.HasPrefix(name, prefix) && !strings.Contains(name, "..")
}

// Address is a base URL. It covers the URLs that have its scheme, host and port, and are at or below its path.
type Address string

// Check implements zon.Checker.
func (a Address) Check() error {
	if err := checkBaseURL(strings.TrimSpace(string(a))); err != nil {
		return err
	}
	switch u := a.URL(); {
	case !text.Only(u.Hostname(), ".-_:") || strings.Contains(u.Path, "*"):
		return errors.New("the base URL must name one host, in ASCII and with no *; it covers all below its path")
	case leavesPath(u):
		return errors.New(`the base URL's path cannot hold a . or .. between slashes, or a \`)
	}
	return nil
}

// URL parses an address that has passed Check.
func (a Address) URL() *url.URL {
	u, err := url.Parse(strings.TrimSpace(string(a)))
	if err != nil {
		return &url.URL{}
	}
	return u
}

// Covers reports whether a request to u stays within the address.
func (a Address) Covers(u *url.URL) bool {
	base := a.URL()
	if u.User != nil || u.Scheme != base.Scheme || HostPort(u) != HostPort(base) {
		return false
	}
	path := strings.TrimRight(base.EscapedPath(), "/")
	return path == "" || strings.HasPrefix(u.EscapedPath()+"/", path+"/") && !leavesPath(u)
}

// HostPort is the server of a URL, in one spelling.
func HostPort(u *url.URL) string {
	usual := "443"
	if u.Scheme == "http" {
		usual = "80"
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	return net.JoinHostPort(host, cmp.Or(strings.TrimLeft(u.Port(), "0"), u.Port(), usual))
}

// leavesPath reports whether some server could read a path as leading upwards. Servers differ on backslashes, on
// parameters after a semicolon, and on how often they decode.
func leavesPath(u *url.URL) bool {
	isDots := func(segment string) bool {
		name, _, _ := strings.Cut(segment, ";")
		return name == "." || name == ".."
	}
	return strings.ContainsAny(u.Path, `\%`) || slices.ContainsFunc(strings.Split(u.Path, "/"), isDots)
}
