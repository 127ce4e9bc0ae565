package fileop

import (
	"cmp"
	"path"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// opener opens and reads one file after another, most of them in the same folder as the last. A search of small files
// spends two thirds of its time in the kernel, so this makes three system calls for each, where os.File makes seven.
// They are raw, because the scheduler would otherwise hand the processor to another thread during many of them.
type opener struct {
	// folder is the open folder's path, or "", and folderFD its descriptor.
	folder   string
	folderFD int
	// fullReads is set if the folder's filesystem gives less than was asked for only at the end of a file.
	fullReads bool
	name      []byte
}

// diskFilesystems have full reads. The files of /proc and of some FUSE servers come in pieces.
var diskFilesystems = []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC}

func (o *opener) enter(folder string) error {
	o.close()
	fd, err := unix.Open(folder, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	var fs unix.Statfs_t
	o.fullReads = unix.Fstatfs(fd, &fs) == nil && slices.Contains(diskFilesystems, uint32(fs.Type))
	o.folder = folder
	o.folderFD = fd
	return nil
}

func (o *opener) close() {
	if o.folder != "" {
		closeFD(o.folderFD)
		o.folder = ""
	}
}

// open returns a descriptor for closeFD.
func (o *opener) open(file string) (int, error) {
	folder, name := path.Split(file)
	if folder := cmp.Or(folder, "."); folder != o.folder {
		if err := o.enter(folder); err != nil {
			return -1, err
		}
	}
	o.name = append(append(o.name[:0], name...), 0)
	fd, _, errno := unix.RawSyscall(unix.SYS_OPENAT, uintptr(o.folderFD), uintptr(unsafe.Pointer(&o.name[0])),
		unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC)
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// fill reads into buf, after the bytes that it holds already, until it is full or the file ends.
func (o *opener) fill(fd int, buf []byte, held int) (_ int, atEnd bool, _ error) {
	for held < len(buf) {
		n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(fd), uintptr(unsafe.Pointer(&buf[held])),
			uintptr(len(buf)-held))
		if errno == unix.EINTR {
			continue
		}
		if errno != 0 {
			return held, true, errno
		}
		held += int(n)
		if n == 0 || o.fullReads && held < len(buf) {
			return held, true, nil
		}
	}
	return held, false, nil
}

func closeFD(fd int) { _, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }
