package chockcli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/acp"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/workspace"
)

func (a *app) acpCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use: "acp", Short: "Be an editor's agent, over the Agent Client Protocol on stdio", Args: cobra.NoArgs,
		RunE: a.Does(func([]string) error {
			return acp.Serve(a.Ctx, os.Stdin, os.Stdout, cli.Version(), func(ctx context.Context, dir string) (o session.Options, err error) {
				o = f.Options
				o.Dirs = a.Dirs
				if o.Operator, err = config.LoadOperator(a.Dirs, a.bundles...); err == nil {
					o.Project, o.Subdir, err = workspace.At(dir)
				}
				if err == nil {
					o.Model, err = provider.Choose(ctx, o.Operator, a.Dirs, f.Choice, a.Console.Warn)
				}
				return o, err
			})
		}),
	}
	a.sessionFlags(cmd, &f)
	return cmd
}
