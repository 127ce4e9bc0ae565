package checkout

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// RefList maps the full names of refs to object ids. The value for a symbolic ref is "ref: " and its target.
type RefList map[string]string

// List returns the repository's branches, remote-tracking branches, and the tags that lead to commits.
// A tag of a tree or a blob is left out, because it has no path by which deny_read could judge it.
func (rf Refs) List() (RefList, error) {
	const format = "--format=%(refname)%00%(objectname)%00%(symref)%00%(objecttype)%00%(*objecttype)"
	out, err := rf.c.Run("for-each-ref", format, "refs/heads/", "refs/remotes/", "refs/tags/")
	list := RefList{}
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\x00")
		switch name := fields[0]; {
		case !utf8.ValidString(name) || !slices.Contains(fields[3:], "commit"):
		case fields[2] != "":
			list[name] = symbolicPrefix + fields[2]
		default:
			list[name] = fields[1]
		}
	}
	return list, err
}

const symbolicPrefix = "ref: "

// IsSymbolic reports whether a ref of the list points to another ref.
func (l RefList) IsSymbolic(name string) bool { return strings.HasPrefix(l[name], symbolicPrefix) }

// IDs returns the objects that the refs with a prefix point to, each once.
func (l RefList) IDs(prefix string) (ids []string) {
	for name, id := range l {
		if strings.HasPrefix(name, prefix) && !l.IsSymbolic(name) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Branch returns the commit of a local branch, or "".
func (l RefList) Branch(name string) string { return l[branchPrefix+name] }

// CheckBranchName returns an error unless git accepts a name for a branch.
func (rf Refs) CheckBranchName(name string) error {
	_, valid, err := rf.c.Maybe("check-ref-format", branchPrefix+name)
	if err == nil && (!valid || name == "HEAD" || strings.HasPrefix(name, "-") || !utf8.ValidString(name)) {
		return fmt.Errorf("%q cannot be the name of a branch; see `git help check-ref-format`",
			text.Truncate(name, 100))
	}
	return err
}

// KeepReplaced points a new ref at the old tip of a branch that a session is about to rewrite, and returns the ref.
func (rf Refs) KeepReplaced(owner, tip string) (string, error) {
	ref := ReplacedPrefix + owner + "/" + git.Short(tip)
	return ref, rf.SetRef(ref, tip)
}

// ReplacedPrefix starts the refs that keep the old tips of rewritten branches.
const ReplacedPrefix = "refs/chock-replaced/"
