package cli

import (
	"github.com/spf13/cobra"

	"chock/internal/base/release"
)

// GetLinux is the next step on another system.
const GetLinux = "run it on a Linux server or virtual machine, or on Windows in WSL 2 (wsl --install)"

// Version is this program's.
func Version() string { return release.Version() }

// VersionCommand is a program's `version`. Does is how that program runs a command.
func VersionCommand(
	program string, does func(func([]string) error) func(*cobra.Command, []string) error,
) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: does(func([]string) error { return PrintLine(program + " version " + Version()) }),
	}
}
