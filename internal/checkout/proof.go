package checkout

import (
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/git"
)

// A claim is set if a file on disk is the checkout of a stored entry.
type claim struct {
	file
	stored entry
}

// sameMode reports whether git would take a file of one mode for an entry of another.
func (s Settings) sameMode(onDisk, stored entry) bool {
	switch {
	case onDisk.Mode == stored.Mode:
		return true
	case onDisk.regular() && stored.regular():
		return !s.Bool("core.filemode", true)
	default:
		return onDisk.regular() && stored.Mode == linkMode && !s.Bool("core.symlinks", true)
	}
}

// prove returns the paths whose exact bytes can be had again from the stored entry: they are its bytes, or they are
// what checking it out writes, through the person's line endings and filters.
func (wr writer) prove(s Settings, claims []claim) (map[string]bool, error) {
	proven := map[string]bool{}
	var converted []claim
	for _, one := range claims {
		switch {
		case !one.stored.present() || !s.sameMode(one.entry, one.stored):
		case one.ID == one.stored.ID:
			proven[one.Path] = true
		case one.stored.regular():
			converted = append(converted, one)
		}
	}
	if len(converted) == 0 {
		return proven, nil
	}
	dir, err := os.MkdirTemp("", "chock-proof-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	spare := wr.withIndex(filepath.Join(dir, "index")).WithEnv("GIT_LFS_SKIP_SMUDGE=1")
	stored := make([]file, len(converted))
	for i, one := range converted {
		stored[i] = file{one.Path, one.stored}
	}
	if err := wr.setEntries(spare, stored); err != nil {
		return nil, err
	}
	if _, err := spare.Run("checkout-index", "--all", "--prefix="+dir+"/files/"); err != nil {
		return nil, err
	}
	for _, one := range converted {
		path := filepath.Join(dir, "files", one.Path)
		again, err := wr.read(path)
		if err != nil {
			return nil, err
		}
		proven[one.Path] = again.ID == one.ID || wr.c.LFS().inLFSStore(path, wr.c.path(one.Path))
	}
	return proven, nil
}

// withIndex is git on the checkout's files, with an index of Chock's own.
func (wr writer) withIndex(path string) git.Repo {
	return wr.c.Writable().WithEnv("GIT_INDEX_FILE="+path).WithConfig("core.splitIndex=false", "core.safecrlf=false")
}

// hashFiles returns the ids that git gives to regular files, in order.
func hashFiles(r git.Repo, files []file, options ...string) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	var paths strings.Builder
	for _, f := range files {
		paths.WriteString(git.Quote(f.Path) + "\n")
	}
	args := append([]string{"hash-object", "--stdin-paths"}, options...)
	out, err := r.WithConfig("core.safecrlf=false").Input(paths.String(), args...)
	return strings.Fields(out), err
}

// copyIndex copies the checkout's index, if it has one.
func (wr writer) copyIndex(to string) error {
	if from := filepath.Join(wr.c.AdminDir, "index"); exists(from) {
		return copyFile(from, to)
	}
	return nil
}
