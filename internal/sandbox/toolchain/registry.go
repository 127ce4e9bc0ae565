package toolchain

import (
	"encoding/base64"
	"net/url"
	"os"
	"strings"

	"chock/internal/policy"
)

// Registry is an address from which a stack's packages come. Only the user's
// own files name one, never the project's.
type Registry struct {
	Action string
	// URL has no credential, and its path ends in a slash.
	URL *url.URL
	// Real is set if the address holds tokens. URL then has the StandIns in their places.
	Real     *url.URL
	StandIns []Placeholder
	// Authorization is the header that the proxy adds, if any.
	Authorization string
	// NamesDownloads, if set, reads where the files are from the registry's config.json.
	NamesDownloads func(config []byte) (Registry, bool)
}

// HasCredential reports whether the proxy adds anything of the person's to a download.
func (r Registry) HasCredential() bool { return r.Authorization != "" || r.Real != nil }

// The actions of the registries.
const (
	GoRegistry    = policy.Registry + "go"
	NpmRegistry   = policy.Registry + "npm"
	PyPIRegistry  = policy.Registry + "pypi"
	CargoRegistry = policy.Registry + "cargo"
	MavenRegistry = policy.Registry + "maven"
	NixRegistry   = policy.Registry + "nix"
)

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func newRegistry(action, address, authorization string) (Registry, bool) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Registry{}, false
	}
	if u.User != nil && authorization == "" {
		password, _ := u.User.Password()
		authorization = basic(u.User.Username(), password)
	}
	at := &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(u.Path, "/") + "/", RawQuery: u.RawQuery}
	return Registry{Action: action, URL: at, Authorization: authorization}, true
}

// registry records one, if address is a URL.
func (f *finder) registry(action, address, authorization string) {
	if r, ok := newRegistry(action, address, authorization); ok {
		if r.Authorization == "" && (action == GoRegistry || action == PyPIRegistry) {
			r.Authorization = readNetrc(f, r.URL)
		}
		f.found.Registries = append(f.found.Registries, r)
	}
}

// withoutUser is an address as the sandbox may see it.
func withoutUser(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if at := strings.LastIndexByte(rest, '@'); isURL && at >= 0 {
		// An @ in the path is a scope, unless the URL does not parse without taking it for a password's end.
		if u, err := url.Parse(address); err != nil {
			return scheme + "://" + rest[at+1:]
		} else if u.User != nil {
			u.User = nil
			return u.String()
		}
	}
	return address
}

// readNetrc returns the user's login for a host, which go and pip would send.
func readNetrc(f *finder, u *url.URL) string {
	var machine, login, password string
	args := strings.Fields(f.read(f.place("NETRC", ".netrc")))
	for i := 0; i+1 < len(args); i++ {
		switch value := strings.Trim(args[i+1], `"`); args[i] {
		case "machine", "default":
			machine = value
			login = ""
			password = ""
		case "login":
			login = value
			i++
		case "password":
			password = value
			i++
		}
		if (machine == u.Hostname() || machine == u.Host) && login != "" && password != "" {
			return basic(login, password)
		}
	}
	return ""
}

// setting is one line of an INI file.
type setting struct{ key, value string }

// parseINI reads the files of npm, pip and go.
// Sections are ignored, and an indented line with no key goes on the one above.
func parseINI(content, separators string) (settings []setting) {
	for line := range strings.Lines(content) {
		trimmed := strings.TrimSpace(line)
		at := strings.IndexAny(trimmed, separators)
		switch {
		case trimmed == "" || strings.ContainsAny(trimmed[:1], "#;["):
		case trimmed[0] != line[0] && len(settings) > 0 && (at < 0 || strings.HasPrefix(trimmed[at:], "://")):
			settings[len(settings)-1].value += " " + trimmed
		case at > 0:
			settings = append(settings, setting{strings.TrimSpace(trimmed[:at]), strings.TrimSpace(trimmed[at+1:])})
		}
	}
	return settings
}

// settings is a tool's configuration, in rising order of precedence.
type settings []setting

func (s settings) get(key string) (value string) {
	for _, entry := range s {
		if entry.key == key {
			value = entry.value
		}
	}
	return strings.TrimSpace(value)
}

// fromEnv reads the variables that start with prefix, in any case, as keys with dashes.
func fromEnv(prefix string) (found settings) {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(strings.ToLower(name), prefix) && value != "" {
			key := name[len(prefix):]
			if !strings.HasPrefix(key, "/") && !strings.HasPrefix(key, "_") {
				key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
			}
			found = append(found, setting{key, value})
		}
	}
	return found
}
