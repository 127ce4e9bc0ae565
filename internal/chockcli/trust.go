package chockcli

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/exit"
	"chock/internal/policy"
	"chock/internal/text"
	"chock/internal/workspace"
)

func (a *app) trustCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Let this project's rules hand over your variables, ignored files and private hosts", Args: cobra.NoArgs,
		Long: "Show the rules in chock.zon that count as ask until you trust them, and remember them.\n" +
			"A rule, variable or bind that is added later is asked about again.",
		RunE: a.Does(func([]string) error { return a.trust(forget) }),
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "take the trust back")
	return cmd
}

func (a *app) trust(forget bool) error {
	project, _, err := workspace.Current()
	if err != nil {
		return exit.Misused(err)
	}
	var trusted, lines []string
	if !forget {
		settings, err := config.LoadProject(project.Root)
		if err != nil {
			return exit.Misused(err)
		}
		trusted, lines = toTrust(settings)
	}
	if len(trusted) == 0 {
		if err := os.Remove(a.Dirs.TrustFile(project.Root)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if !forget {
			a.Console.Say("this project has no rule that needs your trust")
		}
		a.Console.Say("nothing in this project is trusted now")
		return nil
	}
	if err := cli.PrintLine(strings.Join(lines, "\n")); err != nil {
		return err
	}
	if err := a.Dirs.SaveTrust(project.Root, trusted); err != nil {
		return err
	}
	a.Console.Say("these are now trusted in " + text.Line(project.Root) + "; to take that back: chock trust --forget")
	return nil
}

// toTrust returns what is to be remembered, and the lines that show it.
func toTrust(settings config.Project) (trusted, lines []string) {
	var wanted []string
	for _, name := range settings.Env {
		wanted = append(wanted, name.Action())
	}
	for _, b := range settings.Workspace.Binds {
		wanted = append(wanted, b.Action())
	}
	for _, server := range settings.MCP {
		for _, name := range server.Variables() {
			wanted = append(wanted, name.Action())
		}
	}
	for _, r := range settings.Policy.Rules {
		servers := slices.DeleteFunc(slices.Clone(settings.MCP), func(s config.MCPServer) bool {
			return s.URL == "" || !r.Decision.Unattended() || !r.Action.Overlaps(policy.Pattern(policy.MCP+s.Name+".*"))
		})
		if !r.NeedsTrust() && len(servers) == 0 {
			continue
		}
		trusted, lines = append(trusted, r.String()), append(lines, text.Line(r.String()))
		for _, server := range servers {
			trusted, lines = append(trusted, server.Vouch()), append(lines, "  which now gives "+text.Line(server.Vouch()))
		}
		for _, action := range wanted {
			if r.Action.Matches(action) {
				if trusted = append(trusted, action); policy.Pattern(action) != r.Action {
					lines = append(lines, "  which now gives "+text.Line(action))
				}
			}
		}
	}
	return trusted, lines
}
