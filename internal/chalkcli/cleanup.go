package chalkcli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/approval"
	"chock/internal/ticket"
)

func (a *app) cleanupCommand() *cobra.Command {
	var all, yes bool
	cmd := &cobra.Command{
		Use: "cleanup", Short: "Remove clean worktrees, and branches that are merged or pushed", Args: cobra.NoArgs,
		RunE: a.inRepo(func(repo *ticket.Repo, _ []string) error {
			sweep, err := repo.PlanSweep()
			if err == nil && all && len(sweep.Unsafe) > 0 {
				err = a.confirm(sweep.Unsafe, yes)
			}
			if err != nil {
				return err
			}
			return sweep.Do(all)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also delete unmerged and detention branches, after asking")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) confirm(branches []string, yes bool) error {
	a.voice.Show(append([]string{"These branches may hold work that is nowhere else:"}, branches...))
	if yes {
		return nil
	}
	person := a.faults.Terminal(os.Stdin)
	if person == nil {
		return ticket.NotReady{Err: errors.New("nobody is at a terminal to ask, so nothing was removed; pass --yes")}
	}
	answer, err := person.Choose(a.ctx, approval.Question{Prompt: "Delete them?"}, []approval.Choice{approval.No, approval.Yes})
	if err == nil && answer != approval.Yes.Name {
		return ticket.NotReady{Err: errors.New("nothing was removed")}
	}
	return err
}
