package chock

import (
	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/cli/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.bundleFlag(a.Listing(&cobra.Command{
		Use: "doctor", Short: "Check that this machine can run a session", Args: cobra.NoArgs,
		Long: "Try each layer of the sandbox for real, and check git, the provider and the project.\n" +
			"Exits 0 if a first run can work, and 2 if not.",
		RunE: a.RunE(func([]string) error {
			ok, err := doctor.Print(doctor.Session(a.Dirs, a.bundles...), a.JSON)
			if err == nil && !ok {
				return exit.Code(2)
			}
			return err
		}),
	}))
}
