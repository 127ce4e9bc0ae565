package chock

import "github.com/spf13/cobra"

func needsSandbox() error { return errNoSandbox }

func (a *app) leaveToLinux(root *cobra.Command) { a.refuseSandboxCommands(root) }

func (a runCommands) execCommand() *cobra.Command {
	return &cobra.Command{Use: "exec", Short: "Run any program, or another coding agent, in the sandbox"}
}

func (a workspaceCommands) shell([]string) error { return errNoSandbox }
