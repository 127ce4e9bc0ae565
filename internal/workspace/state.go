package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"chock/internal/config"
	"chock/internal/git"
	"chock/internal/text"
	"chock/internal/zon"
)

// State is a workspace at one moment: its commit, if it has one, and its files as a tree.
type State struct{ Head, Tree string }

// stateScript works on a copy of the index, which knows the files' times and which
// of them are denied. An alias keeps it to one sandbox, with git's checkout.Settings passed on.
const stateScript = `!f() { index=$(git rev-parse --git-path index) || exit
export GIT_INDEX_FILE="$index.chock-$1"
trap 'rm -f "$GIT_INDEX_FILE"' EXIT
[ ! -e "$index" ] || cp -p "$index" "$GIT_INDEX_FILE" || exit
shift
git -c core.splitIndex=false -c core.safecrlf=false "$@" && git write-tree --missing-ok && { git rev-parse --quiet --verify 'HEAD^{commit}' || :; }
}; f`

// State reads the files that git does not ignore, and changes neither them nor the index.
func (w *Workspace) State(ctx context.Context) (State, error) {
	alias := []string{"GIT_CONFIG_PARAMETERS='alias.chock-state=" + strings.ReplaceAll(strings.ReplaceAll(stateScript, "'", `'\''`), "!", `'\!'`) + "'"}
	out, err := agentGit{w, alias}.run(ctx, append([]string{"chock-state", rand.Text()}, w.addAll()...)...)
	if err != nil {
		return State{}, err
	}
	tree, head, _ := strings.Cut(out, "\n")
	s := State{Head: head, Tree: tree}
	return s, s.check()
}

// check keeps words from the agent's git, or from a log, out of a command line.
func (s State) check() error {
	if !objectID.MatchString(s.Tree) || s.Head != "" && !objectID.MatchString(s.Head) {
		return fmt.Errorf("%q is not an id from git", text.Brief(s.Tree+" "+s.Head, 100))
	}
	return nil
}

// Pack writes the objects of now that neither the project nor an earlier state has.
func (w *Workspace) Pack(ctx context.Context, now, earlier State, to io.Writer) error {
	revs := git.Revisions(now.Tree, earlier.Tree, earlier.Head, w.Base)
	if now.Head != "" {
		revs += git.Revisions(now.Head)
	}
	return agentGit{Workspace: w}.stream(ctx, revs, to, packArgs...)
}

// Unpack adds the objects that Pack wrote.
func (w *Workspace) Unpack(ctx context.Context, pack string) error {
	return agentGit{Workspace: w}.stream(ctx, pack, io.Discard, "unpack-objects", "-q")
}

// Restore makes the files and the commit those of s, with nothing staged.
func (w *Workspace) Restore(ctx context.Context, s State) error {
	if err := s.check(); err != nil {
		return err
	}
	unstage := []string{"reset", "--quiet", s.Head, "--"}
	if s.Head == "" {
		unstage = []string{"read-tree", "--empty"}
	}
	if err := w.restoreSettings(ctx, s.Tree); err != nil {
		return err
	}
	// Git removes only the files that its index names, so all are added first.
	steps := [][]string{w.addAll(), {"read-tree", "--reset", "-u", s.Tree}, unstage}
	denied := w.Project.deniedInGit()
	if len(denied) > 0 { // a covered file cannot be written, so only its entry changes
		steps = slices.Insert(steps, 1, append([]string{"reset", "--quiet", s.Tree, "--"}, denied...))
	}
	for _, args := range steps {
		g := agentGit{w, []string{"GIT_LITERAL_PATHSPECS=1"}}
		if _, err := g.run(ctx, args...); err != nil {
			return err
		}
		if err := g.setSkipped(ctx, denied, "--skip-worktree"); err != nil {
			return err
		}
	}
	now, err := w.State(ctx)
	if err != nil || now == s {
		return err
	}
	// The workspace's git ignores its copy of a chock.zon that no commit holds.
	if differing, err := w.Differences(ctx, now, s); err != nil || now.Head != s.Head || !slices.Equal(differing, []string{config.ProjectFile}) {
		return cmp.Or(err, errors.New("the restored files are not the recorded ones"))
	}
	return nil
}

// restoreSettings writes the workspace's copy of chock.zon, which is read-only inside. It does so in place, which keeps it so.
func (w *Workspace) restoreSettings(ctx context.Context, tree string) error {
	g, content := agentGit{Workspace: w}, &bounded{limit: zon.MaxSize}
	path := filepath.Join(w.Files(), config.ProjectFile)
	if info, err := os.Lstat(path); w.Settings == nil || err != nil || !info.Mode().IsRegular() ||
		g.stream(ctx, "", content, "cat-file", "--filters", tree+":"+config.ProjectFile) != nil {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content.String())
	if err = errors.Join(err, f.Close()); err == nil {
		_, err = g.run(ctx, "add", "--force", config.ProjectFile)
	}
	return err
}

// Reseat puts the branch at another commit of the same files, and leaves them and the index alone.
func (w *Workspace) Reseat(ctx context.Context, s State) error {
	if err := s.check(); err != nil || s.Head == "" {
		return err
	}
	_, err := agentGit{Workspace: w}.run(ctx, "update-ref", "HEAD", s.Head)
	return err
}

// Differences names the files that differ between two trees.
func (w *Workspace) Differences(ctx context.Context, a, b State) ([]string, error) {
	if err := errors.Join(a.check(), b.check()); err != nil {
		return nil, err
	}
	out, err := agentGit{Workspace: w}.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", a.Tree, b.Tree)
	return git.SplitZ(out), err
}
