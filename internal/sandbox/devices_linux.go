package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// attachDevices gives the call a /dev of its own, with more nodes than the session's.
func attachDevices(c confinement) error {
	if len(c.Devices) == 0 {
		return nil
	}
	mounts, err := sessionDevices()
	i := slices.IndexFunc(c.Mounts, func(m Mount) bool { return m.Kind == Nodes })
	if i < 0 || err != nil {
		return errors.Join(err, errors.New("the host's nodes are out of reach"))
	}
	for _, node := range c.Devices {
		mounts = append(mounts,
			Mount{Kind: Device, Source: filepath.Join(c.Mounts[i].Target, node), Target: filepath.Join("/dev", node)})
	}
	trees := make([]int, len(mounts))
	for i, m := range mounts {
		if trees[i], err = pickUp(m); errors.Is(err, unix.ENOENT) {
			mounts[i].Kind = Frozen // unplugged just now, so there is nothing to place
		} else if err != nil {
			return err
		}
	}
	for i, m := range mounts {
		if err := place(m, trees[i]); err != nil {
			return err
		}
	}
	return makeReadOnly("/dev")
}

// sessionDevices returns the mounts that make /dev again as it is.
func sessionDevices() ([]Mount, error) {
	mounts := []Mount{{Kind: EmptyDir, Target: "/dev"}}
	entries, err := os.ReadDir("/dev")
	for _, entry := range entries {
		path := "/dev/" + entry.Name()
		m := Mount{Kind: Device, Source: path, Target: path}
		if entry.Type() == fs.ModeSymlink {
			m.Kind = Symlink
			if m.Source, err = os.Readlink(path); err != nil {
				return nil, err
			}
		}
		mounts = append(mounts, m)
	}
	return mounts, err
}
