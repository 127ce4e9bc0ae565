package checkout

import "context"

// Fetch brings in what a refspec names, and nothing else. The refspec must not name a local branch.
func (c *Checkout) Fetch(ctx context.Context, remote, refspec string) error {
	_, err := c.Writable().Until(ctx).Run("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-recurse-submodules", "--", remote, refspec)
	return err
}
