package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	harmless = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	noTree   = -1
)

// buildRoot replaces the holder's root with the given mounts. It picks up every
// source first and lets go of the host's tree before placing any, so no link
// in a folder that the agent once wrote can lead it back outside.
func buildRoot(mounts []Mount) (missing []Gap, err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("making mounts private: %w", err)
	}
	staged, err := newStaging()
	if err != nil {
		return nil, fmt.Errorf("making the new root: %w", err)
	}
	for i, m := range mounts {
		tree, err := pickUp(m)
		switch {
		case err == nil || m.Vital:
		case len(m.Hidden) > 0:
			missing = append(missing,
				Gap{Overlay, fmt.Sprintf("%s is empty, as it cannot be shown in part: %v", m.Target, err)})
			tree, err = newFilesystem("tmpfs", "mode=0755")
		case m.Kind == CopyOnWrite:
			missing = append(missing, Gap{Overlay, fmt.Sprintf("%s is read-only: %v", m.Target, err)})
			tree, err = cloneTree(m.Source, harmless|unix.MOUNT_ATTR_RDONLY)
		}
		if err == nil {
			err = staged.put(i, tree)
		}
		if err != nil {
			return nil, fmt.Errorf("opening the source of %s: %w", m.Target, err)
		}
	}
	if err := staged.becomeRoot(); err != nil {
		return nil, fmt.Errorf("changing the root: %w", err)
	}
	return missing, placeAll(staged, mounts)
}

// placeAll puts each mount in its place in the new root.
func placeAll(staged *staging, mounts []Mount) error {
	skeleton := []string{"/"} // writable only until everything has its place
	for i, m := range mounts {
		err := staged.place(i, m)
		if (m.Kind == EmptyDir || m.Kind == EmptyFile) && wasRemoved(m.Target, err) {
			if err := staged.drop(i); err != nil {
				return fmt.Errorf("tidying the new root: %w", err)
			}
			continue
		}
		if err == nil && m.Kind == Private {
			err = blank(m.Target)
		}
		if err != nil {
			return fmt.Errorf("mounting %s: %w", m.Target, err)
		}
		if m.Kind == EmptyDir || m.Kind == Private {
			skeleton = append(skeleton, m.Target)
		}
	}
	if err := os.Remove(stagingDir); err != nil {
		return fmt.Errorf("tidying the new root: %w", err)
	}
	for _, path := range skeleton {
		// A mount goes when the host removes the folder under it.
		if err := makeReadOnly(path); err != nil && !wasRemoved(path, err) {
			return fmt.Errorf("making %s read-only: %w", path, err)
		}
	}
	return nil
}

// wasRemoved reports whether err says only that the host has removed a path since it was found. The kernel says
// EROFS if that was before the attempt to hide it, and ENOENT if it was during the attempt.
func wasRemoved(path string, err error) bool {
	return (errors.Is(err, unix.EROFS) || errors.Is(err, unix.ENOENT)) && isGone(path)
}

func isGone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, os.ErrNotExist)
}

func makeReadOnly(mount string) error {
	return unix.MountSetattr(unix.AT_FDCWD, mount, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// pickUp returns the mount's content as a tree that is attached nowhere.
func pickUp(m Mount) (int, error) {
	switch m.Kind {
	case ReadOnly, Copy:
		if len(m.Hidden) > 0 {
			return newMasked(m)
		}
		return cloneTree(m.Source, harmless|unix.MOUNT_ATTR_RDONLY)
	case Writable, Private:
		return cloneTree(m.Source, harmless)
	case Device, Nodes:
		// Read-only protects the node's owner and mode; the device still takes writes.
		return cloneTree(m.Source, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_RDONLY)
	case EmptyFile:
		return cloneTree("/dev/null", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_RDONLY)
	case EmptyDir:
		return newFilesystem("tmpfs", "mode=0755")
	case CopyOnWrite:
		return newOverlay(m)
	case Proc:
		// A call may mount its own /proc only where a whole one is already in sight.
		return newFilesystem("proc")
	default:
		return noTree, nil
	}
}

func cloneTree(source string, attributes uint64) (int, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return noTree, err
	}
	return fd, unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

func newFilesystem(kind string, options ...string) (int, error) {
	fs, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return noTree, err
	}
	defer unix.Close(fs)
	for _, option := range options {
		if key, value, ok := strings.Cut(option, "="); ok {
			err = unix.FsconfigSetString(fs, key, value)
		} else {
			err = unix.FsconfigSetFlag(fs, key)
		}
		if err != nil {
			return noTree, fmt.Errorf("%s: %w", option, err)
		}
	}
	if err := unix.FsconfigCreate(fs); err != nil {
		return noTree, err
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, harmless)
}

func newOverlay(m Mount) (int, error) {
	upper := Upper(m.Layer)
	work := filepath.Join(m.Layer, "work")
	if err := errors.Join(os.RemoveAll(work), os.MkdirAll(work, 0o700), os.MkdirAll(upper, 0o755)); err != nil {
		return noTree, err
	}
	dirs := []string{upper, work}
	for _, layer := range append([]string{m.Over}, m.Below...) {
		if _, err := os.Stat(Upper(layer)); layer != "" && err == nil {
			dirs = append(dirs, Upper(layer))
		}
	}
	if err := writeMask(m); err != nil {
		return noTree, err
	}
	if len(m.Hidden) > 0 {
		dirs = append(dirs, Mask(m.Layer))
	}
	dirs = append(dirs, m.Source)
	dirs, closeAll, err := byDescriptor(dirs)
	defer closeAll()
	if err != nil {
		return noTree, err
	}
	// Volatile spares the unmount a sync of the whole disk, and leaves a mark in work.
	return newFilesystem("overlay", "userxattr", "volatile", "upperdir="+dirs[0], "workdir="+dirs[1],
		"lowerdir="+strings.Join(dirs[2:], ":"))
}

// byDescriptor names folders so that commas and colons in their paths are not read as syntax.
func byDescriptor(dirs []string) (names []string, closeAll func(), _ error) {
	var opened []int
	closeAll = func() {
		for _, fd := range opened {
			_ = unix.Close(fd)
		}
	}
	for _, dir := range dirs {
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil, closeAll, err
		}
		opened = append(opened, fd)
		names = append(names, fmt.Sprint("/proc/self/fd/", fd))
	}
	return names, closeAll, nil
}
