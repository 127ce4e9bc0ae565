package workspace

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// Tracker reads a workspace's state after each call. It finds the changed files by their stamps and has git look
// at those alone, so the cost follows the change and not the size of the project. Whenever the answer could differ
// from that of State, it has git read everything.
type Tracker struct {
	ws    *Workspace
	state State
	// files and repository are the scans behind the state, or nil if the next reading must be a whole one.
	files, repository *scan
	// removed holds the missing paths that git's own index may track.
	// If one comes back, it counts even if it is ignored.
	removed []string
	// pack, if there is one, holds what the state adds to packedFrom.
	pack       string
	packedFrom State
}

const (
	// mostNamed bounds the paths that git is given, since it compares each with every entry.
	mostNamed = 64
	// mostPacked bounds the pack that is held in memory.
	mostPacked = 4 << 20
)

// trackerIndex is the tracker's own copy of git's index, which lasts from one reading to the next.
const trackerIndex = "index.chock-tracker"

// NewTracker returns a tracker that has read nothing yet.
func (tr Trees) NewTracker() *Tracker { return &Tracker{ws: tr.w} }

// wholeScript starts the tracker's index anew, since a killed git may have left its lock.
// After the state it prints the paths that git tracks and the tree lacks.
const wholeScript = `rm -f "$PWD/.git/$1" "$PWD/.git/$1.lock"
` + stateScript + `
unset GIT_INDEX_FILE && git diff-index --cached --no-renames --name-only --diff-filter=AU -z "$tree"`

// changesScript takes the last tree and some paths. It updates the tracker's index for those, as git add would,
// and prints the new tree and then a pack of what it adds. It lists each of the paths that is tracked, because to find
// the modified ones git would look at every file that lies in the folder which the paths share.
const changesScript = `export GIT_INDEX_FILE="$PWD/.git/` + trackerIndex + `"
last=$1 && shift
{ git --literal-pathspecs ls-files -z --cached --others --exclude-standard -- "$@" || kill $$; } |
git -c core.splitIndex=false -c core.safecrlf=false -c index.skipHash=true update-index --add --remove --replace \
	--ignore-skip-worktree-entries -z --stdin || exit
tree=$(git -c core.splitIndex=false -c index.skipHash=true write-tree --missing-ok) && echo "$tree" || exit
[ "$tree" != "$last" ] || exit 0
set -- "$last" "$tree"
` + packChangesScript

// State returns what Workspace.State would.
func (t *Tracker) State(ctx context.Context) (State, error) {
	// Git's folder comes first, so that a git which starts during the long scan does not force a whole reading.
	repository, gitErr := scanFolder(t.ws.gitDir(), "objects", t.repository)
	files, filesErr := scanFolder(t.ws.Files(), ".git", t.files)
	scanned := errors.Join(filesErr, gitErr) == nil
	var err error
	if !scanned || !t.readChanges(ctx, files, repository) {
		var removed string
		t.state, removed, err = t.ws.trees().readState(ctx, wholeScript, trackerIndex)
		t.removed = git.SplitZ(removed)
		t.pack = ""
	}
	t.Forget()
	if scanned && err == nil && t.stampIndex(repository) {
		t.files = files
		t.repository = repository
	}
	return t.state, err
}

// Forget makes the next reading a whole one.
func (t *Tracker) Forget() {
	t.files = nil
	t.repository = nil
}

// readChanges brings the state up to date, and reports whether it could.
func (t *Tracker) readChanges(ctx context.Context, files, repository *scan) bool {
	if t.files == nil || !t.gitIsUnchanged(repository) {
		return false
	}
	changed := t.files.differences(files)
	if len(changed) == 0 {
		return true
	}
	if len(changed) > mostNamed || slices.ContainsFunc(changed, t.needsWholeReading) || t.ws.filler().sparse() {
		return false
	}
	args := []string{t.state.Tree}
	for _, d := range changed {
		args = append(args, d.path)
		if d.after == nil {
			t.removed = append(t.removed, d.path)
		}
	}
	out := &bounded{limit: mostPacked}
	err := agentGit{Workspace: t.ws}.streamScript(ctx, out, changesScript, args...)
	now := t.state
	now.Tree, t.pack, _ = strings.Cut(out.String(), "\n")
	if err != nil || now.check() != nil {
		return false
	}
	t.packedFrom = t.state
	t.state = now
	return true
}

// Pack is Workspace.Pack. It spares a sandbox if the last reading has made that very pack.
func (t *Tracker) Pack(ctx context.Context, now, earlier State, to io.Writer) error {
	if t.pack == "" || now != t.state || earlier != t.packedFrom {
		return t.ws.trees().Pack(ctx, now, earlier, to)
	}
	_, err := io.WriteString(to, t.pack)
	return err
}

// gitIsUnchanged passes over the tracker's index if it is still as the tracker left it.
func (t *Tracker) gitIsUnchanged(repository *scan) bool {
	return !slices.ContainsFunc(t.repository.differences(repository), func(d difference) bool {
		return d.path != trackerIndex || d.before == nil || d.after == nil || d.before.stamp != d.after.stamp
	})
}

// stampIndex notes in a scan of git's folder how the tracker left its index.
func (t *Tracker) stampIndex(repository *scan) bool {
	var st unix.Stat_t
	if unix.Lstat(filepath.Join(t.ws.gitDir(), trackerIndex), &st) != nil {
		return false
	}
	index := scanned{name: trackerIndex, stamp: stampOf(&st)}
	at, found := slices.BinarySearchFunc(repository.top.entries, trackerIndex, byName)
	if found {
		repository.top.entries[at] = index
	} else {
		repository.top.entries = slices.Insert(repository.top.entries, at, index)
	}
	return true
}

// needsWholeReading reports whether a change can alter how git sees other files,
// or is one that a list of paths cannot carry.
func (t *Tracker) needsWholeReading(d difference) bool {
	cameBack := d.after != nil && slices.ContainsFunc(t.removed,
		func(gone string) bool { return text.Within(d.path, gone) || text.Within(gone, d.path) })
	changedKind := d.before != nil && d.after != nil && (d.before.entries == nil) != (d.after.entries == nil)
	return d.inRepository || cameBack || changedKind || holdsGitsFiles(d.before) || holdsGitsFiles(d.after)
}

func holdsGitsFiles(entry *scanned) bool {
	if entry == nil {
		return false
	}
	return slices.Contains([]string{".git", ".gitignore", ".gitattributes", ".gitmodules"}, entry.name) ||
		slices.ContainsFunc(entry.entries, func(below scanned) bool { return holdsGitsFiles(&below) })
}
