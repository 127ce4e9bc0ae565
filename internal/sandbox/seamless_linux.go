package sandbox

import (
	"bytes"

	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// An unprivileged overlay differs from a plain folder in two ways that builds
// notice: a folder of the original cannot be renamed, and the overlay itself
// cannot be removed. These hide both.

// pathOf reads a path that another process passed to a call, or returns "".
// The path may lead through base, which the caller closes.
func pathOf(pid uint32, dir int32, address uint64) (_ string, base *os.File) {
	memory, err := unix.Open(fmt.Sprintf("/proc/%d/mem", pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", nil
	}
	defer unix.Close(memory)
	buf := make([]byte, unix.PathMax)
	n, _ := unix.Pread(memory, buf, int64(address))
	whole, _, ended := bytes.Cut(buf[:max(n, 0)], []byte{0})
	name := strings.TrimRight(string(whole), "/")
	from := fmt.Sprintf("/proc/%d/fd/%d", pid, dir)
	switch last := path.Base(name); {
	case !ended || last == "." || last == "..":
		return "", nil
	case path.IsAbs(name):
		return name, nil
	case dir == unix.AT_FDCWD:
		from = fmt.Sprintf("/proc/%d/cwd", pid)
	}
	fd, err := unix.Open(from, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", nil
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", fd, name), os.NewFile(uintptr(fd), from)
}

// overlayFolder reports whether dir is a folder in an overlay, and whether it is the overlay's top.
func overlayFolder(dir string) (is, top bool) {
	var stat unix.Statx_t
	var fs unix.Statfs_t
	is = unix.Statx(unix.AT_FDCWD, dir, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &stat) == nil &&
		stat.Mode&unix.S_IFMT == unix.S_IFDIR &&
		unix.Statfs(dir, &fs) == nil && fs.Type == unix.OVERLAYFS_SUPER_MAGIC
	return is, is && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

func isEmptyOverlay(dir string) bool {
	if _, top := overlayFolder(dir); !top {
		return false
	}
	f, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = f.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// makeMovable replaces a folder that the overlay will not rename by a twin that
// it will. If no twin can be made, the folder stays and the rename fails as it would have.
func makeMovable(dir string) {
	// Renaming a folder to itself would succeed without asking the overlay.
	parent, _ := path.Split(dir)
	twin := fmt.Sprint(parent, ".chock-move-", time.Now().UnixNano())
	if is, top := overlayFolder(dir); !is || top {
		return
	}
	err := unix.Rename(dir, twin)
	if errors.Is(err, unix.EXDEV) {
		if err = linkTree(dir, twin); err != nil {
			_ = os.RemoveAll(twin)
			return
		}
		err = os.RemoveAll(dir)
	}
	if err == nil {
		_ = unix.Rename(twin, dir)
	}
}

func linkTree(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return os.Link(from, to)
	}
	if is, top := overlayFolder(from); !is || top {
		return unix.EBUSY
	}
	entries, err := os.ReadDir(from)
	// A folder that cannot be emptied afterwards must stop the work now.
	if err := errors.Join(err, unix.Access(from, unix.W_OK|unix.X_OK), os.Mkdir(to, 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := linkTree(from+"/"+entry.Name(), to+"/"+entry.Name()); err != nil {
			return err
		}
	}
	return errors.Join(os.Chmod(to, info.Mode()), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
