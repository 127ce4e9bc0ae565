package chalk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/text"
	"chock/internal/chalk/lesson"
	"chock/internal/chalk/ticket"
	"chock/internal/cli"
)

func (a *app) lessonsCommand() *cobra.Command {
	var all bool
	cmd := a.listing(&cobra.Command{
		Use: "lessons", Short: "List this repository's lessons, and the general ones", Args: cli.SubcommandsOnly,
		RunE: a.does(func([]string) error { return a.lessons(all) }),
	})
	cmd.Flags().BoolVar(&all, "all", false, "cover every repository, not only this one")
	cmd.AddCommand(&cobra.Command{
		Use: "forget ID", Short: "Delete a lesson, so that it is never recalled", Args: cobra.ExactArgs(1),
		RunE: a.does(func(args []string) error {
			found, err := ticket.StoreIn(a.dirs).Forget(strings.ToLower(args[0]))
			if err != nil || !found {
				return cmp.Or(err, fmt.Errorf("no lesson has the id %q; `chalk lessons --all` lists them",
					text.Truncate(args[0], 60)))
			}
			return cli.PrintLine("forgot lesson " + args[0])
		}),
	})
	return cmd
}

func (a *app) lessons(all bool) error {
	repo, outside := a.repo()
	lessons, err := ticket.StoreIn(a.dirs).List()
	if err != nil {
		return err
	}
	if !all && outside == nil {
		here := repo.Identity()
		lessons = slices.DeleteFunc(lessons,
			func(l lesson.Lesson) bool { return l.Scope != lesson.General && !l.Repository.Is(here) })
	}
	if a.json {
		return cli.PrintJSON(append([]lesson.Lesson{}, lessons...))
	}
	if len(lessons) == 0 {
		return cli.PrintLine("there are no lessons here yet; " +
			"a detention opens one, and `chalk office-hours` resolves it")
	}
	rows := [][]string{{"ID", "STATE", "SCOPE", "REPOSITORY", "TICKET", "LESSON"}}
	for _, l := range lessons {
		rows = append(rows, []string{
			l.ID, string(l.State), cmp.Or(string(l.Scope), "-"), l.Repository.Name, l.Ticket,
			text.Flatten(cmp.Or(l.Text(), l.Reason), 300),
		})
	}
	return cli.PrintTable(rows)
}
