package checkout

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"chock/internal/base/fault"
	"chock/internal/base/git"
)

// Signer makes signed copies of commits, with the user's own key and settings.
type Signer struct {
	Checkout *Checkout
	// Copies maps each commit to its signed copy. It lets a push and an apply of the same commits agree.
	Copies map[string]string
	// Session, if set, is named in a trailer of each copy.
	Session string
	// Unsigned is set if the copies are wanted for the trailer alone.
	Unsigned bool
}

// Sign copies the commits that head has and the known commits lack, and returns head's copy. No ref keeps it yet.
func (sg Signer) Sign(ctx context.Context, head string, known ...string) (string, error) {
	settings, err := sg.Checkout.Settings()
	if err != nil {
		return "", err
	}
	listing, err := sg.Checkout.Input(git.Revisions(head, known...),
		"rev-list", "--topo-order", "--reverse", "--parents", "--stdin")
	if err != nil {
		return "", err
	}
	signer := settings.AsUser(sg.Checkout.Repo).Until(ctx)
	for line := range strings.Lines(listing) {
		ids := strings.Fields(line)
		if earlier := sg.Copies[ids[0]]; earlier != "" {
			if found, _ := sg.Checkout.Commit(earlier); found != "" { // a gc may have taken it
				continue
			}
		}
		signed, err := sg.signOne(signer, ids[0], ids[1:])
		if err != nil {
			return "", err
		}
		sg.Copies[ids[0]] = signed
	}
	return cmp.Or(sg.Copies[head], head), nil
}

func (sg Signer) signOne(signer git.Repo, commit string, parents []string) (string, error) {
	about, err := signer.Run("log", "-1", "--no-show-signature", "--no-mailmap", "--date=raw",
		"--format=format:%an%x00%ae%x00%ad%x00%B%x00", commit, "--")
	if err != nil {
		return "", err
	}
	fields := strings.Split(about, "\x00")
	message := fields[3]
	if sg.Session != "" {
		message = git.WithSessions(message, sg.Session)
	}
	args := []string{"commit-tree", "--gpg-sign", commit + "^{tree}"}
	if sg.Unsigned {
		args[1] = "--no-gpg-sign"
	}
	for _, parent := range parents {
		args = append(args, "-p", cmp.Or(sg.Copies[parent], parent))
	}
	author := signer.WithEnv("GIT_AUTHOR_NAME="+fields[0], "GIT_AUTHOR_EMAIL="+fields[1], "GIT_AUTHOR_DATE=@"+fields[2])
	signed, err := author.Input(message, args...)
	if failed, ok := errors.AsType[*git.Error](err); ok && !sg.Unsigned && !fault.NoSpace(err) {
		return "", Obstacle("you sign your commits, and signing failed: " + failed.Message() +
			"; unlock your key first")
	}
	return signed, err
}
