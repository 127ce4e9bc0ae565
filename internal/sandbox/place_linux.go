package sandbox

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func place(m Mount, tree int) error {
	if m.Kind == Frozen || m.Kind == Blank {
		return nil
	}
	if err := makeDirs(filepath.Dir(m.Target)); err != nil {
		return err
	}
	switch {
	case m.Kind == Symlink:
		return errors.Join(os.RemoveAll(m.Target), os.Symlink(m.Source, m.Target))
	case m.Kind == Text:
		err := errors.Join(os.RemoveAll(m.Target), create(m.Target, 0o644, bytes.NewReader(m.Content)))
		if errors.Is(err, unix.EFBIG) {
			return os.Remove(m.Target) // under a tiny ulimit -f, only the programs that need the file fail
		}
		return err
	case m.Kind == Cover:
		return cover(m)
	case m.Kind == Copy:
		return copyOnce(os.NewFile(uintptr(tree), m.Source), m.Target)
	case tree == noTree:
		return makeDirs(m.Target)
	}
	defer unix.Close(tree)
	var source unix.Stat_t
	err := unix.Fstat(tree, &source)
	if err == nil && source.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = makeDirs(m.Target)
	} else if err == nil {
		if err = unix.Mknod(m.Target, unix.S_IFREG|0o644, 0); errors.Is(err, unix.EEXIST) {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, m.Target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func cover(m Mount) error {
	if info, err := os.Lstat(m.Target); err != nil || info.IsDir() {
		return nil // an earlier run removed it
	}
	const file = "/cover" // it needs a name only until it is mounted
	if err := create(file, 0o444, bytes.NewReader(m.Content)); err != nil {
		return err
	}
	tree, err := cloneTree(file, harmless|unix.MOUNT_ATTR_RDONLY)
	if err != nil {
		return err
	}
	return errors.Join(attach(tree, m.Target), os.Remove(file))
}

func copyOnce(source *os.File, target string) error {
	defer source.Close()
	info, err := source.Stat()
	if err == nil {
		err = create(target, info.Mode().Perm()|0o200, source)
	}
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	return err
}

func create(path string, mode os.FileMode, content io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// makeDirs makes path a real folder. A link in the way, which an earlier run
// could have left to steer a mount, is removed.
func makeDirs(path string) error {
	if path == "/" || isRealDir(path) {
		return nil
	}
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err == nil && info.IsDir() {
		return nil
	}
	if err == nil && info.Mode()&os.ModeSymlink != 0 {
		if err := os.Remove(path); err != nil {
			return err
		}
	} else if err == nil { // a file may be work, so it is kept
		if err := os.Rename(path, path+".was-in-the-way"); err != nil {
			return err
		}
	}
	return os.MkdirAll(path, 0o755) // another session may be making it too, in the build cache
}

// isRealDir reports whether path leads to a folder through no link.
func isRealDir(path string) bool {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return false
	}
	return unix.Close(fd) == nil
}
