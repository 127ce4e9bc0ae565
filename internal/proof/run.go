package proof

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/testreport"
)

// Report is the report file's account of the run, or without one the output's.
func (r Run) Report() testreport.Report {
	if r.File == nil {
		return r.Output
	}
	report := *r.File
	report.FirstError = cmp.Or(report.FirstError, r.Output.FirstError)
	return report
}

// Green reports whether the run exited 0 and reported no failure.
func (r Run) Green() bool {
	return r.ExitCode == 0 && !r.TimedOut && len(r.Failing()) == 0 && !r.Output.ReportsFailure()
}

// CouldNotRun reports whether the command timed out or could not start, so that the run says nothing about the tests.
func (r Run) CouldNotRun() bool { return r.TimedOut || r.ExitCode == 126 || r.ExitCode == 127 }

// Failing names the tests that failed, and the suites that could not run. The output counts if the report file admits
// to none.
func (r Run) Failing() []string {
	names := r.Report().Failing()
	if len(names) == 0 {
		names = r.Output.Failing()
	}
	return slices.Concat(names, r.Output.Broken)
}

// worseThan reports whether a run has a failure that an earlier one lacks.
func (r Run) worseThan(earlier Run) bool {
	switch {
	case r.Green():
		return false
	case earlier.Green(), r.TimedOut != earlier.TimedOut, len(without(r.Failing(), earlier.Failing())) > 0:
		return true
	case len(r.Failing()) == 0 || len(r.Output.Broken) > 0: // only the first error tells such failures apart
		return r.Report().FirstError != earlier.Report().FirstError || len(r.Failing()) < min(len(earlier.Failing()), 1)
	}
	return r.Counts().Failed > earlier.Counts().Failed // several tests may have one name
}

// namesAll reports whether the run names every test that it ran.
func (r Run) namesAll() bool { return r.Report().Listed && len(r.Report().Unlisted) == 0 }

// Counts counts the run's tests. They are all zero if the runner gives neither names nor totals.
func (r Run) Counts() Counts {
	if totals := Counts(r.Output.Totals); r.File == nil && totals != (Counts{}) {
		return totals
	}
	return Counts{
		Passed:  len(having(r, testreport.Passed)),
		Failed:  len(having(r, testreport.Failed)),
		Skipped: len(having(r, testreport.Skipped)),
	}
}

// runKey names a run by its files, so that another commit of the same tree finds it. Try counts from 0.
type runKey struct {
	files [sha256.Size]byte
	try   int
}

// Baseline runs the check on a commit that holds no unapproved work, unless that run is remembered.
// Prove runs a baseline that it lacks as untrusted, and so keeps nothing of what that builds.
func (p *Prover) Baseline(ctx context.Context, commit string) (Run, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run(ctx, Tree{Commit: commit, Trusted: true}, 0, "running the check on the old code")
}

// run runs a tree, unless that try of it is remembered. So proving the same work again cannot turn a failure into a
// pass by luck.
func (p *Prover) run(ctx context.Context, tree Tree, try int, activity string) (Run, error) {
	id, err := p.treeOf(tree.Commit)
	if err != nil {
		return Run{}, err
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %s", p.Command, id)
	for _, edit := range tree.Edits {
		fmt.Fprintf(sum, " %q %d %t %x", edit.Path, edit.Mode, edit.Deleted, sha256.Sum256(edit.Content))
	}
	key := runKey{files: [sha256.Size]byte(sum.Sum(nil)), try: try}
	if run, known := p.runs[key]; known {
		return run, nil
	}
	p.tell(activity)
	run, err := p.Runner.Run(ctx, tree)
	if ctx.Err() != nil {
		return run, context.Cause(ctx)
	}
	if err != nil {
		return run, err
	}
	if p.runs == nil {
		p.runs = map[runKey]Run{}
	}
	// A busy machine can cause a timeout, so new work gets another chance.
	if !run.TimedOut || tree.Trusted {
		p.runs[key] = run
	}
	return run, nil
}

// treeOf returns the id of a commit's tree. A repository with no commit yet, written "", has the empty tree.
func (p *Prover) treeOf(commit string) (string, error) {
	if commit == "" {
		return p.Repo.Tree("")
	}
	if tree, known := p.trees[commit]; known {
		return tree, nil
	}
	tree, err := p.Repo.Run("rev-parse", "--verify", "--end-of-options", commit+"^{tree}")
	if isID := len(commit) == len(tree) && strings.Trim(commit, "0123456789abcdef") == ""; err == nil && isID {
		if p.trees == nil {
			p.trees = map[string]string{}
		}
		p.trees[commit] = tree
	}
	return tree, err
}

func (p *Prover) tell(activity string) {
	if p.Activity != nil {
		p.Activity(activity)
	}
}

// among returns the names that are in another list too.
func among(names, others []string) []string { return without(names, without(names, others)) }

// without returns the names that are in none of the other lists.
func without(names []string, others ...[]string) []string {
	drop := map[string]bool{}
	for _, name := range slices.Concat(others...) {
		drop[name] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return drop[name] })
}
