package logs

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"chock/internal/cli"
	"chock/internal/sessionlog"
)

func (a *App) usageCommand() *cobra.Command {
	var all bool
	cmd := cli.AllFlag(a.Listing(&cobra.Command{
		Use: "usage", Short: "Show the tokens and cost of this project's sessions", Args: cli.SubcommandsOnly,
		RunE: a.RunE(func([]string) error { return a.usage(all) }),
	}), &all)
	cmd.AddCommand(a.Listing(&cobra.Command{
		Use:   "show [ID or FILE]",
		Short: "Show one session's usage by model",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.RunE(a.usageByModel),
	}))
	return cmd
}

func usageHeading(first string) [][]string {
	return [][]string{{first, "TURNS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "CACHED", "COST"}}
}

func usageRow(name string, t sessionlog.Totals) []string {
	row := []string{name}
	for _, n := range []int{t.Turns, t.Input, t.CacheRead, t.CacheWrite, t.Output} {
		row = append(row, strconv.Itoa(n))
	}
	return append(row, strconv.Itoa(t.CachedPercent())+"%", t.CostText())
}

func (a *App) usage(all bool) (err error) {
	var report struct {
		Sessions []sessionlog.Summary `json:"sessions"`
		Total    sessionlog.Totals    `json:"total"`
	}
	if report.Sessions, err = a.summaries(all); err != nil {
		return err
	}
	rows := usageHeading("SESSION")
	rows[0] = append(rows[0], "STATE")
	for _, s := range report.Sessions {
		report.Total.Merge(s.Totals)
		row := usageRow(s.ID, s.Totals)
		row[len(row)-1] = CostOf(s)
		rows = append(rows, append(row, s.StateText()))
	}
	switch {
	case a.JSON:
		return cli.PrintJSON(report)
	case len(report.Sessions) == 0:
		return nil
	}
	return cli.PrintTable(append(rows, usageRow("total", report.Total)))
}

type modelUsage struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	sessionlog.Totals
}

func (a *App) usageByModel(args []string) error {
	ref, err := a.findOrFile(args)
	if err != nil {
		return err
	}
	report := struct {
		ID     string            `json:"id"`
		Models []modelUsage      `json:"models"`
		Total  sessionlog.Totals `json:"total"`
	}{ID: ref.ID, Models: []modelUsage{}}
	_, err = sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) {
		u, ok := e.Body.(sessionlog.ModelUsage)
		if !ok {
			return
		}
		i := slices.IndexFunc(report.Models,
			func(m modelUsage) bool { return m.Provider == u.Provider && m.Model == u.Model })
		if i < 0 {
			i = len(report.Models)
			report.Models = append(report.Models, modelUsage{Provider: u.Provider, Model: u.Model})
		}
		report.Models[i].Add(u)
		report.Total.Add(u)
	})
	if err != nil {
		return fmt.Errorf("the log %s is damaged: %w", ref.Path, err)
	}
	if a.JSON {
		return cli.PrintJSON(report)
	}
	rows := usageHeading("MODEL")
	for _, m := range report.Models {
		rows = append(rows, usageRow(m.Model+" on "+m.Provider, m.Totals))
	}
	return cli.PrintTable(append(rows, usageRow("total", report.Total)))
}
