package chockcli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/cli"
	"chock/internal/seal"
	"chock/internal/sessionlog"
	"chock/internal/text"
)

const timeLayout = "2006-01-02 15:04"

func (a *app) sessionsCommand() *cobra.Command {
	var all bool
	cmd := allFlag(a.listing(&cobra.Command{
		Use: "sessions", Short: "List this project's sessions, and check their logs", Args: cli.SubcommandsOnly,
		RunE: a.does(func([]string) error { return a.listSessions(all) }),
	}), &all)
	verify := a.listing(&cobra.Command{
		Use: "verify [ID or FILE]", Short: "Check a log's chain and seal", Args: cobra.MaximumNArgs(1), RunE: a.does(a.verify),
		Long: "Check a log's chain and seal; by default, the newest session's.\n" +
			"Exits 0 if it is intact and sealed by a trusted key, 3 if it is only intact, and 2 if it is broken.",
	})
	verify.Flags().Var(repeated(&a.signers, "FILE"), "allowed-signers", "more keys to trust, in OpenSSH's format")
	cmd.AddCommand(append(a.fileCommands(), a.pastCommands()...)...)
	cmd.AddCommand(verify, a.treeCommand(), &cobra.Command{
		Use: "show [ID or FILE]", Short: "Print a session as a transcript", Args: cobra.MaximumNArgs(1), RunE: a.does(a.showSession),
	}, a.sealCommand())
	return cmd
}

func (a *app) listSessions(all bool) error {
	summaries, err := a.summaries(all)
	switch {
	case err != nil:
		return err
	case a.json:
		return cli.PrintJSON(summaries)
	case len(summaries) == 0:
		return nil
	}
	rows := [][]string{{"ID", "START", "STATE", "TITLE", "COST"}}
	for _, s := range summaries {
		if s.Parent != "" {
			s.Title = "subagent: " + s.Title
		}
		rows = append(rows, []string{s.ID, s.Start.Local().Format(timeLayout), s.State, s.Title, costOf(s)})
	}
	return cli.PrintTable(rows)
}

func costOf(s sessionlog.Summary) string {
	if s.State == sessionlog.Damaged {
		return "unknown"
	}
	return s.CostText()
}

// logPath reads an argument as a file if it can be one, and otherwise as an id.
func (a *app) logPath(args []string) (string, error) {
	if len(args) == 1 {
		if info, err := os.Stat(args[0]); err == nil && !info.IsDir() {
			return args[0], nil
		} else if strings.ContainsAny(args[0], "/.") {
			return "", misusef("%s is not a log file; give a %s file, or a session's id", args[0], sessionlog.Ext)
		}
	}
	ref, err := a.find(args)
	return ref.Path, err
}

func (a *app) verify(args []string) error {
	path, err := a.logPath(args)
	if err != nil {
		return err
	}
	a.console.Doing("checking the log")
	var signers []seal.Signer
	for i, file := range append([]string{a.dirs.AllowedSigners(), a.dirs.CardKeys()}, a.signers...) {
		more, err := seal.ReadSigners(file)
		if signers = append(signers, more...); err != nil && (i > 1 || !errors.Is(err, fs.ErrNotExist)) {
			return misuse(err)
		}
	}
	report := seal.Verify(path, a.dirs.SealKey(), signers...)
	a.console.Doing("")
	switch {
	case a.json:
		err = cli.PrintJSON(report)
	case report.Status == seal.Broken:
		err = cli.PrintLine(text.Line(fmt.Sprintf("%s: broken: %s", path, report.Detail)))
	default:
		err = cli.PrintLine(text.Line(fmt.Sprintf("%s: %s, %s", path, text.Count(int(report.Events), "event"), report.Detail)))
	}
	switch {
	case err != nil || report.Status == seal.Sealed:
		return err
	case report.Status == seal.Broken:
		return cli.Exit(2)
	}
	return cli.Exit(3)
}
