package logs

import (
	"cmp"

	"github.com/spf13/cobra"

	"chock/internal/cli"
	"chock/internal/sessionlog"
)

func (a *App) treeCommand() *cobra.Command {
	return a.Listing(&cobra.Command{
		Use:   "tree [ID or FILE]",
		Short: "Show a session's subagents, and what each cost",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.RunE(a.tree),
	})
}

func (a *App) tree(args []string) error {
	ref, err := a.findOrFile(args)
	if err != nil {
		return err
	}
	root := ref.Tree()
	if a.JSON {
		return cli.PrintJSON(root)
	}
	rows := [][]string{{"SESSION", "KIND", "STATE", "COST", "WITH SUBAGENTS", "TITLE"}}
	var add func(n *sessionlog.Node, first, rest string)
	add = func(n *sessionlog.Node, first, rest string) {
		rows = append(rows, []string{
			first + n.ID, n.Kind, cmp.Or(string(n.Outcome), n.StateText()),
			CostOf(n.Summary), n.Total.CostText(), n.Title,
		})
		for i, child := range n.Children {
			if i < len(n.Children)-1 {
				add(child, rest+"├─ ", rest+"│  ")
			} else {
				add(child, rest+"└─ ", rest+"   ")
			}
		}
	}
	add(root, "", "")
	return cli.PrintTable(rows)
}
