package git

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Commit resolves a name to a commit, or to "" if there is none.
func (r Repo) Commit(name string) (string, error) {
	id, _, err := r.Maybe("rev-parse", "--quiet", "--verify", name+"^{commit}")
	return id, err
}

// Commits resolves some names with one command, and leaves out those that name no commit.
func (r Repo) Commits(names ...string) (ids []string, _ error) {
	var input strings.Builder
	for _, name := range names {
		if !strings.Contains(name, "\n") { // no ref has one
			input.WriteString(name + "^{commit}\n")
		}
	}
	out, err := r.Input(input.String(), "cat-file", "--batch-check=%(objectname)")
	for line := range strings.SplitSeq(out, "\n") {
		if line != "" && !strings.Contains(line, " ") { // git answers "NAME missing"
			ids = append(ids, line)
		}
	}
	return ids, err
}

// Contains reports whether ancestor is in commit's history. Nothing, written "", is in every history.
func (r Repo) Contains(commit, ancestor string) (bool, error) {
	if commit == "" || ancestor == "" {
		return ancestor == "", nil
	}
	_, yes, err := r.Maybe("merge-base", "--is-ancestor", ancestor, commit)
	return yes, err
}

// Tree returns a name for commit's files: itself, or for "" the empty tree.
func (r Repo) Tree(commit string) (string, error) {
	if commit != "" {
		return commit, nil
	}
	return r.Run("hash-object", "-t", "tree", "/dev/null")
}

// Changed lists the paths that differ between two commits or trees.
func (r Repo) Changed(from, to string) ([]string, error) {
	from, err := r.Tree(from)
	if err != nil {
		return nil, err
	}
	out, err := r.WithoutIndex().Run("diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
	return SplitZ(out), err
}

// SplitZ splits the output of a command run with -z.
func SplitZ(out string) []string {
	return slices.DeleteFunc(strings.Split(out, "\x00"), func(s string) bool { return s == "" })
}

// StatusArgs ask for the uncommitted paths, in the form that StatusPaths reads.
var StatusArgs = []string{"status", "--porcelain", "-z", "--no-renames"}

// StatusPaths returns the paths in the output of StatusArgs.
func StatusPaths(out string) []string {
	var paths []string
	for _, entry := range SplitZ(out) {
		if len(entry) > 3 {
			paths = append(paths, entry[3:])
		}
	}
	return paths
}

// Short abbreviates an object's id.
func Short(id string) string { return id[:min(len(id), 10)] }

// Quote writes a value as git reads it in a config file, a list of alternates or a list of paths.
func Quote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}

// Revisions selects what id has and the others lack, for --revs or --stdin. An empty other is skipped.
func Revisions(id string, others ...string) string {
	lines := id + "\n"
	for _, other := range others {
		if other != "" {
			// Git leaves out a commit's files only if it is compared with another commit, and id may be a tree.
			lines += "^" + other + "\n^" + other + "^{tree}\n"
		}
	}
	return lines
}

// Whole checks that every object reachable from id exists. It skips the objects that the other commits reach too.
func (r Repo) Whole(id string, others ...string) error {
	_, err := r.Input(Revisions(id, others...), "rev-list", "--objects", "--quiet", "--stdin")
	return err
}

// AddsSparse reports whether `git add` takes --sparse. From 2.34 it needs that for a path outside a sparse checkout.
var AddsSparse = sync.OnceValue(func() bool {
	out, _ := Repo{Dir: "/"}.Run("version") // without git, the next command says so
	var major, minor int
	_, _ = fmt.Sscanf(out, "git version %d.%d", &major, &minor)
	return major > 2 || minor >= 34
})
