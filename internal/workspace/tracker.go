package workspace

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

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
	// unusual holds the paths of which git's own index knows more than the state's tree does: submodules, files that
	// git is told to leave alone, and tracked files that are missing, which count if they come back even if ignored.
	unusual []string
	// pack, if there is one, holds what the state adds to packedFrom.
	pack       string
	packedFrom State
	// outdated ends the scan that is under way, so that it begins again.
	outdated atomic.Bool
}

const (
	// mostNamed bounds the paths that git is given, and mostChanged the files in and below them.
	mostNamed, mostChanged = 64, 1000
	// mostPacked bounds the pack that is held in memory.
	mostPacked = 4 << 20
)

// NewTracker returns a tracker that has read nothing yet.
func (tr Trees) NewTracker() *Tracker { return &Tracker{ws: tr.w} }

// unusualScript follows stateScript, and prints the unusual paths. It prints a dot if it cannot tell which they are.
const unusualScript = `
unset GIT_INDEX_FILE
git -c core.quotePath=true diff-index --cached --no-renames --name-only --diff-filter=AU "$tree" || echo .
{ git -c core.quotePath=true ls-files -v --stage || echo .; } | grep -v '^H 1[02]0' || [ $? = 1 ] || echo .`

// changesScript takes the last tree, fast-import's commands to delete some paths, and those paths. It prints the tree
// that git add would give, and then a pack of what that adds.
//
// Reading and writing the index of a large project is most of what git add costs. So this index has those paths alone,
// and fast-import puts them in the last tree, of which it reads only the folders above them.
const changesScript = `export GIT_INDEX_FILE=` + callIndex + ` GIT_LITERAL_PATHSPECS=1 LC_ALL=C
last=$1 deletions=$2 && shift 2
update() { git -c core.splitIndex=false -c core.safecrlf=false update-index -z "$@"; }
{ git ls-tree -r -z "$last" -- "$@" || kill $$; } | update --index-info || exit
{ git ls-files -z --cached --others --exclude-standard -- "$@" || kill $$; } |
update --add --remove --replace --stdin || exit
root=$({
	printf 'commit refs/chock\ncommitter <> 0 +0000\ndata 0\nM 040000 %s ""\n%s' "$last" "$deletions"
	{ git ls-files --stage || kill $$; } | while IFS='	' read -r entry path; do
		printf 'M %s %s\n' "${entry% 0}" "$path"
	done
	printf 'ls ""\n\nreset refs/chock\n'
} | git -c core.fsync=none -c fastimport.unpackLimit=1000000 fast-import --quiet --depth=0) || exit
set -- $root
echo "$3"
[ "$3" != "$last" ] || exit 0
set -- "$last" "$3"
` + packChangesScript

// State returns what Workspace.State would.
func (t *Tracker) State(ctx context.Context) (State, error) {
	files, repository, scanErr := t.scan()
	var err error
	if scanErr != nil || !t.readChanges(ctx, files, repository) {
		err = t.readWhole(ctx, scanErr == nil && !t.ws.filler().sparse())
	}
	t.files = files
	t.repository = repository
	if scanErr != nil || err != nil {
		t.Forget()
	}
	return t.state, err
}

// Rescan has a reading that is still looking at the files begin again, so that StateSince can use it.
// Unlike the other methods, it may be called during a reading.
func (t *Tracker) Rescan() { t.outdated.Store(true) }

// StateSince is State for a caller who knows that the files have not changed since some moment.
func (t *Tracker) StateSince(ctx context.Context, moment time.Time) (State, error) {
	if t.repository != nil && t.repository.began.After(moment) {
		return t.state, nil
	}
	return t.State(ctx)
}

// Forget makes the next reading a whole one.
func (t *Tracker) Forget() {
	t.files = nil
	t.repository = nil
}

func (t *Tracker) scan() (files, repository *scan, _ error) {
	for {
		t.outdated.Store(false)
		// Git's folder comes first, so that a git which starts during the long scan does not force a whole reading.
		repository, gitErr := scanFolder(t.ws.gitDir(), "objects", t.repository, &t.outdated)
		files, filesErr := scanFolder(t.ws.Files(), ".git", t.files, &t.outdated)
		if !t.outdated.Load() {
			return files, repository, errors.Join(filesErr, gitErr)
		}
	}
}

// readWhole takes every path for unusual unless it is to list them, as the list may be very long.
func (t *Tracker) readWhole(ctx context.Context, listUnusual bool) error {
	script := stateScript + "\necho ."
	if listUnusual {
		script = stateScript + unusualScript
	}
	state, listing, err := t.ws.trees().readState(ctx, script)
	t.state = state
	t.pack = ""
	t.unusual = nil
	for line := range strings.Lines(listing) {
		name := strings.TrimSuffix(line[strings.IndexByte(line, '\t')+1:], "\n")
		if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
			name = unquoted
		}
		t.unusual = append(t.unusual, name)
	}
	return err
}

// readChanges brings the state up to date, and reports whether it could.
func (t *Tracker) readChanges(ctx context.Context, files, repository *scan) bool {
	if t.files == nil || len(t.repository.differences(repository)) > 0 {
		return false
	}
	changed := t.files.differences(files)
	if len(changed) == 0 {
		return true
	}
	if len(changed) > mostNamed || slices.ContainsFunc(changed, t.needsWholeReading) {
		return false
	}
	var paths []string
	var deletions strings.Builder
	size := 0
	for _, d := range changed {
		paths = append(paths, d.path)
		deletions.WriteString("D " + git.Quote(d.path) + "\n")
		size += d.after.count()
		if d.after == nil {
			t.unusual = append(t.unusual, d.path)
		}
	}
	if size > mostChanged {
		return false
	}
	out := &bounded{limit: mostPacked}
	args := append([]string{t.state.Tree, deletions.String()}, paths...)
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

// needsWholeReading reports whether a change can alter how git sees other files,
// or is one that a list of paths cannot carry.
func (t *Tracker) needsWholeReading(d difference) bool {
	isUnusual := slices.ContainsFunc(t.unusual, func(unusual string) bool {
		return unusual == "." || slices.Contains(gitsFiles, path.Base(unusual)) ||
			text.Within(d.path, unusual) || text.Within(unusual, d.path)
	})
	changedKind := d.before != nil && d.after != nil && (d.before.entries == nil) != (d.after.entries == nil)
	return d.inRepository || isUnusual || changedKind || holdsGitsFiles(d.before) || holdsGitsFiles(d.after)
}

// gitsFiles decide how git sees other files.
var gitsFiles = []string{".git", ".gitignore", ".gitattributes", ".gitmodules"}

func holdsGitsFiles(entry *scanned) bool {
	if entry == nil {
		return false
	}
	return slices.Contains(gitsFiles, entry.name) ||
		slices.ContainsFunc(entry.entries, func(below scanned) bool { return holdsGitsFiles(&below) })
}
