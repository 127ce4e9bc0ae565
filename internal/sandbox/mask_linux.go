package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// writeMask makes the overlay's layer that takes the hidden paths out of the source. Unlike a mount over
// each path, it hides the names too, costs a call nothing, and leaves the paths free to be written.
func writeMask(m Mount) error {
	mask := Mask(m.Layer)
	if err := os.RemoveAll(mask); err != nil {
		return err
	}
	for _, rel := range m.Hidden {
		path := filepath.Join(mask, rel)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = unix.Mknod(path, unix.S_IFCHR, 0) // overlayfs takes the device 0:0 for a deleted file
		}
		// These two mean that the path, or a folder above it, is hidden already. The list is sorted.
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, unix.ENOTDIR) {
			return err
		}
	}
	return nil
}

// newMasked shows a source without its hidden paths. An overlay that has no upper layer is read-only.
func newMasked(m Mount) (int, error) {
	if err := writeMask(m); err != nil {
		return noTree, err
	}
	dirs, closeAll, err := byDescriptor([]string{Mask(m.Layer), m.Source})
	defer closeAll()
	if err != nil {
		return noTree, err
	}
	return newFilesystem("overlay", "userxattr", "lowerdir="+strings.Join(dirs, ":"))
}
