package sandbox

import (
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// slack lets a call that starts over the limit clear up, and commit.
const slack = 1 << 20

// disk holds a session to its scratch limit. No unprivileged quota exists, and
// a tmpfs would not outlast the run, so it counts. Counting is slow, so it
// waits until the filesystem has filled by enough to matter.
type disk struct {
	limit int64
	dirs  []string
	since string

	mu sync.Mutex
	// used is the last count, and grown what the filesystem has gained since.
	used, grown, free int64
	counted           time.Time
	took              time.Duration
}

func (d *disk) plan(spec Spec) {
	d.limit = spec.Limits.Scratch
	d.since = spec.Since
	for _, m := range spec.Mounts {
		if (m.Kind == Writable || m.Kind == Private) && !slices.Contains(d.dirs, m.Source) {
			d.dirs = append(d.dirs, m.Source)
		} else if m.Kind == CopyOnWrite {
			d.dirs = append(d.dirs, Upper(m.Layer))
		}
	}
}

// watch calls stop if the call passes a limit. The function that it returns ends the watch, and names that limit.
func (d *disk) watch(stop func()) func() Limit {
	if d.limit == 0 || len(d.dirs) == 0 {
		return func() Limit { return "" }
	}
	used, free := d.look(false)
	mostUsed := max(d.limit, used+slack)
	leastFree := min(Reserve, free-slack)
	passed := func(used, free int64) Limit {
		switch {
		case used > mostUsed:
			return ScratchLimit
		case free < leastFree:
			return DiskReserve
		}
		return ""
	}
	ended := make(chan struct{})
	verdict := make(chan Limit, 1)
	go func() {
		for {
			select {
			case <-ended:
				verdict <- passed(d.look(true))
				return
			case <-time.After(pause(min(mostUsed-used, free-leastFree), bytesPerSecond)):
			}
			used, free = d.look(false)
			if passed(used, free) != "" {
				stop()
				verdict <- passed(used, free)
				return
			}
		}
	}()
	return func() Limit {
		close(ended)
		return <-verdict
	}
}

func (d *disk) look(last bool) (used, free int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var stat unix.Statfs_t
	if unix.Statfs(d.dirs[0], &stat) != nil || stat.Blocks == 0 {
		stat.Bavail = 1 << 40
		stat.Bsize = 1 // it cannot say, so only the count guards it
	}
	free = int64(stat.Bavail) * stat.Bsize
	d.grown += max(d.free-free, 0)
	d.free = free
	// Another program's deletions can hide growth, which matters only near the limit.
	near := d.limit-d.used < 1<<30 && (last || time.Since(d.counted) > 10*d.took)
	if near || d.grown > max(d.limit-d.used, slack) {
		start := time.Now()
		d.used = d.count()
		d.grown = 0
		d.counted = time.Now()
		d.took = time.Since(start)
	}
	return d.used, free
}

// count goes by the time of a file's last change, which a program cannot set.
func (d *disk) count() (total int64) {
	var mark syscall.Stat_t
	_ = syscall.Stat(d.since, &mark) // without it, every file counts
	for _, dir := range d.dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			var stat syscall.Stat_t
			if syscall.Lstat(path, &stat) == nil && stat.Ctim.Nano() > mark.Ctim.Nano() {
				total += stat.Blocks * 512 / max(int64(stat.Nlink), 1)
			}
			return nil
		})
	}
	return total
}
