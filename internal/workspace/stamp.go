package workspace

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"chock/internal/text"
)

// Stamp sums up the names and change times of a workspace's files. It costs far less than
// asking git. Two equal stamps mean equal states, unless they are empty.
type Stamp string

const (
	// tick covers the kernel's coarse clock: a file this new can change again and keep its time.
	tick       = 20 * time.Millisecond
	maxStamped = 200_000
)

// Stamp returns "" where it cannot be sure.
func (w *Workspace) Stamp() Stamp {
	sum, count, recent := sha256.New(), 0, time.Now().Add(-tick).UnixNano()
	objects := filepath.Join(w.gitDir(), "objects")
	for _, root := range []string{w.Files(), w.gitDir()} {
		err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			var st syscall.Stat_t
			switch count++; {
			case path == objects && err == nil && d.IsDir():
				return fs.SkipDir
			case err != nil || d.IsDir() && count <= maxStamped:
				return err
			case count > maxStamped || syscall.Lstat(path, &st) != nil || st.Ctim.Nano() > recent:
				return fs.ErrInvalid
			}
			_, err = fmt.Fprintf(sum, "%s\x00%d %d %d\x00", path, st.Ino, st.Size, st.Ctim.Nano())
			return err
		})
		if err != nil {
			return ""
		}
	}
	return Stamp(sum.Sum(nil))
}

// FlakeVersion changes whenever the flake's files do. It is "" if the workspace has no flake.
func (w *Workspace) FlakeVersion() string {
	dirs, version := []string{w.Files()}, ""
	if w.Overlay() {
		dirs = append(dirs, w.Project.Root)
	}
	for _, dir := range dirs {
		version += text.Versions(dir, "flake.nix", "flake.lock")
	}
	if !strings.Contains(version, "flake.nix") {
		return ""
	}
	return version
}
