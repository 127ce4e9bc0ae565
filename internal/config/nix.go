package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"chock/internal/base/text"
)

// Nix is the project's .nix block.
type Nix struct {
	DevShell NixName `zon:"dev_shell"`
	// NoDevShell leaves the flake's shell out.
	NoDevShell   bool `zon:"no_dev_shell"`
	BuildSeconds int  `zon:"build_timeout_s"`
}

// Check implements zon.Checker.
func (n Nix) Check() error {
	if n.NoDevShell && n.DevShell != "" {
		return errors.New("give .dev_shell or .no_dev_shell, not both")
	}
	return checkSeconds(".build_timeout_s", n.BuildSeconds)
}

// BuildTimeout is the deadline of each build.
func (n Nix) BuildTimeout() time.Duration {
	return time.Duration(cmp.Or(n.BuildSeconds, 30*60)) * time.Second
}

func checkSeconds(field string, seconds int) error {
	if seconds < 0 || seconds > 24*3600 {
		return fmt.Errorf("%s must be between 1 and 86400", field)
	}
	return nil
}

// NixName is a package, a dev shell or one step of an attribute. It cannot pass for a path, a URL, a flag or a flake.
type NixName string

// Check implements zon.Checker.
func (n NixName) Check() error {
	if n == "" || len(n) > 200 || n[0] == '-' || n[0] == '.' || !text.Only(string(n), "-_+.") {
		return fmt.Errorf("%q is not a name: it may hold only letters, digits and -_+. "+
			"and cannot begin with - or a dot", text.Truncate(string(n), 80))
	}
	return nil
}
