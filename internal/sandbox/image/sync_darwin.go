package image

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncFilesystem syncs them all, since macOS has no call for one.
func syncFilesystem(*os.File) error { return unix.Sync() }
