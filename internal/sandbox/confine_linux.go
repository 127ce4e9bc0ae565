package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"
)

// confine takes a call's first process from the holder's powers to none. Each
// step covers every thread, because builtins run in this very process.
func confine(c confinement) (missing []Gap, err error) {
	unix.CloseOnExec(socketFD)
	if err := attachDevices(c); err != nil {
		return nil, fmt.Errorf("attaching devices: %w", err)
	}
	for _, m := range c.Mounts {
		if err := mountForCall(m, c); err != nil {
			return nil, fmt.Errorf("mounting %s: %w", m.Target, err)
		}
	}
	if c.View != nil {
		if err := applyView(*c.View, c.Private); err != nil {
			return nil, err
		}
	}
	if err := c.Container.enterRoot(); err != nil {
		return nil, err
	}
	if err := c.Limits.setRlimits(); err != nil {
		return nil, fmt.Errorf("setting limits: %w", err)
	}
	if _, _, errno := psx.Syscall3(unix.SYS_CAPSET,
		uintptr(unsafe.Pointer(&capHeader)), uintptr(unsafe.Pointer(&noCapabilities)), 0); errno != 0 {
		return nil, fmt.Errorf("dropping capabilities: %w", errno)
	}
	if err := ll.AllThreadsPrctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("setting no_new_privs: %w", err)
	}
	if version, err := ll.LandlockGetABIVersion(); errors.Is(err, unix.EOPNOTSUPP) {
		missing = append(missing, Gap{Landlock, "the kernel has it, but did not start it"})
	} else if err != nil {
		missing = append(missing, Gap{Landlock, err.Error()})
	} else if version < 2 {
		missing = append(missing, Gap{Landlock, "its first version forbids moving files between folders"})
	} else if err := restrictPaths(c.Access); err != nil {
		return nil, fmt.Errorf("applying Landlock: %w", err)
	}
	if _, err := installFilter(boundaryFilter(c.Debug),
		unix.SECCOMP_FILTER_FLAG_TSYNC|unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH); err != nil {
		missing = append(missing, Gap{Seccomp, err.Error()})
	}
	// This keeps the program out of this process: its memory, its descriptors and each of its threads. The kernel
	// makes the same check for ptrace, process_vm_writev and /proc, and only a capability would pass it.
	return missing, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// These are package variables so that they cannot move while threads read them.
var (
	capHeader      = unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	noCapabilities [2]unix.CapUserData
)

func mountForCall(m Mount, c confinement) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV
	switch m.Kind {
	case Proc:
		if c.Root {
			return unix.Mount("proc", m.Target, "proc", flags|unix.MS_NOEXEC|unix.MS_RDONLY, "")
		}
		return unix.Mount("proc", m.Target, "proc", flags|unix.MS_NOEXEC, "")
	case Terminals:
		return unix.Mount("devpts", m.Target, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC,
			"newinstance,ptmxmode=0666,mode=0620")
	case Scratch:
		mount := func() error {
			return unix.Mount("tmpfs", m.Target, "tmpfs", flags, fmt.Sprint("mode=1777,size=", c.Limits.Memory))
		}
		if c.Container != nil { // what is there is the image's
			return mount()
		}
		return keepInSight(m.Target, mount)
	case Nodes:
		return unix.Unmount(m.Target, unix.MNT_DETACH)
	case Blank:
		if info, err := os.Lstat(m.Target); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		return freeze(m.Source, m.Target)
	default:
		return freeze(m.Target, m.Target)
	}
}

// keepInSight covers a folder, and mounts again what was in it, such as a project that lies in /dev/shm.
func keepInSight(dir string, cover func() error) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	trees := map[string]int{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		trees[path], err = unix.OpenTree(unix.AT_FDCWD, path,
			unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW)
		if err != nil {
			return err
		}
	}
	if err := cover(); err != nil {
		return err
	}
	for path, tree := range trees {
		if err := place(Mount{Target: path}, tree); err != nil {
			return err
		}
	}
	return nil
}

func freeze(source, path string) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source,
		unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH,
		&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func restrictPaths(a access) error {
	return landlock.V9.BestEffort().RestrictPaths(
		landlock.RODirs(a.Read...),
		// A call may have renamed the parent of a mount; that only narrows the next one.
		landlock.RWDirs(a.Write...).WithRefer().WithIoctlDev().WithResolveUnix().IgnoreIfMissing(),
		landlock.RWFiles(a.Devices...).WithIoctlDev().IgnoreIfMissing(),
	)
}
