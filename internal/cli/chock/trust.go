package chock

import (
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/runenv"
	"chock/internal/session/laptop"
	"chock/internal/workspace"
)

func (a projectCommands) trustCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Let this project's rules and limits allow more than the defaults", Args: cobra.NoArgs,
		Long: "Show the rules and limits in chock.zon that count only once you trust them, and remember them.\n" +
			"Chock asks again if a rule or a limit is added or changed later.",
		RunE: a.RunE(func([]string) error { return a.trust(forget) }),
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "take the trust back")
	return cmd
}

func (a projectCommands) trust(forget bool) error {
	project, _, err := workspace.Current()
	if err != nil {
		return exit.Misused(err)
	}
	var settings config.Project
	var operator config.Operator
	if !forget { // trust can be taken back even from a file that cannot be read
		if operator, err = config.LoadOperator(a.Dirs); err != nil {
			return exit.Misused(err)
		}
		if settings, err = operator.Project(project.Root); err != nil {
			return exit.Misused(err)
		}
	}
	rules, err := runenv.LoadRules(a.Dirs, operator, project, settings)
	if err != nil {
		return exit.Misused(err)
	}
	if forget {
		if err := laptop.ForgetTrust(a.Dirs, rules.Repository); err != nil {
			return err
		}
	}
	lines := rules.Lines()
	if len(lines) == 0 {
		if err := rules.Forget(); err != nil {
			return err
		}
		if !forget {
			a.Console.Info("this project has no rule that needs your trust")
		}
		a.Console.Info("nothing in this project is trusted now")
		return nil
	}
	if err := cli.PrintLine(strings.Join(lines, "\n")); err != nil {
		return err
	}
	if err := rules.Trust(); err != nil {
		return err
	}
	a.Console.Info("these are now trusted in " + text.Line(project.Root) + "; to take that back: chock trust --forget")
	return nil
}
