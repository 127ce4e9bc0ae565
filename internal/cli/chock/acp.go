package chock

import (
	"os"

	"github.com/spf13/cobra"

	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session/host"
	"chock/internal/ui/acp"
	"chock/internal/workspace"
)

// runCommands are the commands that start a session.
type runCommands struct{ *app }

func (a *app) forRun() runCommands { return runCommands{a} }

func (a runCommands) acpCommand() *cobra.Command {
	var f runFlags
	var login bool
	cmd := &cobra.Command{
		Use: "acp", Short: "Act as an editor's agent, over the Agent Client Protocol on stdio", Args: cobra.NoArgs,
		RunE: a.RunE(func([]string) error {
			if login {
				return a.login(f.Provider)
			}
			return acp.Serve(a.Ctx, os.Stdin, os.Stdout, acp.Config{
				Version: cli.Version(),
				OpenProject: func(dir string, servers []protocol.MCPServer) (protocol.Project, error) {
					return a.editorProject(f, dir, servers)
				},
				Directory: a.directory(),
				FindKey:   func() error { return a.findKey(f.Provider) },
			})
		}),
	}
	cmd.Flags().BoolVar(&login, acp.LoginFlag, false, "ask for a key, as chock login does, and exit")
	a.sessionFlags(cmd, &f)
	return cmd
}

func (a runCommands) editorProject(
	f runFlags, dir string, servers []protocol.MCPServer,
) (_ protocol.Project, err error) {
	o := f.Options
	o.Dirs = a.Dirs
	if o.Operator, err = config.LoadOperator(a.Dirs, a.bundles...); err != nil {
		return nil, err
	}
	if o.Project, o.Subdir, err = workspace.At(dir); err != nil {
		return nil, err
	}
	if o.Servers, err = host.MCPServers(servers); err != nil {
		return nil, err
	}
	return a.hostProject(o, f.Choice), nil
}

// findKey returns a protocol.NoKeyError if the named provider, or else the usual one,
// lacks a key that a login would give it.
func (a runCommands) findKey(name string) error {
	operator, err := config.LoadOperator(a.Dirs, a.bundles...)
	if err != nil {
		return err
	}
	p, err := operator.Provider(a.Dirs, name)
	if err == nil {
		_, err = p.Credential(a.Dirs)
	}
	return host.MarkNoKey(err)
}
