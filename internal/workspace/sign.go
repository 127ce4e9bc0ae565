package workspace

import (
	"context"
	"path/filepath"

	"chock/internal/checkout"
)

// copiesFile maps the agent's commits to those that the project or a remote got in their place.
func (cm Commits) copiesFile() string { return filepath.Join(cm.w.Dir, "copies.json") }

// copies reads that file. Without it, the commits are signed again.
func (cm Commits) copies() map[string]string { return readRecord[string](cm.copiesFile()) }

func (cm Commits) saveCopies(copies map[string]string) error {
	return writeRecord(cm.copiesFile(), copies)
}

// sign returns the commit to use in place of one that the project has stored: a copy that is signed if the user
// signs commits, and that names the session if the workspace is Traced. What tip has already is left as it is.
func (cm Commits) sign(ctx context.Context, o *Offer, commit, tip string) (string, error) {
	signs := o.review.settings.Bool("commit.gpgsign", false)
	if !signs && !cm.w.Traced {
		return commit, nil
	}
	signer := checkout.Signer{Checkout: &cm.w.Project.Checkout, Copies: cm.copies(), Unsigned: !signs}
	if cm.w.Traced {
		signer.Session = cm.w.ID()
	}
	known := append([]string{tip}, o.known...)
	signed, err := cm.Keep(func() (string, error) { return signer.Sign(ctx, commit, known...) })
	if err != nil {
		return "", err
	}
	return signed, cm.saveCopies(signer.Copies)
}
