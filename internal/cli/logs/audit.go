package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"chock/internal/base/exit"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/cli"
	"chock/internal/sessionlog/audit"
	"chock/internal/sessionlog/seal"
)

// The exit codes of `audit`. The first two are those of `sessions verify`.
const (
	auditDamaged  = exit.Code(2)
	auditUnproven = exit.Code(3)
	noSuchCommit  = exit.Code(4)
)

const howToEnrol = "each person's `chock sessions signer` prints their line"

func (a *App) auditCommand() *cobra.Command {
	var o audit.Options
	var signerFiles []string
	cmd := a.Listing(&cobra.Command{
		Use: "audit FOLDER", Short: "Check a folder of many people's logs, and report what they did",
		Long: "Check the chain and the seals of every log in a folder, and report by person and by repository.\n" +
			"Exits 0 if all of it verifies, 2 if a log is damaged, missing or falsely claimed, 3 if one only lacks\n" +
			"a trusted seal, and 4 if no log names the commit.",
		Example: "  chock audit /srv/chock --allowed-signers signers --since 2027-01-01\n" +
			"  chock audit /srv/chock --allowed-signers signers --commit 4f1c9e2",
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { // not through a.RunE, as an auditor needs no home folder
			if len(signerFiles) == 0 {
				return errors.New("--allowed-signers FILE is needed; " + howToEnrol)
			}
			a.entered = true
			o.Folder = args[0]
			return a.audit(o, signerFiles)
		},
	})
	flags := cmd.Flags()
	flags.Var(cli.Repeated(&signerFiles, "FILE"), "allowed-signers", "the people's keys, in OpenSSH's format")
	flags.Var(cli.Parsed("DATE", func(s string) (err error) {
		o.Since, err = parseSince(s)
		return err
	}), "since", "report only from this day on, as 2027-01-31; every log is still checked")
	flags.Var(cli.Parsed("SHA", func(s string) (err error) {
		o.Commit, err = parseCommit(s)
		return err
	}), "commit", "find the sessions behind this commit")
	return cmd
}

func parseSince(s string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, TimeLayout, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, strings.TrimSpace(s), time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("write a day as 2027-01-31, or a time as 2027-01-31T09:00:00Z")
}

func parseCommit(s string) (string, error) {
	id := strings.ToLower(strings.TrimSpace(s))
	if len(id) < 4 || len(id) > 64 || strings.Trim(id, "0123456789abcdef") != "" {
		return "", errors.New("give at least four digits of a commit's id; `git rev-parse` finds the id of a name")
	}
	return id, nil
}

func (a *App) audit(o audit.Options, signerFiles []string) error {
	for _, file := range signerFiles {
		more, err := seal.ReadSigners(file, seal.Namespace)
		if err != nil {
			return exit.Misused(err)
		}
		o.Signers = append(o.Signers, more...)
	}
	if len(o.Signers) == 0 {
		a.Console.Warn("no key in " + text.Line(text.ListSome(signerFiles)) + " may seal logs today; " + howToEnrol)
	}
	a.Console.Activity("checking the logs")
	checked, err := audit.Read(a.Ctx, o)
	a.Console.Activity("")
	switch {
	case a.Ctx.Err() != nil:
		return err
	case errors.Is(err, fs.ErrPermission):
		return exit.Misusef("%s cannot be audited: %w; join the folder's group, and log in again", o.Folder, err)
	case err != nil:
		return exit.Misusef("%s cannot be audited: %w; give the folder that the bundle's .audit.export_dir names",
			o.Folder, err)
	case o.Commit != "":
		return a.traceCommit(checked, o.Commit)
	}
	report := checked.Report()
	if a.JSON {
		err = streamJSON(report)
	} else {
		err = printAudit(report)
	}
	if err != nil {
		return err
	}
	return auditCode(report.Findings)
}

func (a *App) traceCommit(checked *audit.Audit, prefix string) error {
	trace, err := checked.Trace()
	if err != nil {
		return exit.Misused(err)
	}
	if a.JSON {
		err = cli.PrintJSON(trace)
	} else {
		err = printTrace(trace, prefix)
	}
	switch {
	case err != nil:
		return err
	case trace.Verified && trace.Commit == "":
		return noSuchCommit
	}
	return auditCode(trace.Findings)
}

func auditCode(findings []audit.Finding) error {
	switch {
	case len(findings) == 0:
		return nil
	case audit.OnlyUnproven(findings):
		return auditUnproven
	}
	return auditDamaged
}

func (a *App) signerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "signer [NAME]", Short: "Print the keys that seal your logs, as lines for a file of allowed signers",
		Long: "Print the keys that seal your logs, as lines for a file of allowed signers.\n" +
			"NAME is what an audit calls you; by default, your git email.",
		Args: cobra.MaximumNArgs(1), RunE: a.RunE(a.printSigner),
	}
}

func (a *App) printSigner(args []string) error {
	name := strings.Join(args, "")
	if len(args) == 0 {
		settings, _ := (&checkout.Checkout{Repo: git.Repo{}}).Settings() // without git, the login serves
		me := settings.RunIdentity("")
		name = cmp.Or(me.Email, me.Login+"@"+me.Machine)
	}
	if name == "" || name[0] == '#' || strings.ContainsAny(name, " \"*?![\\") || text.Line(name) != name {
		return exit.Misusef("%q cannot name a signer; give one word, such as: chock sessions signer you@example.com",
			text.Truncate(name, 80))
	}
	software, err := seal.SoftwareKey(a.Dirs.SealKey())
	if err != nil {
		return err
	}
	cards, err := seal.ReadSigners(a.Dirs.CardKeys(), seal.Namespace)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, signer := range append([]seal.Signer{{Key: software.PublicKey()}}, cards...) {
		public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.Key)))
		if err := cli.PrintLine(fmt.Sprintf("%s namespaces=%q %s", name, seal.Namespace, public)); err != nil {
			return err
		}
	}
	return nil
}
