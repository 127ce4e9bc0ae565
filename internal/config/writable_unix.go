//go:build linux || darwin

package config

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// canWrite reports whether dir is a folder that the user can write, or could be made as one. It changes nothing.
func canWrite(dir string) bool {
	for dir != filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	// The final dot makes the check fail for a plain file too.
	return unix.Access(dir+"/.", unix.W_OK|unix.X_OK) == nil
}
