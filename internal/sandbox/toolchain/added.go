package toolchain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/secret"
	"chock/internal/base/text"
)

// CheckAdded returns an error if a folder cannot be shown beside the project. Private are Chock's own paths.
func CheckAdded(dir, project string, private []string) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist", dir)
	} else if err != nil {
		return err
	}
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME")) // without a home, there is none to protect
	holds := func(other string) bool { return other != "" && text.Within(other, resolved) }
	isIn := func(other string) bool { return text.Within(resolved, other) || text.Within(dir, other) }
	switch {
	case !isDir(resolved):
		return fmt.Errorf("%s is not a folder; to attach a file, name it with @ in your message", dir)
	case isIn(project):
		return fmt.Errorf("%s is in the project; to bring in what git ignores, use .workspace.binds", dir)
	case holds(home), slices.ContainsFunc(sharedFolders, holds), slices.ContainsFunc(kernelFolders, isIn):
		return fmt.Errorf("%s is too wide to show, or is the system's own; name the folder that the agent needs", dir)
	case slices.ContainsFunc(private, isIn), slices.ContainsFunc(strings.Split(resolved, "/"), secret.IsPrivateFolder):
		return fmt.Errorf("%s may hold keys or logins, so it is never shown", dir)
	}
	return nil
}

var (
	// sharedFolders have files and sockets of every program. The sandbox has its own of each.
	sharedFolders = []string{"/tmp", "/var/tmp"}
	kernelFolders = []string{"/proc", "/sys", "/dev", "/run"}
)

func (f *finder) showAdded() {
	for _, dir := range f.Added {
		if shown := f.show(dir); shown != "" {
			f.rules[shown] = rule{added: true}
		}
	}
}
