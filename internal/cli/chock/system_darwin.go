package chock

import (
	"github.com/spf13/cobra"

	"chock/internal/base/exit"
)

var errNoSandbox = exit.Misusef(`the agent's sandbox needs Linux; your checkout can stay on this Mac, in either way:
  a server that you reach with ssh:
    chock --on HOST
  a Linux machine on this Mac:
    brew install lima && limactl start --name=chock
    add this as the first line of ~/.ssh/config: Include ~/.lima/*/ssh.config
    chock --on lima-chock
to make one the default, put this in config.zon: .defaults = .{ .on = "HOST" }`)

func needsSandbox() error { return errNoSandbox }

func (a *app) leaveToLinux(root *cobra.Command) { a.refuseSandboxCommands(root) }

func (a runCommands) execCommand() *cobra.Command {
	return &cobra.Command{Use: "exec", Short: "Run any program, or another coding agent, in the sandbox"}
}

func (a workspaceCommands) shell([]string) error { return errNoSandbox }
