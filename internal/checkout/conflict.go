package checkout

import (
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
)

// Conflict is a merge, rebase, cherry-pick or revert that has stopped for the user to resolve.
type Conflict struct {
	// Operation is the git command that stopped.
	Operation string
	// Theirs is the commit that it was bringing in, or "" if git does not say.
	Theirs string
	Paths  []string
	// Stages holds the index entries of each side, as `git update-index -z --index-info` reads them.
	Stages string
}

// FindConflict returns the conflict that the checkout has stopped at, or nil.
func FindConflict(c *Checkout) (*Conflict, error) {
	operation, err := c.Unfinished()
	if err != nil || operation == "" || operation == "bisect" {
		return nil, err
	}
	found := &Conflict{Operation: strings.Fields(operation)[0]}
	if exists(filepath.Join(c.AdminDir, "rebase-apply", "applying")) {
		found.Operation = "am"
	}
	if found.Stages, err = c.Run("ls-files", "-z", "--unmerged"); err != nil || found.Stages == "" {
		return nil, err
	}
	found.Paths = unmergedPaths(found.Stages)
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"} {
		if found.Theirs, err = c.Commit(name); found.Theirs != "" || err != nil {
			break
		}
	}
	return found, err
}

func unmergedPaths(stages string) (paths []string) {
	for _, line := range git.SplitZ(stages) {
		_, path, _ := strings.Cut(line, "\t")
		paths = append(paths, path)
	}
	return slices.Compact(paths)
}

// withoutConflicts takes the sides of each conflict out of a spare index, and puts HEAD's version in their place.
func withoutConflicts(spare git.Repo) error {
	stages, err := spare.Run("ls-files", "-z", "--unmerged")
	if err != nil || stages == "" {
		return err
	}
	paths := strings.Join(unmergedPaths(stages), "\x00")
	_, err = spare.Input(paths, "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}
