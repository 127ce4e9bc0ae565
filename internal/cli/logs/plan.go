package logs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/sessionlog"
)

// planned is a session and its task list.
type planned struct {
	ID    string          `json:"id"`
	Title string          `json:"title"`
	Steps sessionlog.Plan `json:"steps"`
}

func planOf(ref sessionlog.Ref) (planned, error) {
	p := planned{ID: ref.ID, Title: ref.Summarize().Title, Steps: sessionlog.Plan{}}
	_, err := sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) {
		if update, ok := e.Body.(sessionlog.PlanUpdate); ok {
			p.Steps = p.Steps.With(update)
		}
	})
	if err != nil {
		return p, fmt.Errorf("the log %s is damaged: %w", ref.Path, err)
	}
	return p, nil
}

func (a *App) planCommand() *cobra.Command {
	var all bool
	cmd := cli.AllFlag(a.Listing(&cobra.Command{
		Use: "plan", Short: "List the sessions that kept a task list", Args: cli.SubcommandsOnly,
		RunE: a.RunE(func([]string) error { return a.listPlans(all) }),
	}), &all)
	cmd.AddCommand(a.Listing(&cobra.Command{
		Use:   "show [ID or FILE]",
		Short: "Print a session's task list",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.RunE(a.showPlan),
	}))
	return cmd
}

func (a *App) listPlans(all bool) error {
	refs, err := a.InScope(all)
	if err != nil {
		return err
	}
	plans := []planned{}
	rows := [][]string{{"ID", "DONE", "TITLE"}}
	for _, ref := range refs {
		p, err := planOf(ref)
		if err != nil {
			a.Console.Warn(err.Error())
		} else if len(p.Steps) > 0 {
			done := slices.DeleteFunc(slices.Clone(p.Steps), func(s sessionlog.Step) bool { return s.Status != "done" })
			plans = append(plans, p)
			rows = append(rows, []string{p.ID, fmt.Sprintf("%d/%d", len(done), len(p.Steps)), p.Title})
		}
	}
	switch {
	case a.JSON:
		return cli.PrintJSON(plans)
	case len(plans) == 0:
		a.Console.Info(None("task lists", all || a.Project == nil))
		return nil
	}
	return cli.PrintTable(rows)
}

func (a *App) showPlan(args []string) error {
	ref, err := a.findOrFile(args)
	if err != nil {
		return err
	}
	switch p, err := planOf(ref); {
	case err != nil:
		return err
	case a.JSON:
		return cli.PrintJSON(p)
	default:
		return cli.PrintLine(text.Escape(cmp.Or(p.Steps.String(), "session "+ref.ID+" kept no task list")))
	}
}
