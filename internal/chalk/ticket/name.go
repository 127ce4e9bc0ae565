// Package ticket drives Chock sessions through a spec's checkpoints, to a pull request or to detention.
//
// An agent's word counts for nothing here. Its files become a commit, the rubric runs on that
// commit in another sandbox, and only then does the ticket's branch move. What a run must
// remember is in its run files, so that the database may go away.
package ticket

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"chock/internal/base/text"
)

// Name is a ticket's name. It is safe in a path, a ref and a command.
type Name string

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// ParseName checks a name that a person typed.
func ParseName(s string) (Name, error) {
	if !validName.MatchString(s) || strings.Contains(s, "..") ||
		slices.Contains([]string{".", ".lock", ".notes"}, path.Ext(s)) {
		return "", fmt.Errorf("%q cannot be a ticket's name; "+
			"use up to 64 letters, digits, dashes, underscores and single dots, "+
			"starting with a letter or digit and not ending in a dot, .lock or .notes, such as PROJ-12",
			text.Truncate(s, 80))
	}
	return Name(s), nil
}

// The kinds of a ticket's branches.
const (
	home      = "chalk"
	detention = "detention"
	tutoring  = "tutoring"
)

// Branch is where the ticket begins, and its one branch on the remote.
func (n Name) Branch() string { return home + "/" + string(n) }

// Spec is the path of its spec.
func (n Name) Spec() string { return "specs/" + string(n) + ".md" }

func (n Name) notes() string { return "specs/" + string(n) + ".notes.md" }

var dated = regexp.MustCompile(`^(.+)-\d{10}(-\d{1,4})?$`)

// OfBranch returns the ticket that a branch belongs to, and the branch's kind. Both are "" for any other.
func OfBranch(branch string) (_ Name, kind string) {
	kind, rest, _ := strings.Cut(branch, "/")
	if m := dated.FindStringSubmatch(rest); m != nil && kind != home {
		rest = m[1]
	}
	if name, err := ParseName(rest); err == nil && (kind == home || kind == detention || kind == tutoring) {
		return name, kind
	}
	return "", ""
}
