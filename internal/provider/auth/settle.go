package auth

import (
	"context"

	"chock/internal/config"
)

// Settle returns a credential that names no file or command of this machine's. It runs the command, if there is one.
func Settle(ctx context.Context, c config.Credential) (_ config.Credential, err error) {
	if c.Command != nil {
		c.Secret, err = commandToken(c.Command, c.Dir)(ctx, false)
		c.Issued = true
	}
	c.Command = nil
	c.Dir = ""
	c.File = ""
	return c, err
}
