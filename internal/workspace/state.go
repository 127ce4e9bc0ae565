package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/base/zon"
	"chock/internal/config"
)

// State is a workspace at one moment: its commit, if it has one, and its files as a tree.
type State struct{ Head, Tree string }

// callIndex is an index that goes when its call ends, since each call has its own /dev/shm.
const callIndex = "/dev/shm/index"

// stateScript works on a copy of the index, which knows the files' times and which of them are denied.
const stateScript = `export GIT_INDEX_FILE=` + callIndex + `
[ ! -e .git/index ] || cp -p .git/index "$GIT_INDEX_FILE" || exit
git -c core.splitIndex=false -c core.safecrlf=false "$@" && tree=$(git write-tree --missing-ok) || exit
echo "$tree" && echo "$(git rev-parse --quiet --verify 'HEAD^{commit}')"`

// State reads the files that git does not ignore, and changes neither them nor the index.
func (tr Trees) State(ctx context.Context) (State, error) {
	s, _, err := tr.readState(ctx, stateScript)
	return s, err
}

// readState also returns what the script printed after the state.
func (tr Trees) readState(ctx context.Context, script string) (s State, rest string, err error) {
	out := &bounded{limit: 32 << 20}
	err = agentGit{Workspace: tr.w}.streamScript(ctx, out, script, tr.w.filler().addAll()...)
	if err != nil {
		return State{}, "", err
	}
	s.Tree, rest, _ = strings.Cut(out.String(), "\n")
	s.Head, rest, _ = strings.Cut(rest, "\n")
	return s, rest, s.check()
}

// check keeps text that came from the agent's git, or from a log, out of a command line unless it is an object id.
func (s State) check() error {
	if !objectID.MatchString(s.Tree) || s.Head != "" && !objectID.MatchString(s.Head) {
		return fmt.Errorf("%q is not an id from git", text.Truncate(s.Tree+" "+s.Head, 100))
	}
	return nil
}

// packChangesScript packs what differs between two trees. Comparing them reads only the folders that differ,
// where a walk of revisions would read both whole. A submodule's commit is no object of this repository.
// Without an index, git does not read that either.
const packChangesScript = `changes=$(export GIT_INDEX_FILE= && git diff-tree -r -t --no-renames --no-abbrev --diff-filter=d "$1" "$2") || exit
{ echo "$2"; while read -r _ mode _ id _; do [ -z "$id" ] || [ "$mode" = 160000 ] || echo "$id"; done <<END
$changes
END
} | git pack-objects --local --stdout --quiet`

// Pack writes the objects of now that neither the project nor an earlier state has.
func (tr Trees) Pack(ctx context.Context, now, earlier State, to io.Writer) error {
	if earlier.Tree != "" && now.Head == earlier.Head {
		return agentGit{Workspace: tr.w}.streamScript(ctx, to, packChangesScript, earlier.Tree, now.Tree)
	}
	revs := git.Revisions(now.Tree, earlier.Tree, earlier.Head, tr.w.Base)
	if now.Head != "" {
		revs += git.Revisions(now.Head)
	}
	return agentGit{Workspace: tr.w}.stream(ctx, revs, to, packArgs...)
}

// Unpack adds the objects that Pack wrote.
func (tr Trees) Unpack(ctx context.Context, pack string) error {
	return agentGit{Workspace: tr.w}.stream(ctx, pack, io.Discard, "unpack-objects", "-q")
}

// Restore makes the files and the commit those of s, with nothing staged.
func (tr Trees) Restore(ctx context.Context, s State) error {
	if err := s.check(); err != nil {
		return err
	}
	unstage := []string{"reset", "--quiet", s.Head, "--"}
	if s.Head == "" {
		unstage = []string{"read-tree", "--empty"}
	}
	if err := tr.restoreSettings(ctx, s.Tree); err != nil {
		return err
	}
	// Git removes only the files that its index names, so all are added first.
	steps := [][]string{tr.w.filler().addAll(), {"read-tree", "--reset", "-u", s.Tree}, unstage}
	denied := tr.w.Project.surveyor().deniedInGit()
	if len(denied) > 0 { // a covered file cannot be written, so only its entry changes
		steps = slices.Insert(steps, 1, append([]string{"reset", "--quiet", s.Tree, "--"}, denied...))
	}
	for _, args := range steps {
		g := agentGit{Workspace: tr.w, extraEnv: []string{"GIT_LITERAL_PATHSPECS=1"}}
		if _, err := g.run(ctx, args...); err != nil {
			return err
		}
		if err := g.setSkipped(ctx, denied, "--skip-worktree"); err != nil {
			return err
		}
	}
	now, err := tr.State(ctx)
	if err != nil || now == s {
		return err
	}
	// The workspace's git ignores its copy of a chock.zon that no commit holds.
	if differing, err := tr.Differences(ctx, now, s); err != nil || now.Head != s.Head || !slices.Equal(differing,
		[]string{config.ProjectFile}) {
		return cmp.Or(err, errors.New("the restored files are not the recorded ones"))
	}
	return nil
}

// restoreSettings writes the workspace's copy of chock.zon, which is read-only inside.
// It does so in place, which keeps it so.
func (tr Trees) restoreSettings(ctx context.Context, tree string) error {
	g := agentGit{Workspace: tr.w}
	content := &bounded{limit: zon.MaxSize}
	path := filepath.Join(tr.w.Files(), config.ProjectFile)
	if info, err := os.Lstat(path); tr.w.Settings == nil || err != nil || !info.Mode().IsRegular() ||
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

// ResetBranch puts the branch at another commit of the same files, and leaves them and the index alone.
func (tr Trees) ResetBranch(ctx context.Context, s State) error {
	if err := s.check(); err != nil || s.Head == "" {
		return err
	}
	_, err := agentGit{Workspace: tr.w}.run(ctx, "update-ref", "HEAD", s.Head)
	return err
}

// Differences names the files that differ between two trees.
func (tr Trees) Differences(ctx context.Context, a, b State) ([]string, error) {
	if err := errors.Join(a.check(), b.check()); err != nil {
		return nil, err
	}
	out, err := agentGit{Workspace: tr.w}.run(ctx, "diff-tree", "-r", "-z", "--name-only",
		"--no-renames", a.Tree, b.Tree)
	return git.SplitZ(out), err
}

// Initial is the workspace as it was made or last synced.
func (tr Trees) Initial() (State, error) {
	files, err := tr.w.Project.Tree(cmp.Or(tr.w.Snapshot, tr.w.Base))
	if err == nil {
		files, err = tr.w.Project.Run("rev-parse", files+"^{tree}")
	}
	return State{Head: tr.w.Base, Tree: files}, err
}

// Trees records the workspace's files as git trees, and restores them. Undo, fork and replay build on it.
type Trees struct {
	w *Workspace
}
