package chock

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
)

// This file has what a Mac says in place of a session. It builds everywhere, so that the tests reach it.

var errNoSandbox = exit.Misusef(`the agent's sandbox needs Linux; your checkout can stay on this Mac, in either way:
  a server that you reach with ssh:
    chock --on HOST
  a Linux machine on this Mac:
    brew install lima && limactl start --name=chock
    add this as the first line of ~/.ssh/config: Include ~/.lima/*/ssh.config
    chock --on lima-chock
to make one the default, put this in config.zon: .defaults = .{ .on = "HOST" }`)

// sandboxCommands work on a sandbox or a workspace of this machine, and so do the commands under them.
var sandboxCommands = []string{"exec", "demo", "doctor", "daemon", "acp", "workspace", "cache", "sessions replay"}

// refuseSandboxCommands hides those commands, and has each say where it works.
func (a *app) refuseSandboxCommands(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		name := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
		if !slices.Contains(sandboxCommands, name) {
			a.refuseSandboxCommands(cmd)
			continue
		}
		cmd.ResetCommands()
		cmd.Hidden = true
		cmd.DisableFlagParsing = true
		cmd.Args = cobra.ArbitraryArgs
		cmd.RunE = a.RunE(func([]string) error {
			return exit.Misusef("`chock %s` works only on Linux, so run it on the host; "+
				"to start a session there from this Mac: chock --on HOST", name)
		})
	}
}
