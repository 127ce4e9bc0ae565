package checkout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/git"
)

// Outgoing is what a push would publish.
type Outgoing struct {
	Push
	// Before is the commit at which the remote has the ref now, or "".
	Before string
	// Commits are those that are not published yet, parents first.
	Commits []OutgoingCommit
}

// OutgoingCommit is one commit that a push would publish.
type OutgoingCommit struct {
	ID, Subject string
	Parents     []string
	// Record is set if the commit holds Chalk's own files, such as a ticket's state, and none of the project's.
	Record bool
	// Foreign is set if one of the push's Others has the commit.
	Foreign bool
	// Files are those that differ from every parent. A file that a later commit removes is published all the same.
	Files []OutgoingFile
}

// OutgoingFile is one file as a commit left it.
type OutgoingFile struct {
	Path string
	// Mode is git's, such as "100644", and ID names the object. Both are "" if the commit removes the file.
	Mode, ID string
}

// Regular reports whether the file has contents, and so is no deletion, link or submodule.
func (f OutgoingFile) Regular() bool { return strings.HasPrefix(f.Mode, "100") }

// Pusher checks what a push would publish, and makes the push.
type Pusher struct {
	c *Checkout
}

// Pusher returns the [Pusher].
func (c *Checkout) Pusher() Pusher { return Pusher{c} }

// Outgoing asks the remote what it has, and lists what p would add.
func (ps Pusher) Outgoing(ctx context.Context, p Push) (*Outgoing, error) {
	if p.Follows != "" {
		commits, err := ps.commitsBeyond(p, p.Commit, []string{p.Follows})
		return &Outgoing{Push: p, Before: p.Follows, Commits: commits}, err
	}
	out := &Outgoing{Push: p}
	refs, err := ps.RemoteRefs(ctx, p.Remote, "refs/heads/*", "refs/tags/*", p.Ref)
	if err != nil {
		return nil, err
	}
	out.Before = refs[p.Ref]
	var published []string
	for _, id := range refs {
		published = append(published, id)
	}
	if p.Origin != "" && p.Origin != p.Remote {
		// If the project's remote does not answer, less counts as published, which is the safe side.
		refs, _ := ps.RemoteRefs(ctx, p.Origin, "refs/heads/*")
		for _, id := range refs {
			published = append(published, id)
		}
	}
	if out.Commits, err = ps.Unpublished(p, published...); err != nil {
		return nil, err
	}
	return out, ps.markForeign(out)
}

// RemoteRefs returns the refs of a remote that match some patterns, with their objects.
func (ps Pusher) RemoteRefs(ctx context.Context, remote string, patterns ...string) (map[string]string, error) {
	listing, err := ps.c.Until(ctx).Run(append([]string{"ls-remote", "--refs", "--", remote}, patterns...)...)
	if err != nil {
		return nil, err
	}
	refs := map[string]string{}
	for line := range strings.Lines(listing) {
		id, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		// Git also matches a pattern against the end of a name.
		wanted := slices.ContainsFunc(patterns, func(pattern string) bool {
			prefix, wild := strings.CutSuffix(pattern, "*")
			return ref == pattern || wild && strings.HasPrefix(ref, prefix)
		})
		if wanted {
			refs[ref] = id
		}
	}
	return refs, nil
}

// Unpublished lists the commits of p that neither the remote-tracking branches nor some other commits have.
// It does not use the network.
func (ps Pusher) Unpublished(p Push, published ...string) ([]OutgoingCommit, error) {
	for _, remote := range slices.Compact([]string{p.Upstream, p.Origin, p.Remote}) {
		if remote == "" {
			continue
		}
		tracked, err := ps.c.Run("for-each-ref", "--format=%(objectname)", "refs/remotes/"+remote+"/")
		if err != nil {
			return nil, err
		}
		published = append(published, strings.Fields(tracked)...)
	}
	// Only the published commits may be missing here, so the one to push is looked up first.
	tip, err := ps.c.Run("rev-parse", "--verify", p.Commit+"^{commit}")
	if err != nil {
		return nil, err
	}
	return ps.commitsBeyond(p, tip, published)
}

// commitsBeyond lists the commits of p, whose own has the id tip, that the published ones lack.
func (ps Pusher) commitsBeyond(p Push, tip string, published []string) ([]OutgoingCommit, error) {
	revisions := []string{tip}
	for _, id := range published {
		revisions = append(revisions, "^"+id)
	}
	listing, err := ps.c.WithEnv("GIT_NO_LAZY_FETCH=1").Input(strings.Join(revisions, "\n")+"\n",
		"rev-list", "--ignore-missing", "--topo-order", "--reverse", "--format=%P%x00%s", "--stdin")
	if err != nil || listing == "" {
		return nil, err
	}
	var commits []OutgoingCommit
	for pair := range slices.Chunk(strings.Split(listing, "\n"), 2) {
		parents, subject, _ := strings.Cut(pair[len(pair)-1], "\x00")
		id := strings.TrimPrefix(pair[0], "commit ")
		commits = append(commits, OutgoingCommit{
			ID: id, Subject: subject, Parents: strings.Fields(parents), Record: len(p.Work) > 0 && id == tip,
		})
	}
	return commits, ps.listFiles(commits)
}

// listFiles fills in the Files of each commit, with one git command for all of them.
func (ps Pusher) listFiles(commits []OutgoingCommit) error {
	var ids strings.Builder
	byID := map[string]*OutgoingCommit{}
	for i, commit := range commits {
		byID[commit.ID] = &commits[i]
		ids.WriteString(commit.ID + "\n")
	}
	listing, err := ps.c.Input(ids.String(),
		"diff-tree", "--stdin", "-r", "-z", "-c", "--raw", "--root", "--no-renames", "--ignore-submodules=none")
	if err != nil {
		return err
	}
	var current *OutgoingCommit
	for fields := git.SplitZ(listing); len(fields) > 0; {
		if commit := byID[fields[0]]; commit != nil {
			current = commit
			fields = fields[1:]
			continue
		}
		// An entry has a colon for each parent, then the modes, the objects and the status. The commit's own come last.
		args := strings.Fields(strings.TrimLeft(fields[0], ":"))
		if current == nil || len(fields) < 2 || len(args) < 5 {
			return fmt.Errorf("git diff-tree printed %q, which is no commit and no change", fields[0])
		}
		versions := len(args) / 2
		file := OutgoingFile{Path: fields[1]}
		if mode := args[versions-1]; mode != "000000" {
			file.Mode = mode
			file.ID = args[2*versions-1]
		}
		// A record's tree lacks the project's files, which is no deletion of them.
		if !current.Record || file.Mode != "" {
			current.Files = append(current.Files, file)
		}
		fields = fields[2:]
	}
	return nil
}
