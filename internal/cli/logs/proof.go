package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"chock/internal/base/exit"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/proof/evidence"
	"chock/internal/sessionlog/seal"
)

// The exit codes of `proof show` and `proof verify`, which are those of `sessions verify`.
const (
	falseProof = exit.Code(2)
	noProof    = exit.Code(3)
)

func (a *App) proofCommand() *cobra.Command {
	var signerFiles []string
	var command string
	show := a.Listing(&cobra.Command{
		Use: "show [COMMIT]", Short: "Print the proofs of a commit's files", Args: cobra.MaximumNArgs(1),
		RunE: a.RunE(func(args []string) error { return a.showProofs(args, signerFiles) }),
	})
	verify := a.Listing(&cobra.Command{
		Use: "verify [COMMIT]", Short: "Check that a commit's files have a valid proof", Args: cobra.MaximumNArgs(1),
		RunE: a.RunE(func(args []string) error { return a.verifyProof(args, signerFiles, command) }),
		Long: "Check that a commit's files have a valid proof; by default, those of HEAD.\n" +
			"Exits 0 if a trusted key signed that the check passed, 2 if the proof is false, and otherwise 3.",
		Example: "  chock proof fetch\n  chock proof verify --allowed-signers signers --command 'go test ./...'",
	})
	verify.Flags().Var(cli.Named(&command, "COMMAND"), "command", "accept only a proof of this check")
	for _, cmd := range []*cobra.Command{show, verify} {
		cmd.Flags().Var(cli.Repeated(&signerFiles, "FILE"), "allowed-signers",
			"the keys to trust in place of your own, in OpenSSH's format")
	}
	cmd := &cobra.Command{
		Use: "proof", Short: "Show, check and share the signed proofs that tests passed", Args: cli.SubcommandsOnly,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(show, verify, &cobra.Command{
		Use: "fetch [REMOTE]", Short: "Get a remote's proofs, which git clone leaves out",
		Args: cobra.MaximumNArgs(1), RunE: a.RunE(a.fetchProofs),
	}, &cobra.Command{
		Use: "push [REMOTE]", Short: "Send a remote the proofs of this branch's commits that it has",
		Args: cobra.MaximumNArgs(1), RunE: a.RunE(a.pushProofs),
	}, &cobra.Command{
		Use: "key", Short: "Print your key as a line for a file of allowed signers",
		Args: cobra.NoArgs, RunE: a.RunE(a.printProofKey),
	})
	return cmd
}

func findCheckout() (*checkout.Checkout, error) {
	c, err := checkout.Find(".")
	if err != nil {
		return nil, exit.Misusef("%w\nproofs are stored in git, so run this in a clone of the project", err)
	}
	return &c, nil
}

// proofSigners returns the keys of the files that were named, or else the person's own and those they trust.
func (a *App) proofSigners(files []string) (signers []seal.Signer, err error) {
	isDefault := len(files) == 0
	if isDefault {
		files = []string{a.Dirs.AllowedSigners()}
		if signers, err = seal.OwnSigners(a.Dirs.SealKey()); err != nil {
			return nil, exit.Misused(err)
		}
	}
	for _, file := range files {
		more, err := seal.ReadSigners(file, evidence.Namespace)
		if err != nil && (!isDefault || !errors.Is(err, fs.ErrNotExist)) {
			return nil, exit.Misused(err)
		}
		signers = append(signers, more...)
	}
	return signers, nil
}

func (a *App) checkProofs(args, signerFiles []string, command string) (evidence.Report, error) {
	revision := "HEAD"
	if len(args) > 0 {
		revision = args[0]
	}
	c, err := findCheckout()
	if err != nil {
		return evidence.Report{}, err
	}
	signers, err := a.proofSigners(signerFiles)
	if err != nil {
		return evidence.Report{}, err
	}
	return evidence.Verify(c, revision, evidence.Policy{Signers: signers, Command: command})
}

func (a *App) verifyProof(args, signerFiles []string, command string) error {
	report, err := a.checkProofs(args, signerFiles, command)
	if err != nil {
		return err
	}
	if a.JSON {
		err = cli.PrintJSON(report)
	} else {
		err = cli.PrintLine(verdict(report))
	}
	if err != nil {
		return err
	}
	return exitFor(report.Status)
}

func exitFor(status evidence.Status) error {
	switch status {
	case evidence.Valid:
		return nil
	case evidence.False:
		return falseProof
	}
	return noProof
}

func verdict(r evidence.Report) string {
	line := fmt.Sprintf("%s: %s: %s", git.Short(r.Commit), statusWords(r.Status), r.Detail)
	switch r.Status {
	case evidence.None:
		line += "\na clone has no proofs until you run: chock proof fetch"
	case evidence.UnknownKey:
		line += "\nits owner's `chock proof key` prints the line to add to the allowed signers"
	case evidence.Valid:
		if r.Proofs[0].Claim.Result == evidence.Warned {
			line += "\nit has findings for a person to read: chock proof show " + git.Short(r.Commit)
		}
	}
	return line
}

func statusWords(s evidence.Status) string { return strings.ReplaceAll(string(s), "_", " ") }

func (a *App) showProofs(args, signerFiles []string) error {
	report, err := a.checkProofs(args, signerFiles, "")
	if err != nil {
		return err
	}
	var blocks []string
	outcome := exitFor(report.Status)
	for _, p := range report.Proofs {
		blocks = append(blocks, describeProof(p))
		if p.Claim != nil { // whether to believe it is for `proof verify`
			outcome = nil
		}
	}
	switch {
	case a.JSON:
		err = cli.PrintJSON(report)
	case len(blocks) == 0:
		err = cli.PrintLine(verdict(report))
	default:
		err = cli.PrintLine(fmt.Sprintf("commit    %s\ntree      %s\n\n%s",
			report.Commit, report.Tree, strings.Join(blocks, "\n\n")))
	}
	return cmp.Or(err, outcome)
}

// describeProof gives each value one line, so that a statement's text cannot pose as another row.
func describeProof(p evidence.Proof) string {
	var lines []string
	row := func(name, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("%-9s %s", name, text.Line(value)))
		}
	}
	row("status", statusWords(p.Status)+": "+p.Detail)
	if claim := p.Claim; claim != nil {
		row("command", claim.Command)
		row("result", string(claim.Result))
		if counts := claim.Counts; counts.Passed+counts.Failed+counts.Skipped > 0 {
			row("tests", fmt.Sprintf("%d passed, %d failed, %d skipped", counts.Passed, counts.Failed, counts.Skipped))
		}
		row("failing", strings.Join(claim.Failing, ", "))
		for _, f := range claim.Findings {
			row("finding", strings.ReplaceAll(string(f.Effect), "_", " ")+": "+f.Text)
			for _, subject := range f.Subjects {
				row("", "  "+subject)
			}
		}
		if claim.Judged {
			row("judged", "a model accepted what needed judgement")
		}
		row("time", claim.Time.Local().Format(TimeLayout))
		row("base tree", claim.Base)
		row("sandbox", claim.Sandbox)
		if claim.Log != nil {
			row("log", fmt.Sprintf("session %s, event %d, %s", claim.Log.Session, claim.Log.Event, claim.Log.Hash))
		}
	}
	return strings.Join(lines, "\n")
}

// findRemote returns the remote that args name, or else origin, or else the only one.
func findRemote(args []string) (*checkout.Checkout, string, error) {
	c, err := findCheckout()
	if err != nil {
		return nil, "", err
	}
	settings, err := c.Settings()
	if err != nil {
		return nil, "", err
	}
	remotes := settings.Remotes()
	wanted := "origin"
	if len(args) > 0 {
		wanted = args[0]
	} else if len(remotes) == 1 {
		wanted = remotes[0].Name
	}
	for _, remote := range remotes {
		if remote.Name == wanted {
			return c, wanted, nil
		}
	}
	return nil, "", exit.Misusef("there is no remote named %q; `git remote` lists them", text.Truncate(wanted, 80))
}

func (a *App) fetchProofs(args []string) error {
	c, remote, err := findRemote(args)
	if err != nil {
		return err
	}
	a.Console.Activity("fetching the proofs")
	found, err := c.Notes().Fetch(a.Ctx, remote)
	switch {
	case err != nil:
		return fmt.Errorf("the proofs could not be fetched from %s: %w", remote, err)
	case found:
		a.Console.Info("fetched the proofs of " + remote)
	default:
		a.Console.Info(remote + " has no proofs; their maker sends them with: chock proof push")
	}
	return nil
}

func (a *App) pushProofs(args []string) error {
	c, remote, err := findRemote(args)
	if err != nil {
		return err
	}
	head, err := c.Commit("HEAD")
	if err != nil {
		return err
	} else if head == "" {
		return exit.Misusef("this branch has no commits, and so no proofs")
	}
	if err := permitPush(); err != nil {
		return exit.Misused(err)
	}
	a.Console.Activity("pushing the proofs")
	trees, err := c.Notes().Publish(a.Ctx, remote, head)
	switch {
	case err != nil:
		return fmt.Errorf("the proofs could not be pushed to %s: %w", remote, err)
	case trees == 0:
		a.Console.Info(fmt.Sprintf("nothing was sent: of this branch's commits, none that %s has is proved; "+
			"push the commits first", remote))
		return noProof
	}
	a.Console.Info(fmt.Sprintf("%s has the proofs of %s", remote, text.Count(trees, "commit")))
	return nil
}

// permitPush holds a push that the person has typed to the machine's bundle. Typing it answers any question.
func permitPush() error {
	bundles, err := config.LoadBundles()
	if err != nil {
		return err
	}
	rules := config.Operator{Bundles: bundles}.StandingPolicy()
	if v := rules.Cap(policy.Request{Action: policy.GitPush, AgentKind: "main"}); v.Decision == policy.Deny {
		return fmt.Errorf("the proofs were not pushed, because %s denies it", v.Source())
	}
	return nil
}

func (a *App) printProofKey([]string) error {
	key, err := seal.SoftwareKey(a.Dirs.SealKey())
	if err != nil {
		return err
	}
	name, _ := git.Repo{}.Run("config", "user.email") // the name is only a label
	if name == "" || !text.Only(name, "@.+-_") {
		name = "chock"
	}
	public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
	return cli.PrintLine(fmt.Sprintf("%s namespaces=%q %s", name, evidence.Namespace, public))
}
