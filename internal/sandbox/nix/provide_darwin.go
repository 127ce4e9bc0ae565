package nix

import (
	"context"

	"chock/internal/config"
)

const needsLinux = Failure("a package is provided only to a sandbox, which needs Linux")

// Provide is refused.
func (*Session) Provide(context.Context, config.NixName, string) ([]string, error) {
	return nil, needsLinux
}

// Programs is refused.
func (*Session) Programs(context.Context, []string) ([]string, error) { return nil, needsLinux }

// Has reports that no path was provided.
func (*Session) Has(string) bool { return false }
