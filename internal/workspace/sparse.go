package workspace

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"chock/internal/base/git"
	"chock/internal/checkout"
)

// addAll is the command that puts every file in the index, even one that a sparse checkout would leave out.
func addAll(sparse bool) []string {
	if sparse && git.AddsSparse() {
		return []string{"add", "--all", "--sparse"}
	}
	return []string{"add", "--all"}
}

func (fl filler) addAll() []string { return addAll(fl.sparse()) }

func (fl filler) sparse() bool {
	return exists(filepath.Join(fl.w.gitDir(), "info", "sparse-checkout"))
}

// skipLikeCheckout marks in a new index the files that a sparse checkout left out, which would else count as deleted.
func (g agentGit) skipLikeCheckout(ctx context.Context) error {
	if !g.filler().sparse() {
		return nil
	}
	entries, err := agentGit{Workspace: g.Workspace}.run(ctx, "ls-files", "-z", "-t")
	if err != nil {
		return err
	}
	missing, err := g.run(ctx, "ls-files", "-z", "--deleted")
	if err != nil {
		return err
	}
	paths := strings.Join(among(git.SplitZ(missing), skippedIn(entries), true), "\x00")
	return g.stream(ctx, paths, io.Discard, "update-index", "--skip-worktree", "-z", "--stdin")
}

// restoreSparseness makes a repaired repository as sparse as the project, and leaves its files alone.
func (fl filler) restoreSparseness(r git.Repo, s checkout.Settings) error {
	if err := copySparseness(fl.w.Project, r, fl.w.gitDir(), s); err != nil || !fl.sparse() {
		return err
	}
	entries, err := fl.w.Project.Run("ls-files", "-z", "-t")
	if err != nil {
		return err
	}
	_, err = r.Input(strings.Join(skippedIn(entries), "\x00"), "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

// skippedIn picks the skip-worktree files from the output of `git ls-files -z -t`.
func skippedIn(entries string) []string {
	var skipped []string
	for _, entry := range git.SplitZ(entries) {
		if path, ok := strings.CutPrefix(entry, "S "); ok {
			skipped = append(skipped, path)
		}
	}
	return skipped
}
