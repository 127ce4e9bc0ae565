// Package chock defines the commands of the chock program.
//
// A command turns its flags into session.Options, and hands them down to package host. A client such as the full
// screen gets only a protocol.Project, so the options never come back up.
package chock

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"chock/internal/agent/skills"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/cli/logs"
	"chock/internal/session/host"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
	"chock/internal/workspace"
)

// app is what every command shares.
type app struct {
	logs.App
	// bundles are the files of --org-bundle.
	bundles []string
}

// Main runs a command line and returns the exit code.
func Main(args []string) int {
	a := &app{}
	a.Project = func() (string, error) {
		project, _, err := workspace.Current()
		if err != nil {
			return "", err
		}
		_ = project.FollowMove(a.Dirs) // a run reports a session that is still running at the old path
		return project.Root, nil
	}
	a.AddWait = func(ref sessionlog.Ref, summary *sessionlog.Summary) { host.AddWait(a.Ctx, a.Dirs, ref, summary) }
	return a.Run(a.root, args)
}

// Commands is the tree of commands, to write manuals from.
func Commands() *cobra.Command { return (&app{App: logs.App{Console: &console.Console{}}}).root() }

func (a *app) root() *cobra.Command {
	root := a.forRun().runCommand(true)
	a.SetUpRoot(root, slices.Concat(a.forSessions().fileCommands(), a.forSessions().pastCommands(),
		[]*cobra.Command{a.forSessions().sealCommand()})...)
	root.Long = "Chock runs a coding agent in a kernel sandbox, on a throwaway copy of your project.\n" +
		"A tamper-evident log records it all. Only a commit that you approve comes back.\n" +
		"With no command, it opens a conversation on the full screen."
	root.Example = "  chock\n  chock demo\n  chock run \"fix the failing test\"\n" +
		"  chock -- fix the failing test\n  chock run --continue"
	root.Args = commandFirst
	root.AddCommand(a.forRun().runCommand(false), a.forRun().execCommand(), a.forRun().demoCommand(),
		a.loginCommand(), a.modelsCommand(), a.doctorCommand(),
		a.forWorkspaces().workspaceCommand(), a.forProject().cacheCommand(), a.forProject().initCommand(),
		a.forProject().trustCommand(),
		a.forProject().skillsCommand(skills.Commands), a.forProject().skillsCommand(skills.Skills),
		a.forProject().skillsCommand(skills.Agents), a.forProject().memoryCommand(),
		a.forProject().policyCommand(), mcpCommands{a}.command(),
		a.forRemote().daemonCommand(), a.forRemote().detachCommand(), a.forRemote().attachCommand(), a.forRemote().
			approveCommand(), a.forRemote().stopCommand(), a.forRemote().serveCommand(), a.forRun().acpCommand(),
		a.forRemote().linkCommand())
	a.leaveToLinux(root)
	return root
}

// commandFirst refuses a first word that is no command, unless -- stands before it.
func commandFirst(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || cmd.ArgsLenAtDash() == 0 {
		return nil
	}
	return fmt.Errorf("%w\nto give it as a task: chock -- %s",
		cli.SubcommandsOnly(cmd, args), text.Truncate(text.ShellWords(args), 200))
}
