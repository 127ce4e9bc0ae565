package logs

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// TimeLayout is how listings show a time.
const TimeLayout = "2006-01-02 15:04"

func (a *App) sessionsCommand(more []*cobra.Command) *cobra.Command {
	var all bool
	var signers []string
	cmd := cli.AllFlag(a.Listing(&cobra.Command{
		Use: "sessions", Short: "List this project's sessions, and check their logs", Args: cli.SubcommandsOnly,
		RunE: a.RunE(func([]string) error { return a.listSessions(all) }),
	}), &all)
	verify := a.Listing(&cobra.Command{
		Use: "verify [ID or FILE]", Short: "Check a log's chain and seal", Args: cobra.MaximumNArgs(1),
		RunE: a.RunE(func(args []string) error { return a.Verify(args, signers) }),
		Long: "Check a log's chain and seal; by default, the newest session's.\n" +
			"Exits 0 if it is intact and sealed by a trusted key, 3 if it is only intact, and 2 if it is broken.",
	})
	verify.Flags().Var(cli.Repeated(&signers, "FILE"), "allowed-signers", "more keys to trust, in OpenSSH's format")
	cmd.AddCommand(more...)
	cmd.AddCommand(verify, a.treeCommand(), a.signerCommand(), &cobra.Command{
		Use:   "show [ID or FILE]",
		Short: "Print a session as a transcript",
		Args:  cobra.MaximumNArgs(1),
		RunE:  a.RunE(a.showSession),
	})
	return cmd
}

func (a *App) listSessions(all bool) error {
	summaries, err := a.summaries(all)
	switch {
	case err != nil:
		return err
	case a.JSON:
		return cli.PrintJSON(summaries)
	case len(summaries) == 0:
		return nil
	}
	rows := [][]string{{"ID", "START", "STATE", "TITLE", "COST"}}
	for _, s := range summaries {
		if s.Parent != "" {
			s.Title = "subagent: " + s.Title
		}
		rows = append(rows, []string{s.ID, s.Start.Local().Format(TimeLayout), s.StateText(), s.Title, CostOf(s)})
	}
	return cli.PrintTable(rows)
}

// CostOf describes what a session cost.
func CostOf(s sessionlog.Summary) string { return s.SpentText() }

// Verify is `sessions verify`.
func (a *App) Verify(args, signerFiles []string) error {
	ref, err := a.findOrFile(args)
	if err != nil {
		return err
	}
	a.Console.Activity("checking the log")
	var signers []seal.Signer
	for i, file := range append([]string{a.Dirs.AllowedSigners(), a.Dirs.CardKeys()}, signerFiles...) {
		more, err := seal.ReadSigners(file, seal.Namespace)
		signers = append(signers, more...)
		if err != nil && (i > 1 || !errors.Is(err, fs.ErrNotExist)) {
			return exit.Misused(err)
		}
	}
	report := seal.Verify(ref.Path, a.Dirs.SealKey(), signers...)
	a.Console.Activity("")
	switch {
	case a.JSON:
		err = cli.PrintJSON(report)
	case report.Status == seal.Broken:
		err = cli.PrintLine(text.Line(fmt.Sprintf("%s: broken: %s", ref.Path, report.Detail)))
	default:
		err = cli.PrintLine(text.Line(fmt.Sprintf("%s: %s, %s",
			ref.Path, text.Count(int(report.Events), "event"), report.Detail)))
	}
	switch {
	case err != nil || report.Status == seal.Sealed:
		return err
	case report.Status == seal.Broken:
		return exit.Code(2)
	}
	return exit.Code(3)
}
