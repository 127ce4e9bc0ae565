package checkout

import (
	"context"
	"slices"
)

// Fetch brings in what a refspec names, and nothing else. The refspec must not name a local branch.
func (c *Checkout) Fetch(ctx context.Context, remote, refspec string) error {
	_, err := c.Writable().Until(ctx).Run("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-recurse-submodules", "--", remote, refspec)
	return err
}

// Push sends what a refspec names. It runs no hooks, as they would run the agent's code outside the sandbox.
func (c *Checkout) Push(ctx context.Context, remote, refspec string, options ...string) error {
	push := []string{"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"}
	_, err := c.Writable().Until(ctx).Run(slices.Concat(push, options, []string{"--", remote, refspec})...)
	return err
}

// PushLFS sends the large files of some commits, if the repository has any.
func (c *Checkout) PushLFS(ctx context.Context, remote string, commits []string) error {
	settings, err := c.Settings()
	if err != nil || !c.UsesLFS(settings) {
		return err
	}
	_, err = c.Writable().Until(ctx).Run(append([]string{"lfs", "push", "--", remote}, commits...)...)
	return err
}
