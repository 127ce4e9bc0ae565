package checkout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chock/internal/base/git"
	"chock/internal/base/secret"
	"chock/internal/base/text"
)

// The names of the checks whose findings a person can approve.
const (
	ForeignCommits = "commits from outside the ticket"
	CIFiles        = "CI files"
)

// ciFiles are those that a forge, or a service that watches it, runs with the repository's secrets.
var ciFiles = []string{
	".{github,gitea,forgejo}/{workflows,actions}/**", "**/*.gitlab-ci.y{a,}ml", ".gitlab/**/*.y{a,}ml",
	".circleci/**", ".buildkite/**",
	".woodpecker{.yml,.yaml,/**}", ".drone.yml", ".travis.yml", "azure-pipelines.y{a,}ml",
	"bitbucket-pipelines.yml", "**/jenkinsfile",
}

// IsCIFile reports whether CI takes its orders from a file.
func IsCIFile(path string) bool {
	lower := strings.ToLower(path)
	return slices.ContainsFunc(ciFiles, func(glob string) bool { return doublestar.MatchUnvalidated(glob, lower) })
}

// markForeign sets Foreign on the commits that the history of out.Others has.
func (ps Pusher) markForeign(out *Outgoing) error {
	if len(out.Others) == 0 || len(out.Commits) == 0 {
		return nil
	}
	listing, err := ps.c.Input(git.Revisions(out.Commit, slices.Concat(out.Others, out.Bases())...), "rev-list",
		"--ignore-missing", "--stdin")
	own := map[string]bool{}
	for id := range strings.FieldsSeq(listing) {
		own[id] = true
	}
	for i, commit := range out.Commits {
		out.Commits[i].Foreign = !own[commit.ID]
	}
	return err
}

// Bases lists the published commits that the outgoing ones are built on.
func (o *Outgoing) Bases() []string {
	return parentsOf(o.Commits, func(OutgoingCommit) bool { return true })
}

// parentsOf returns the parents of the chosen commits that are not chosen themselves.
func parentsOf(commits []OutgoingCommit, chosen func(OutgoingCommit) bool) (parents []string) {
	seen := map[string]bool{}
	for _, commit := range commits { // parents come first
		if !chosen(commit) {
			continue
		}
		for _, parent := range commit.Parents {
			if !seen[parent] {
				parents = append(parents, parent)
			}
			seen[parent] = true
		}
		seen[commit.ID] = true
	}
	return parents
}

func (ps Pusher) checkForeign(_ context.Context, out *Outgoing) (findings []Finding, _ error) {
	for _, commit := range out.Commits {
		if commit.Foreign {
			reason := fmt.Sprintf("the commit %s (%s) is not the ticket's, and is not on the remote",
				git.Short(commit.ID), text.Flatten(commit.Subject, 80))
			findings = append(findings, Finding{Reason: reason, Commit: commit.ID, Key: "commit " + commit.ID})
		}
	}
	return findings, nil
}

// checkCI looks at the last commit alone, and only on a branch, since that is all that CI runs.
func (ps Pusher) checkCI(_ context.Context, out *Outgoing) (findings []Finding, _ error) {
	if !strings.HasPrefix(out.Ref, branchPrefix) {
		return nil, nil
	}
	isOwn := func(commit OutgoingCommit) bool { return !commit.Foreign }
	var paths []string
	for _, commit := range out.Commits {
		for _, file := range commit.Files {
			if isOwn(commit) && IsCIFile(file.Path) && !slices.Contains(paths, file.Path) {
				paths = append(paths, file.Path)
			}
		}
	}
	bases := parentsOf(out.Commits, isOwn)
	for _, path := range paths {
		now, err := ps.c.Run("ls-tree", out.Commit, "--", path)
		if err != nil {
			return nil, err
		}
		finding := Finding{
			Reason: "the work changes the CI file " + text.Line(path),
			Path:   path,
			Key:    "ci " + cmp.Or(now, "without "+path),
		}
		changed := true
		for _, base := range bases {
			before, err := ps.c.Run("ls-tree", base, "--", path)
			if err != nil {
				return nil, err
			}
			finding.Commit = cmp.Or(finding.Commit, base)
			changed = changed && before != now
		}
		if changed {
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

func (ps Pusher) checkSecrets(_ context.Context, out *Outgoing) (findings []Finding, _ error) {
	if len(out.Commits) == 0 {
		return nil, nil
	}
	leaks, err := out.Secrets.InObjects(ps.c.Stream, git.Revisions(out.Commit, out.Bases()...))
	if err == nil {
		leaks, err = secret.NewIn(ps.c.Repo, leaks, out.Bases()...)
	}
	for _, leak := range leaks {
		findings = append(findings, Finding{Reason: text.Line(leak.String()), Path: leak.Where})
	}
	return findings, err
}

func (ps Pusher) checkHook(ctx context.Context, out *Outgoing) (findings []Finding, _ error) {
	hooks, err := ps.c.Hooks()
	if err != nil || !hooks.Has("pre-push") {
		return nil, err
	}
	for _, tip := range out.Tips() {
		// A record that carries nothing new publishes none of the project.
		isNew := slices.ContainsFunc(out.Commits, func(commit OutgoingCommit) bool { return commit.ID == tip })
		if !isNew && len(out.Work) > 0 {
			continue
		}
		if out.PrePush == nil {
			return []Finding{
				{
					Reason: "the pre-push hook has not seen " + git.Short(tip) + "; push that commit yourself first",
					Commit: tip,
				},
			}, nil
		}
		refusal, err := out.PrePush(ctx, tip)
		if err != nil {
			return nil, err
		}
		if refusal != "" {
			findings = append(findings,
				Finding{Reason: "the pre-push hook refuses " + git.Short(tip) + ":\n" + refusal, Commit: tip})
		}
	}
	return findings, nil
}
