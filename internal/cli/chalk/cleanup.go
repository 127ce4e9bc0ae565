package chalk

import (
	"github.com/spf13/cobra"

	"chock/internal/chalk/ticket"
)

func (a *app) cleanupCommand() *cobra.Command {
	var all, yes bool
	cmd := &cobra.Command{
		Use: "cleanup", Short: "Remove clean worktrees, and branches that are merged or pushed", Args: cobra.NoArgs,
		RunE: a.inRepo(func(repo *ticket.Repo, _ []string) error {
			sweep, err := repo.PlanSweep(a.ctx)
			if err == nil && all && len(sweep.Unsafe()) > 0 {
				a.out.Show(append([]string{"These branches may hold work that is on no other:"}, sweep.Unsafe()...))
				if !yes {
					err = a.confirm("Delete them?", "removed")
				}
			}
			if err != nil {
				return err
			}
			return sweep.Do(a.ctx, all)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also delete unmerged and detention branches, after asking")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
