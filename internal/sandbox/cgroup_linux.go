package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroups is a folder of the v2 hierarchy in which each call gets a cgroup.
type cgroups struct{ parent string }

// cgroup is one call's folder, or "".
type cgroup string

// ownCgroup returns this process's folder in the v2 hierarchy, or "".
func ownCgroup() string {
	data, _ := os.ReadFile("/proc/self/cgroup")
	path, onlyV2 := strings.CutPrefix(strings.TrimSpace(string(data)), "0::")
	if !onlyV2 {
		return ""
	}
	return filepath.Join(cgroupRoot, path)
}

func hasControllers(dir, file string) bool {
	data, _ := os.ReadFile(filepath.Join(dir, file))
	names := strings.Fields(string(data))
	return slices.Contains(names, "memory") && slices.Contains(names, "pids")
}

// delegatedCgroups finds a place for the calls' cgroups, or returns nil. Only a
// cgroup with no process of its own can limit its children.
func delegatedCgroups() *cgroups {
	own := ownCgroup()
	if own == "" || unix.Access(own, unix.W_OK) != nil {
		return nil
	}
	c := &cgroups{own}
	switch parent := filepath.Dir(own); {
	case hasControllers(own, "cgroup.subtree_control"):
	case filepath.Base(own) == selfCgroup || sharesOut(parent, own):
		c.parent = parent
	case !stepAside(own):
		return nil
	}
	c.sweep()
	return c
}

// sharesOut reports whether parent is the user's own, as systemd gives a desktop
// session, and a call beside own would escape none of its limits.
func sharesOut(parent, own string) bool {
	var stat unix.Stat_t
	above := Capacity("/").Memory
	here := readNumber(own + "/memory.max")
	return unix.Stat(parent, &stat) == nil && stat.Uid != 0 && int(stat.Uid) == os.Geteuid() &&
		hasControllers(parent, "cgroup.subtree_control") && here > above
}

const selfCgroup = "chock.self"

// stepAside moves this process down, if it is alone in a cgroup that was delegated to it.
func stepAside(own string) bool {
	self := strconv.Itoa(os.Getpid())
	if members, _ := os.ReadFile(own + "/cgroup.procs"); strings.TrimSpace(string(members)) != self ||
		!hasControllers(own, "cgroup.controllers") {
		return false
	}
	leaf := filepath.Join(own, selfCgroup)
	return os.MkdirAll(leaf, 0o755) == nil && set(leaf, "cgroup.procs", self) == nil && set(own,
		"cgroup.subtree_control", "+memory +pids") == nil
}

func set(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}

// make returns a new cgroup with the limits, and its open folder.
func (c *cgroups) make(l Limits) (cgroup, *os.File, error) {
	const firstProcess, itsThreads = 8 << 20, 16 // what the call's first process takes
	dir, err := os.MkdirTemp(c.parent, fmt.Sprintf("chock.%d.", os.Getpid()))
	if err != nil {
		return "", nil, err
	}
	if l.Memory > 0 {
		err = set(dir, "memory.max", fmt.Sprint(l.Memory+firstProcess))
		_ = set(dir, "memory.swap.max", "0") // a kernel need not count swap
	}
	if l.Processes > 0 {
		err = errors.Join(err, set(dir, "pids.max", fmt.Sprint(l.Processes+itsThreads)))
	}
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil { // runtimes read their limits
		return cgroup(dir), nil, err
	}
	f, err := os.Open(dir)
	return cgroup(dir), f, err
}

// hit returns the limit that the call ran into.
func (g cgroup) hit() Limit {
	if g == "" {
		return ""
	}
	if events, _ := os.ReadFile(string(g) + "/memory.events"); field(events, "oom_kill") > 0 {
		return MemoryLimit
	}
	if events, _ := os.ReadFile(string(g) + "/pids.events"); field(events, "max") > 0 {
		return ProcessLimit
	}
	return ""
}

// remove waits in the background for the call's last process to go.
func (g cgroup) remove() {
	if g == "" {
		return
	}
	go func() {
		for wait := time.Millisecond; wait < time.Minute && errors.Is(unix.Rmdir(string(g)), unix.EBUSY); wait *= 2 {
			time.Sleep(wait)
		}
	}()
}

// sweep removes the empty cgroups of this process, and of any that was killed.
func (c *cgroups) sweep() {
	if c == nil {
		return
	}
	entries, _ := os.ReadDir(c.parent)
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscanf(entry.Name(), "chock.%d.",
			&pid); err == nil && (pid == os.Getpid() || errors.Is(unix.Kill(pid, 0), unix.ESRCH)) {
			_ = unix.Rmdir(filepath.Join(c.parent, entry.Name())) // one that is in use stays
		}
	}
}
