package checkout

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// Settings is git's configuration, by lower-case key.
type Settings map[string]string

// Settings reads the configuration that is in force in the checkout.
func (c *Checkout) Settings() (Settings, error) {
	entries, err := c.configEntries()
	s := Settings{}
	for _, entry := range entries {
		// Every include counts.
		if earlier, repeated := s[entry.Key]; repeated && strings.HasPrefix(entry.Key, "include") {
			entry.Value = earlier + "\n" + entry.Value
		}
		s[entry.Key] = entry.Value
	}
	return s, err
}

// Bool reads a setting as git does. Unset is its value when it is not written.
func (s Settings) Bool(key string, unset bool) bool {
	value, written := s[key]
	if !written {
		return unset
	}
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// Path resolves a setting that names a file.
func (s Settings) Path(key, root string) string { return text.Resolve(root, s[key]) }

const fallbackEmail = "chock@localhost"

// Identity is the user's name and address, or a fallback.
func (s Settings) Identity() (name, email string) {
	name = cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), s["author.name"], s["user.name"], "Chock")
	email = cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), s["author.email"], s["user.email"],
		os.Getenv("EMAIL"), fallbackEmail)
	return name, email
}

// AsUser makes r commit under that identity.
func (s Settings) AsUser(r git.Repo) git.Repo {
	name, email := s.Identity()
	return r.WithConfig("user.name="+name, "user.email="+email)
}

// Partial reports whether the repository is a partial clone, which lacks objects on purpose.
func (s Settings) Partial() bool {
	for key := range s {
		if strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".promisor") && s.Bool(key, false) {
			return true
		}
	}
	return s["extensions.partialclone"] != ""
}

// withoutFilters keeps an agent's attributes from starting one of the user's filter programs.
// A project that uses LFS needs that one, to tell a large file from a changed one.
func (s Settings) withoutFilters(r git.Repo, keepLFS bool) git.Repo {
	for key := range s {
		dot := strings.LastIndexByte(key, '.')
		if !strings.HasPrefix(key, "filter.") || dot <= len("filter") {
			continue
		}
		if name := key[:dot]; !keepLFS || name != "filter.lfs" {
			r = r.WithConfig(name+".smudge=", name+".clean=", name+".process=", name+".required=false")
		}
	}
	return r
}

// programKeys matches the settings whose value git runs, or reads as more settings.
var programKeys = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`^(include\.path|includeif\..*\.path|alias\..*|pager\..*|core\.(editor|pager|fsmonitor|sshcommand|askpass)|` +
			`(filter|diff|merge|difftool|mergetool|credential|gpg|sequence|hook)\.(.*\.)?(clean|smudge|process|textconv|command|external|driver|cmd|helper|program|editor))$`)
})

// Uses reports whether the configuration runs or includes a file, which is given by its path in the checkout.
func (s Settings) Uses(path string) bool {
	for key, value := range s {
		if !strings.Contains(value, filepath.Base(path)) || !programKeys().MatchString(key) {
			continue
		}
		for word := range strings.FieldsFuncSeq(value,
			func(r rune) bool { return strings.ContainsRune(" \t\n\"';|&!=", r) }) {
			if word == path || strings.HasSuffix(word, "/"+path) {
				return true
			}
		}
		if strings.Contains(path, " ") && strings.Contains(value, path) {
			return true
		}
	}
	return false
}
