package chock

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"chock/internal/agent/migrate"
	"chock/internal/agent/skills"
	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/workspace"
)

func (a projectCommands) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "migrate", Short: "Carry over this project's set-up for Claude Code or Codex", Args: cobra.NoArgs,
		Long: "Add the project's instructions, commands, skills, MCP servers and unreadable files to chock.zon, " +
			"and name what cannot be carried.\nNo other file is changed.",
		RunE: a.RunE(func([]string) error { return exit.Misused(a.migrate()) }),
	}
}

func (a projectCommands) migrate() error {
	project, _, err := workspace.Current()
	if err != nil {
		return err
	}
	found := migrate.Find(project.Root)
	added, err := found.Write()
	if err != nil {
		return err
	}
	for _, e := range added {
		a.Console.Info(text.Line(fmt.Sprintf("added %s to .%s in %s", e.Value, e.Field, config.ProjectFile)))
	}
	if len(added) == 0 {
		a.Console.Info("there is nothing to add to " + config.ProjectFile)
	}
	if slices.ContainsFunc(added, func(e migrate.Entry) bool { return e.Field == string(skills.Skills) }) {
		a.Console.Info("you are asked before the agent reads a project's skill; " +
			"the rule skill.read.project=allow spares that")
	}
	if slices.ContainsFunc(added, func(e migrate.Entry) bool { return e.Field == "mcp" }) {
		a.Console.Info("you are asked before each call to an MCP server; " +
			"a rule such as mcp.NAME.tool.*=allow spares that\n" +
			"a server's command runs in the sandbox, so each host that it needs takes a net.connect rule")
	}
	for _, left := range found.Left {
		a.Console.Warn("not carried: " + left)
	}
	return nil
}
