package logs

import (
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
)

// Main is chock on a system that is neither Linux nor macOS, such as Windows. No session runs there, so no project
// is the current one.
func Main(args []string) int {
	a := &App{}
	return a.Run(func() *cobra.Command {
		root := &cobra.Command{
			Long: "Chock runs a coding agent in a kernel sandbox, which needs Linux.\n" +
				"On this system it reads and checks the logs and proofs that were made there.",
		}
		a.SetUpRoot(root)
		for _, cmd := range append(root.Commands(), root) {
			if list := cmd.RunE; cmd == root || cmd.Name() == "sessions" {
				cmd.Args = cobra.ArbitraryArgs
				cmd.FParseErrWhitelist.UnknownFlags = true
				cmd.RunE = func(cmd *cobra.Command, args []string) error {
					if list != nil && len(args) == 0 {
						return list(cmd, args)
					}
					a.entered = true
					return exit.Misusef("`%s` needs Linux; %s\n"+
						"here, the commands that read logs and proofs work: see `chock --help`",
						text.Truncate(strings.Join(append([]string{cmd.CommandPath()}, args[:min(len(args), 1)]...),
							" "), 80), cli.GetLinux)
				}
			}
		}
		return root
	}, args)
}
