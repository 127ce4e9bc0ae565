package chock

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/agent/memory"
	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/cli/logs"
	"chock/internal/session"
	"chock/internal/workspace"
)

func (a projectCommands) memoryCommand() *cobra.Command {
	cmd := a.Listing(&cobra.Command{
		Use:   "memory",
		Short: "List the notes that agents keep on this project",
		Args:  cli.SubcommandsOnly,
		RunE:  a.onMemory(a.listNotes),
	})
	cmd.AddCommand(a.Listing(&cobra.Command{
		Use:   "show NAME",
		Short: "Print a note; with --json, all its versions",
		Args:  cobra.ExactArgs(1),
		RunE:  a.onMemory(a.showNote),
	}), &cobra.Command{
		Use: "forget NAME", Short: "Remove a note", Args: cobra.ExactArgs(1), RunE: a.onMemory(a.forget),
	}, &cobra.Command{
		Use: "clear", Short: "Remove every note on this project", Args: cobra.NoArgs,
		RunE: a.onMemory(func(s memory.Store, _ []string) error { return a.forget(s, s.Names()) }),
	})
	return cmd
}

func (a projectCommands) onMemory(do func(memory.Store, []string) error) func(*cobra.Command, []string) error {
	return a.RunE(func(args []string) error {
		project, _, err := workspace.Current()
		if err != nil {
			return exit.Misused(err)
		}
		store, err := session.Memory(a.Dirs, project)
		if err == nil {
			err = do(store, args)
		}
		return exit.Misused(err)
	})
}

func (a projectCommands) listNotes(s memory.Store, _ []string) error {
	notes, damaged := s.List()
	if damaged != nil {
		a.Console.Warn(damaged.Error())
	}
	if a.JSON {
		return cli.PrintJSON(append([]memory.Note{}, notes...))
	}
	rows := [][]string{{"NAME", "KIND", "VERSION", "WRITTEN", "DESCRIPTION"}}
	for _, n := range notes {
		rows = append(rows, []string{
			n.Name, n.Kind, strconv.Itoa(n.Version), n.Written.Local().Format(logs.TimeLayout), n.Description,
		})
	}
	if len(notes) == 0 {
		a.Console.Info("this project has no notes")
		return nil
	}
	return cli.PrintTable(rows)
}

func (a projectCommands) showNote(s memory.Store, args []string) error {
	versions, err := s.Versions(args[0])
	switch {
	case err != nil:
		return err
	case a.JSON:
		return cli.PrintJSON(versions)
	}
	n := versions[len(versions)-1]
	return cli.PrintLine(text.Line(fmt.Sprintf("%s (%s, version %d, by session %s): %s",
		n.Name, n.Kind, n.Version, n.Session, n.Description)) + "\n\n" + text.Escape(n.Body))
}

func (a projectCommands) forget(s memory.Store, names []string) error {
	for _, name := range names {
		if err := s.Forget(name); err != nil {
			return err
		}
	}
	a.Console.Info("forgot " + strings.TrimSuffix(text.Count(len(names), "note")+": "+text.ListSome(names), ": "))
	return nil
}
