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

// sign returns the commit to use in place of one that the project has stored: a signed copy, if the user signs commits.
// What tip has already is left as it is.
func (cm Commits) sign(ctx context.Context, o *Offer, commit, tip string) (string, error) {
	if !o.review.settings.Bool("commit.gpgsign", false) {
		return commit, nil
	}
	signer := checkout.Signer{Checkout: &cm.w.Project.Checkout, Copies: cm.copies()}
	known := append([]string{tip}, o.known...)
	signed, err := cm.Keep(func() (string, error) { return signer.Sign(ctx, commit, known...) })
	if err != nil {
		return "", err
	}
	return signed, cm.saveCopies(signer.Copies)
}
