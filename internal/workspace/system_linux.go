package workspace

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// birth names a folder in a way that a move keeps, and that a new folder at its path does not share.
// It returns "" if the file system records no birth, since an inode's number alone is soon used again.
func birth(dir string) string {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_INO|unix.STATX_BTIME, &info)
	if err != nil || info.Mask&unix.STATX_BTIME == 0 || info.Btime.Sec == 0 {
		return ""
	}
	return fmt.Sprintf("%d@%d.%09d", info.Ino, info.Btime.Sec, info.Btime.Nsec)
}

// renameIfFree moves a file or folder into an open folder, unless that has something of the name.
func renameIfFree(from string, folder int, name string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, folder, name, unix.RENAME_NOREPLACE)
}
