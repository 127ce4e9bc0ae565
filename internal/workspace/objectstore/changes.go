package objectstore

import (
	"fmt"
	"strings"

	"chock/internal/base/git"
)

// Change is a file as a commit left it.
type Change struct {
	Path, Mode, ID string
	// Modified is set if the path was there before.
	Modified bool
}

// IsBlob is false for a deletion and for a submodule.
func (c Change) IsBlob() bool { return c.Mode != "000000" && c.Mode != "160000" }

// Changes lists what each commit of some revisions changes. Of a merge, that is what differs from every parent.
func Changes(r git.Repo, revisions string) ([]Change, error) {
	raw, err := r.Input(revisions, "log", "--format=", "--raw", "-z", "-c", "--root", "--no-renames", "--no-abbrev",
		"--no-show-signature", "--ignore-missing", "--stdin")
	if err != nil {
		return nil, err
	}
	return parseRaw(raw)
}

// Differences lists what one tree changes of another.
func Differences(r git.Repo, from, to string) ([]Change, error) {
	raw, err := r.Run("diff-tree", "-r", "-z", "--no-renames", from, to)
	if err != nil {
		return nil, err
	}
	return parseRaw(raw)
}

func parseRaw(raw string) (changes []Change, _ error) {
	for fields := git.SplitZ(raw); len(fields) > 0; {
		entry := strings.TrimLeft(fields[0], "\n")
		if entry == "" { // this parts two commits
			fields = fields[1:]
			continue
		}
		// An entry has a colon for each parent, then the modes, the objects and the status. The commit's own come last.
		args := strings.Fields(strings.TrimLeft(entry, ":"))
		if entry[0] != ':' || len(fields) < 2 || len(args) < 5 {
			return nil, fmt.Errorf("git printed %q in place of a change", entry)
		}
		versions := len(args) / 2
		changes = append(changes,
			Change{Path: fields[1], Mode: args[versions-1], ID: args[2*versions-1], Modified: args[0] != "000000"})
		fields = fields[2:]
	}
	return changes, nil
}
