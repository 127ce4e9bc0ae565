package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"chock/internal/base/fault"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/sandbox"
)

// Attach gives the workspace the sandbox in which its repository may be read.
func (w *Workspace) Attach(box *sandbox.Sandbox, env []string) {
	w.box = box
	w.env = env
}

// agentGit runs git on the agent's repository. The agent controls its
// settings, so it runs in the sandbox, bounded, and its answers are only claims.
type agentGit struct {
	*Workspace
	extraEnv []string
	// last is set if no call is to follow, so that none is made ready.
	last bool
}

func (g agentGit) stream(ctx context.Context, stdin string, stdout io.Writer, args ...string) error {
	return g.execute(ctx, args[0], sandbox.Command{
		Argv:   slices.Concat([]string{"git"}, git.Quiet, args),
		Stdin:  strings.NewReader(stdin),
		Stdout: stdout,
	})
}

// streamScript runs several git commands in one sandbox, each with the settings that one alone would get.
func (g agentGit) streamScript(ctx context.Context, stdout io.Writer, script string, args ...string) error {
	quietGit := "git() { command git " + text.ShellWords(git.Quiet) + ` "$@"; }` + "\n"
	argv := append([]string{"sh", "-c", quietGit + script, "sh"}, args...)
	return g.execute(ctx, "commands", sandbox.Command{Argv: argv, Stdout: stdout, Awaited: !g.last, Early: g.last})
}

func (g agentGit) execute(ctx context.Context, name string, cmd sandbox.Command) error {
	if err := fault.Step("sandboxed git " + name); err != nil {
		return &git.Error{Command: name + " in the workspace", Code: 128, Stderr: err.Error()}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Minute,
		errors.New("git in the workspace did not finish in 10 minutes"))
	defer cancel()
	stderr := &bounded{limit: 64 << 10}
	cmd.Dir = g.Project.Root
	cmd.Stderr = stderr
	cmd.Env = slices.Concat(g.env, g.extraEnv, []string{"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1"})
	status, err := g.box.Run(ctx, cmd)
	if err == nil && status.Limit != "" {
		err = fmt.Errorf("git %s in the workspace hit the %s limit; raise it under .limits in chock.zon, or make room",
			name, status.Limit)
	} else if err == nil && !status.OK() {
		err = &git.Error{
			Command: name + " in the workspace",
			Code:    status.Code,
			Stderr:  status.NotStarted + stderr.String(),
		}
	}
	return err
}

func (g agentGit) run(ctx context.Context, args ...string) (string, error) {
	stdout := &bounded{limit: 32 << 20}
	err := g.stream(ctx, "", stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// id runs a command that prints an object's id, and checks that it did.
func (g agentGit) id(ctx context.Context, args ...string) (string, error) {
	id, err := g.run(ctx, args...)
	if err == nil && !objectID.MatchString(id) {
		return "", fmt.Errorf("git %s in the workspace printed %q in place of an id", args[0], text.Truncate(id, 80))
	}
	return id, err
}

// bounded is a buffer that refuses to grow past a limit.
type bounded struct {
	kept  strings.Builder // not embedded: its WriteString would pass the limit by
	limit int
}

func (b *bounded) String() string { return b.kept.String() }

func (b *bounded) Write(p []byte) (int, error) {
	if b.kept.Len()+len(p) > b.limit {
		return 0, fmt.Errorf("git in the workspace printed more than %s", text.Size(int64(b.limit)))
	}
	return b.kept.Write(p)
}

// Head returns the workspace's current commit, or "" if it has none.
func (cm Commits) Head(ctx context.Context) (string, error) {
	id, err := agentGit{Workspace: cm.w}.id(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if failed, ok := errors.AsType[*git.Error](err); ok && failed.Code == 1 {
		return "", nil
	}
	return id, err
}

// tree records the workspace's files as they are, without touching its index.
func (w *Workspace) tree(ctx context.Context, like string) (string, error) {
	g := agentGit{Workspace: w, extraEnv: []string{"GIT_INDEX_FILE=/tmp/.chock-index-" + rand.Text()}}
	if _, err := g.run(ctx, "read-tree", cmp.Or(like, "--empty")); err != nil {
		return "", err
	}
	if err := g.setSkipped(ctx, w.Project.surveyor().deniedInGit(), "--skip-worktree"); err != nil {
		return "", err
	}
	if err := g.skipLikeCheckout(ctx); err != nil {
		return "", err
	}
	if _, err := g.run(ctx, w.filler().addAll()...); err != nil {
		return "", err
	}
	return g.id(ctx, "write-tree", "--missing-ok")
}

// UncommittedPaths names the agent's work that HEAD does not hold, and that removing
// the workspace would lose: changed files, stashes and other branches.
func (w *Workspace) UncommittedPaths(ctx context.Context) ([]string, error) {
	return w.Leftovers(ctx, nil)
}

// Leftovers is UncommittedPaths without the branches for whose commit delivered, if set, returns true.
func (w *Workspace) Leftovers(ctx context.Context, delivered func(commit string) bool) ([]string, error) {
	if w.Project.plain {
		return nil, nil
	}
	g := agentGit{Workspace: w}
	untracked := "--untracked-files=normal"
	brought := cmp.Or(w.Inherited, w.Snapshot)
	if brought != "" {
		untracked = "--untracked-files=all"
	}
	out, err := g.run(ctx, append(git.StatusArgs, untracked, "--ignore-submodules=none")...)
	if err != nil {
		return nil, err
	}
	left := git.StatusPaths(out)
	if brought != "" && len(left) > 0 {
		if left, err = notBroughtIn(ctx, w, brought, left); err != nil {
			return nil, err
		}
	}
	aside, err := w.SideWork(ctx, delivered)
	return append(left, aside...), err
}

// SideWork is the part of Leftovers that is not in the checkout's own files.
func (w *Workspace) SideWork(ctx context.Context, delivered func(commit string) bool) ([]string, error) {
	left, err := w.modules().nestedLeftovers(ctx)
	if err != nil {
		return nil, err
	}
	moved, err := w.mirror().moved(ctx)
	for _, ref := range slices.Sorted(maps.Keys(moved.refs)) {
		id := moved.refs[ref]
		branch, isBranch := strings.CutPrefix(ref, branchPrefix)
		switch {
		case ref == "refs/stash":
			left = append(left, "the stash")
		case !isBranch || branch == moved.branch || delivered != nil && delivered(id):
		case !w.commits().isKept(ctx, id):
			left = append(left, "the commits on "+branch)
		}
	}
	return left, err
}

// isKept reports whether the agent's HEAD has a commit, or the agent was given it.
func (cm Commits) isKept(ctx context.Context, commit string) bool {
	known := append(cm.w.mirror().Copied().IDs(""), cm.w.Base, "HEAD")
	out := &bounded{limit: 1 << 10}
	err := agentGit{Workspace: cm.w}.stream(ctx, exclude(commit, known), out,
		"rev-list", "--max-count=1", "--ignore-missing", "--stdin")
	return err == nil && out.String() == ""
}

// exclude returns the input with which rev-list finds the commits that id has and the others lack.
// Unlike git.Revisions it names no trees, which git would have to look up for each of a project's many refs.
func exclude(id string, others []string) string {
	var lines strings.Builder
	lines.WriteString(id + "\n")
	for _, other := range others {
		if other != "" {
			lines.WriteString("^" + other + "\n")
		}
	}
	return lines.String()
}

// notBroughtIn drops the paths that are still just as the user had them.
func notBroughtIn(ctx context.Context, w *Workspace, brought string, paths []string) ([]string, error) {
	now, err := w.tree(ctx, brought)
	if err != nil {
		return nil, err
	}
	out, err := agentGit{Workspace: w}.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", brought, now)
	return among(paths, git.SplitZ(out), true), err
}

// among keeps the paths that are, or are not, in others.
func among(paths, others []string, wanted bool) []string {
	set := make(map[string]bool, len(others))
	for _, path := range others {
		set[path] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return set[path] != wanted })
}
