package checkout

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"chock/internal/base/git"
)

// checkFilters finds files that were committed without their filter. A Cleaner has filtered an agent's work already,
// so these come from elsewhere: an earlier release, or a commit that was made before the filter was set up.
func (ps Pusher) checkFilters(ctx context.Context, out *Outgoing) ([]Finding, error) {
	runner, err := ps.c.newFilterRunner("")
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	if len(runner.settings.FilterCommands()) == 0 {
		return nil, nil
	}
	var findings []Finding
	for _, commit := range out.Commits {
		if commit.Record {
			continue
		}
		found, err := runner.unfilteredIn(ctx, commit)
		if err != nil {
			return nil, err
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

func (f *filterRunner) unfilteredIn(ctx context.Context, commit OutgoingCommit) ([]Finding, error) {
	var paths []string
	for _, changed := range commit.Files {
		paths = append(paths, changed.Path)
	}
	inCheckout, err := filterNames(f.repo, paths)
	if err != nil {
		return nil, err
	}
	inCommit, err := f.namesIn(commit.ID, paths)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, changed := range commit.Files {
		filter := cmp.Or(inCheckout[changed.Path], inCommit[changed.Path])
		if filter == "" || filter == lfsFilter || !changed.Regular() {
			continue
		}
		unfiltered, err := f.isUnfiltered(ctx, filter, file{changed.Path, entry{changed.Mode, changed.ID}})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", changed.Path, err)
		}
		if !unfiltered {
			continue
		}
		if len(commit.Parents) > 0 && f.hasBlob(commit.Parents[0], changed.ID) {
			continue // the file was only moved, and the check of the commit that added it holds
		}
		reason := fmt.Sprintf("commit %s holds %s without your filter %s; "+
			"rewrite that commit after `git add --renormalize`",
			git.Short(commit.ID), changed.Path, filter)
		findings = append(findings, Finding{Reason: reason, Commit: commit.ID, Path: changed.Path})
	}
	return findings, nil
}

// isUnfiltered reports whether a blob is in its working form, and the filter would store another.
func (f *filterRunner) isUnfiltered(ctx context.Context, filter string, stored file) (bool, error) {
	decodes, err := f.decodes(ctx, filter, stored)
	if decodes || err != nil {
		return false, err
	}
	cleaned, err := f.clean(ctx, filter, stored)
	return cleaned != stored.ID, err
}

func (f *filterRunner) hasBlob(commit, id string) bool {
	listing, _ := f.repo.Run("ls-tree", "-r", "-z", commit) // after an error, the file counts as new
	return strings.Contains(listing, " blob "+id+"\t")
}
