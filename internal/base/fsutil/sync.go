package fsutil

import "os"

// SyncFolder puts a folder's list of names on disk where it can. A drop box cannot be opened, and some filesystems
// cannot sync a folder.
func SyncFolder(dir string) {
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync()
		_ = d.Close()
	}
}
