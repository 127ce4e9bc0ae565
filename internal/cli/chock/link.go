package chock

import (
	"os"

	"github.com/spf13/cobra"

	"chock/internal/session/keeper"
	"chock/internal/session/link"
)

// linkCommand is what ssh runs on a host.
func (a remoteCommands) linkCommand() *cobra.Command {
	var session string
	cmd := &cobra.Command{
		Use: link.Command, Short: "Serve a session that another machine starts with --on", Hidden: true,
		Args: cobra.NoArgs,
		RunE: a.RunE(func([]string) error {
			if session != "" {
				return keeper.Keep(a.Ctx, a.Dirs, session)
			}
			return keeper.Relay(a.Ctx, a.Dirs, os.Stdin, os.Stdout)
		}),
	}
	cmd.Flags().StringVar(&session, keeper.KeepFlag, "", "")
	_ = cmd.Flags().MarkHidden(keeper.KeepFlag) // it exists
	return cmd
}
