package sandbox

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Capacity returns all that the machine has of each resource, for a sandbox that keeps its files in dir.
func Capacity(dir string) Limits {
	var info unix.Sysinfo_t
	var nproc unix.Rlimit
	var fs unix.Statfs_t
	_ = unix.Sysinfo(&info)
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &nproc) // neither can fail
	for unix.Statfs(dir, &fs) != nil && dir != "/" {
		dir = filepath.Dir(dir)
	}
	disk := int64(fs.Blocks) * fs.Bsize
	all := Limits{
		Memory: int64(info.Totalram) * int64(info.Unit),
		Processes: min(int64(min(nproc.Cur, math.MaxInt64)), readNumber("/proc/sys/kernel/pid_max"),
			readNumber("/proc/sys/kernel/threads-max")),
		FileSize: disk, Scratch: disk,
	}
	// A container, or a service, has less than the machine.
	for dir := ownCgroup(); strings.HasPrefix(dir, cgroupRoot); dir = filepath.Dir(dir) {
		all.Memory = min(all.Memory, readNumber(dir+"/memory.max"))
		all.Processes = min(all.Processes, readNumber(dir+"/pids.max"))
	}
	return all
}

// readNumber reads one of the kernel's limits. One that is missing, or "max", is no limit.
func readNumber(path string) int64 {
	data, _ := os.ReadFile(path)
	n, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	if err != nil {
		return math.MaxInt64
	}
	return n
}

// field reads the number after a name, in a file of the kernel's with a pair on each line.
func field(data []byte, name string) int64 {
	for line := range strings.Lines(string(data)) {
		if args := strings.Fields(line); len(args) > 1 && args[0] == name {
			n, _ := strconv.ParseInt(args[1], 10, 64)
			return n
		}
	}
	return 0
}

func (l Limits) setRlimits() error {
	rlimits := map[int]int64{}
	if l.FileSize > 0 {
		rlimits[unix.RLIMIT_FSIZE] = l.FileSize
	}
	// This one only backs up the real limit, since it counts all calls together and spares root.
	// Before Linux 5.14 it counts the user's other processes too.
	if l.Processes > 0 && kernelAtLeast(5, 14) {
		rlimits[unix.RLIMIT_NPROC] = 2*l.Processes + 512
	}
	for resource, most := range rlimits {
		var r unix.Rlimit
		if err := unix.Getrlimit(resource, &r); err != nil {
			return err
		}
		r.Cur = min(r.Cur, uint64(most))
		r.Max = min(r.Max, uint64(most))
		if err := unix.Setrlimit(resource, &r); err != nil {
			return err
		}
	}
	return nil
}

func kernelAtLeast(major, minor int) bool {
	var name unix.Utsname
	var got [2]int
	_ = unix.Uname(&name) // it cannot fail
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &got[0], &got[1])
	return got[0] > major || got[0] == major && got[1] >= minor
}
