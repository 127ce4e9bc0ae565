package chock

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
)

// This file has what a Mac says in place of the sandbox's commands. It builds everywhere, so that the tests reach it.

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
