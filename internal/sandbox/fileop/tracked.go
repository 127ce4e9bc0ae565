package fileop

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"chock/internal/base/git"
)

// tracked asks git for the files below root that it tracks. Outside git there are none.
func tracked(root string) ([]string, error) {
	if _, err := os.Lstat(".git"); err != nil || path.IsAbs(root) {
		return nil, nil //nolint:nilerr // the project is not in git
	}
	out, err := exec.Command("git", slices.Concat(git.Quiet, []string{"ls-files", "-z", "--recurse-submodules"})...).
		Output()
	return git.SplitZ(string(out)), err
}

// hiddenAmong returns the files that are there, and lie at or below a path that the walk passed by.
func hiddenAmong(tracked []string, skipped map[string]bool) (hidden []file) {
	for _, name := range slices.Compact(tracked) {
		above := name
		for !skipped[above] && strings.Contains(above, "/") {
			above = above[:strings.LastIndexByte(above, '/')]
		}
		if !skipped[above] {
			continue
		}
		if info, err := os.Lstat(name); err == nil && !info.IsDir() {
			hidden = append(hidden, file{name, info.Mode().Type()})
		}
	}
	return hidden
}
