package chockcli

import (
	"github.com/spf13/cobra"

	"chock/internal/cli"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: a.does(func([]string) error { return cli.PrintLine("chock version " + cli.Version()) }),
	}
}
