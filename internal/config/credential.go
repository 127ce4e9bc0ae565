package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
)

// MaxCredential bounds a key, in bytes.
const MaxCredential = 16 << 10

// ErrNoCredential means that a provider needs a key and has none.
var ErrNoCredential = errors.New("has no key")

// Credential is an API key and where it came from.
type Credential struct {
	Secret string
	Source string
	// Bearer marks a token that goes in the Authorization header even where a key has a header of its own.
	Bearer bool
	// Command prints the secret. It runs in Dir, which no project controls.
	Command []string
	Dir     string
	// Issued marks a secret that a command printed on another machine.
	Issued bool
	// File holds the secret, and is read again when the secret is refused.
	File string
	// FromCloud leaves signing in to the cloud's own chain of credentials.
	FromCloud bool
}

// String keeps the secret out of anything printed by mistake.
func (c Credential) String() string { return "the key from " + c.Source }

// NewCredential cleans a key as it was typed or saved.
func NewCredential(raw []byte, source string) (Credential, error) {
	c := Credential{Secret: strings.TrimSpace(text.Clean(raw)), Source: source}
	if c.Secret == "" {
		return c, fmt.Errorf("%s is empty; put the API key there", source)
	}
	if strings.ContainsFunc(c.Secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Credential{}, fmt.Errorf("%s holds a space, a line break or another character that no key has; "+
			"it must hold the key alone", source)
	}
	return c, nil
}

// Credential finds the provider's key. A server of the user's own may need none.
func (p Provider) Credential(dirs Dirs) (Credential, error) {
	switch {
	case p.Held != nil:
		return p.Held.Credential, nil
	case p.Token != "":
		return NewCredential([]byte(p.Token), ".token in "+dirs.OperatorFile())
	case p.TokenEnv != "":
		return NewCredential([]byte(os.Getenv(p.TokenEnv)), "$"+p.TokenEnv)
	case p.TokenFile != "":
		return ReadCredential(p.TokenPath(dirs))
	case p.TokenCommand != nil:
		return Credential{
			Source:  "the .token_command " + text.ShellWord(p.TokenCommand[0]),
			Command: p.TokenCommand,
			Dir:     dirs.Config,
		}, nil
	case p.SkipsAuth:
		return Credential{}, nil
	}
	variables := p.KeyVariables()
	for _, name := range variables {
		if value := os.Getenv(name); !text.Blank(value) {
			c, err := NewCredential([]byte(value), "$"+name)
			c.Bearer = strings.HasSuffix(name, "_TOKEN")
			return c, err
		}
	}
	path := dirs.loginFile(p.Name)
	if err := requirePrivate(path); err == nil {
		return ReadCredential(path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Credential{}, err
	}
	if p.Cloud != "" {
		return Credential{Source: "your sign-in for " + string(p.Cloud), FromCloud: true, Dir: dirs.Config}, nil
	}
	if len(variables) > 0 {
		return Credential{}, fmt.Errorf("provider %s %w; run `chock login %s`, or set %s",
			p.Name, ErrNoCredential, text.ShellWord(p.Name), variables[0])
	}
	return Credential{}, nil
}

// TokenPath resolves .token_file, which may start at ~ or at the config folder.
func (p Provider) TokenPath(dirs Dirs) string { return text.Resolve(dirs.Config, p.TokenFile) }

// ReadCredential reads a key that is alone in its file.
func ReadCredential(path string) (Credential, error) {
	raw, err := text.ReadFile(path, MaxCredential)
	if err != nil {
		return Credential{}, fmt.Errorf("cannot read the key: %w", err)
	}
	c, err := NewCredential(raw, path)
	c.File = path
	return c, err
}

func (d Dirs) loginFile(provider string) string {
	return filepath.Join(d.Config, "keys", url.PathEscape(provider)+".key")
}

// SaveLogin stores a provider's key and returns the file's path.
func (d Dirs) SaveLogin(provider string, c Credential) (string, error) {
	path := d.loginFile(provider)
	return path, fsutil.WritePrivate(path, c.Secret+"\n")
}
