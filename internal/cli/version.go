package cli

import (
	"cmp"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// GetLinux is the next step on another system.
const GetLinux = "run it in WSL 2, a Linux virtual machine or on a server"

// release is set by the linker, in a packaged build.
var release string

// Version is the release, or else the module's version as the build recorded it.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return cmp.Or(release, "(devel)")
}

// VersionCommand is a program's `version`. Does is how that program runs a command.
func VersionCommand(
	program string, does func(func([]string) error) func(*cobra.Command, []string) error,
) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: does(func([]string) error { return PrintLine(program + " version " + Version()) }),
	}
}
