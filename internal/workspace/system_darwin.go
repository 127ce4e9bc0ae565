package workspace

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// birth names a folder in a way that a move keeps, and that a new folder at its path does not share.
// It returns "" if the file system records no birth.
func birth(dir string) string {
	var info unix.Stat_t
	if err := unix.Stat(dir, &info); err != nil || info.Btim.Sec <= 0 {
		return ""
	}
	return fmt.Sprintf("%d@%d.%09d", info.Ino, info.Btim.Sec, info.Btim.Nsec)
}

// renameIfFree moves a file or folder into an open folder, unless that has something of the name.
func renameIfFree(from string, folder int, name string) error {
	return unix.RenameatxNp(unix.AT_FDCWD, from, folder, name, unix.RENAME_EXCL)
}
