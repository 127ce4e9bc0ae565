package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/sandbox"
	"chock/internal/sessionlog"
)

// MaxParcel bounds the objects that pass between an agent and its subagent.
const MaxParcel = 64 << 20

// CommitBundle is work on its way from one agent's repository to another's. Only sandboxes open it.
type CommitBundle struct {
	Refs []sessionlog.GitRef
	// Pack holds all that they need and the project lacks. LFS is a tar file of the large files among that.
	Pack, LFS string
}

// Bundler moves work between the workspaces of an agent and its subagents.
type Bundler struct {
	w *Workspace
}

func (bn Bundler) bundle(ctx context.Context, ids ...string) (p CommitBundle, err error) {
	pack := &bounded{limit: MaxParcel}
	large := &bounded{limit: MaxParcel}
	err = agentGit{Workspace: bn.w}.stream(ctx, git.Revisions(strings.Join(ids, "\n"), bn.w.Base), pack, packArgs...)
	if err == nil && exists(filepath.Join(bn.w.gitDir(), "lfs", "objects")) {
		err = bn.tar(ctx, nil, large, "-cf", "-", "lfs/objects")
	}
	return CommitBundle{Pack: pack.String(), LFS: large.String()}, err
}

func (bn Bundler) tar(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	stderr := &text.Last{Limit: 500}
	status, err := bn.w.box.Run(ctx, sandbox.Command{
		Argv:   append([]string{"tar"}, args...),
		Env:    bn.w.env,
		Dir:    filepath.Join(bn.w.Project.Root, ".git"),
		Stdin:  in,
		Stdout: out,
		Stderr: stderr,
	})
	if err == nil && !status.OK() {
		err = fmt.Errorf("the LFS files cannot be copied: %s%s", status.NotStarted, stderr)
	}
	return err
}

// Share returns the workspace as it is now, for a subagent to start from.
func (bn Bundler) Share(ctx context.Context) (State, CommitBundle, error) {
	now, err := bn.w.trees().State(ctx)
	if err != nil {
		return now, CommitBundle{}, err
	}
	p, err := bn.bundle(ctx, strings.Fields(now.Tree+" "+now.Head)...)
	return now, p, err
}

// Unfinished ends the name of the ref that holds what a subagent had not committed.
const Unfinished = "-unfinished"

var subagentRef = regexp.MustCompile(`^refs/chock/[0-9A-Z]{26}(` + Unfinished + `)?$`)

// Return collects a subagent's work: its commits, what it left uncommitted,
// and what it has not merged of its own subagents'.
// With a bundle, an error names the work that the bundle lacks.
func (bn Bundler) Return(ctx context.Context, started State) (CommitBundle, error) {
	now, err := bn.w.trees().State(ctx)
	if err != nil {
		return CommitBundle{}, err
	}
	refs, err := bn.Unmerged(ctx)
	if err != nil {
		return CommitBundle{}, err
	}
	if now.Head != "" && now.Head != started.Head {
		refs = append(refs, sessionlog.GitRef{Name: bn.w.Ref(), Commit: now.Head})
	}
	changed, err := bn.w.trees().Differences(ctx, started, now)
	if err != nil {
		return CommitBundle{}, err
	}
	if rest, err := bn.commitRest(ctx, now, changed); err != nil {
		return CommitBundle{}, err
	} else if rest != "" {
		refs = append(refs, sessionlog.GitRef{Name: bn.w.Ref() + Unfinished, Commit: rest})
	}
	if len(refs) == 0 {
		return CommitBundle{}, nil
	}
	var ids []string
	for _, ref := range refs {
		ids = append(ids, ref.Commit)
	}
	p, err := bn.bundle(ctx, ids...)
	if err != nil {
		return CommitBundle{}, err
	}
	p.Refs = refs
	for _, sub := range bn.w.Project.submodules {
		if slices.Contains(changed, sub.path) {
			err = errors.Join(err, fmt.Errorf("its commits in the submodule %s stay in its workspace", sub.path))
		}
	}
	return p, err
}

// commitRest makes a commit of the changed files without moving the branch, if any differ from HEAD.
func (bn Bundler) commitRest(ctx context.Context, now State, changed []string) (string, error) {
	args := []string{"commit-tree", "-m", "Unfinished work of a subagent", now.Tree}
	if now.Head != "" {
		uncommitted, err := bn.w.trees().Differences(ctx, State{Tree: now.Head}, now)
		if err != nil {
			return "", err
		}
		changed = among(changed, uncommitted, true)
		args = append(args, "-p", now.Head)
	}
	if len(changed) == 0 {
		return "", nil
	}
	return agentGit{Workspace: bn.w}.id(ctx, args...)
}

// Receive adds a bundle's objects and refs to the agent's repository.
func (bn Bundler) Receive(ctx context.Context, p CommitBundle) error {
	err := bn.w.trees().Unpack(ctx, p.Pack)
	if err == nil {
		err = bn.ReceiveLFS(ctx, p.LFS)
	}
	for _, ref := range p.Refs {
		if !subagentRef.MatchString(ref.Name) || !objectID.MatchString(ref.Commit) {
			return fmt.Errorf("%q is not the ref of a subagent", text.Truncate(ref.Name, 100))
		}
		if err == nil {
			_, err = agentGit{Workspace: bn.w}.run(ctx, "update-ref", ref.Name, ref.Commit)
		}
	}
	return err
}

// ReceiveLFS adds the large files of one or more bundles to the agent's repository.
func (bn Bundler) ReceiveLFS(ctx context.Context, archives string) error {
	if archives == "" {
		return nil
	}
	return bn.tar(ctx, strings.NewReader(archives), nil, "--ignore-zeros", "-xf", "-", "lfs/objects")
}

// Unmerged lists the subagents' refs that HEAD does not hold.
func (bn Bundler) Unmerged(ctx context.Context) (refs []sessionlog.GitRef, _ error) {
	head, err := bn.w.commits().Head(ctx)
	if err != nil {
		return nil, err
	}
	args := []string{"for-each-ref", "--format=%(refname) %(objectname)", "refs/chock"}
	if head != "" {
		args = append(args, "--no-merged", head)
	}
	out, err := agentGit{Workspace: bn.w}.run(ctx, args...)
	for line := range strings.Lines(out) {
		if name, id, _ := strings.Cut(strings.TrimSpace(line), " "); subagentRef.MatchString(name) &&
			objectID.MatchString(id) {
			refs = append(refs, sessionlog.GitRef{Name: name, Commit: id})
		}
	}
	return refs, err
}
