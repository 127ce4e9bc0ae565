package chalk

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/chalk/ticket"
)

// ticketCommands are the commands that create and run one ticket.
type ticketCommands struct{ *app }

func (a *app) forTickets() ticketCommands { return ticketCommands{a} }

// holding is inRepo for a command on the current worktree's ticket, which returns its exit code.
func (a ticketCommands) holding(repo *ticket.Repo, inherited *os.File, do func(*ticket.LockedTicket) int) error {
	t, err := repo.Lock(a.ctx, inherited)
	if err != nil {
		return err
	}
	defer t.Release()
	return exit.Code(do(t))
}

func heldFlag(cmd *cobra.Command, held *bool) {
	cmd.Flags().BoolVar(held, ticket.HeldFlag, false, "the lock is descriptor 3")
	_ = cmd.Flags().MarkHidden(ticket.HeldFlag) // it exists
}

func inherited(held bool) *os.File {
	if !held {
		return nil
	}
	return os.NewFile(3, "lock")
}

// freeing is holding for a command that may free the tickets that a fleet has after this one.
func (a ticketCommands) freeing(repo *ticket.Repo, lock *os.File, do func(*ticket.LockedTicket) int) error {
	var after *ticket.State
	err := a.holding(repo, lock, func(t *ticket.LockedTicket) int {
		code := do(t)
		after = t.State
		return code
	})
	if !errors.Is(err, exit.Code(0)) || after.Epic == "" || a.detached || !after.Finished() && !after.Shared {
		return err
	}
	return a.forFleets().release(repo, after)
}

func (a ticketCommands) runCommand() *cobra.Command {
	var detach, held, served bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run this worktree's ticket until it has a pull request or needs your help",
		Args:  cobra.NoArgs,
		Long: "Run the ticket whose branch is checked out: the spec check, a loop for each checkpoint, " +
			"the review and the request.\n" +
			"Exits 0 when done, 3 in detention, 4 if it is not ready, and 1 if Chalk failed.",
		RunE: a.inRepo(func(repo *ticket.Repo, _ []string) error {
			run := func(t *ticket.LockedTicket) int { return a.run(t, detach) }
			if served {
				return a.holding(repo, inherited(held), run)
			}
			return a.freeing(repo, inherited(held), run)
		}),
	}
	detachFlag(cmd, &detach)
	heldFlag(cmd, &held)
	cmd.Flags().BoolVar(&served, ticket.ServedFlag, false, "a fleet is waiting for this run")
	_ = cmd.Flags().MarkHidden(ticket.ServedFlag) // it exists
	return cmd
}

func detachFlag(cmd *cobra.Command, detach *bool) {
	cmd.Flags().BoolVarP(detach, "detach", "d", false, "go on in the background, even if the terminal closes")
}

func (a ticketCommands) run(t *ticket.LockedTicket, detach bool) int {
	if !detach {
		return t.Run(a.ctx)
	}
	a.detached = true
	return t.Detach(a.ctx, ticket.Self("run", fmt.Sprint("--verbose=", a.out.ShowVerbose)))
}

func (a ticketCommands) officeHoursCommand() *cobra.Command {
	var note string
	var detach bool
	cmd := &cobra.Command{
		Use: "office-hours -m NOTE", Short: "Resume a stuck ticket from your fix, and store the fix as a lesson",
		Long: "Run this on the detention branch, once your fix is committed.\n" +
			"A useful note gives the cause and the fix, and any part that was made outside the repository.\n" +
			"For a drafted spec, the note answers its questions: the spec is drafted again, and the ticket runs.",
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) (err error) {
			note, err = formatArgs("the note, given with -m,", note, ticket.MaxNote)
			return err
		}),
		RunE: a.inRepo(func(repo *ticket.Repo, _ []string) error {
			return a.freeing(repo, nil, func(t *ticket.LockedTicket) int {
				code := t.OfficeHours(a.ctx, ticket.Note{Text: note})
				if code != 0 || t.State.Shared { // a worker resumes that
					return code
				}
				return a.run(t, detach)
			})
		}),
	}
	cmd.Flags().StringVarP(&note, "message", "m", "", "the cause, and the fix")
	detachFlag(cmd, &detach)
	return cmd
}

func (a ticketCommands) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Have an agent judge whether the checkpoints are small, testable and clear",
		Args:  cobra.NoArgs,
		RunE: a.inRepo(func(repo *ticket.Repo, _ []string) error {
			return a.holding(repo, nil, func(t *ticket.LockedTicket) int { return t.Check(a.ctx) })
		}),
	}
}

func (a ticketCommands) submitCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "submit", Short: "Push finished work, and open or update its request", Args: cobra.NoArgs,
		RunE: a.inRepo(func(repo *ticket.Repo, _ []string) error {
			return a.freeing(repo, nil, func(t *ticket.LockedTicket) int {
				t.Confirm = func(question string) error {
					if yes {
						return nil
					}
					return a.confirm(question, "pushed")
				}
				return t.Submit(a.ctx)
			})
		}),
	}
	cmd.Flags().BoolVar(&yes, "yes", false,
		"push changes to CI files, and commits that are not the ticket's, without asking")
	return cmd
}
