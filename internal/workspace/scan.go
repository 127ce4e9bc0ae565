package workspace

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// tick covers the kernel's coarse clock: a file this new can change again and keep its time.
	tick       = 20 * time.Millisecond
	maxScanned = 200_000
)

// stamp changes whenever its file does, or the names in its folder.
type stamp struct {
	inode       uint64
	size, ctime int64
}

func stampOf(st *unix.Stat_t) stamp { return stamp{st.Ino, st.Size, st.Ctim.Nano()} }

// scanned is a file or a folder at one moment.
type scanned struct {
	name string
	stamp
	// entries are in the order of their names, and nil for a file.
	entries []scanned
}

// scan holds the stamps of all that is below a folder. Taking one costs far less than asking git.
type scan struct {
	top   scanned
	began time.Time
	// settled is the newest timestamp that can be trusted: a later change to a file is sure to give it a newer one.
	settled int64
}

var errTooMany = errors.New("there are too many files to keep track of")

// scanner reads folders on every core. It follows no link.
type scanner struct {
	idle  chan struct{}
	count atomic.Int64
	// skipped is a name at the top that is left out.
	skipped string
	// settled is the earlier scan's value of scan.settled.
	settled int64
	// stop ends the scan early, with a result that is of no use.
	stop *atomic.Bool

	busy sync.WaitGroup
	mu   sync.Mutex
	err  error
}

// scanFolder lists only the folders that have changed since an earlier scan, which may be nil.
func scanFolder(dir, skipped string, earlier *scan, stop *atomic.Bool) (*scan, error) {
	earlier = cmp.Or(earlier, &scan{})
	began := time.Now()
	found := &scan{began: began, settled: began.Add(-tick).UnixNano()}
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	s := &scanner{
		idle:    make(chan struct{}, runtime.GOMAXPROCS(0)),
		skipped: skipped,
		settled: earlier.settled,
		stop:    stop,
	}
	s.fail(s.read(fd, &found.top, &earlier.top))
	s.busy.Wait()
	return found, s.err
}

func (s *scanner) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = cmp.Or(s.err, err)
}

// read fills in a folder's entries, and closes it.
func (s *scanner) read(fd int, folder, earlier *scanned) (err error) {
	dir := os.NewFile(uintptr(fd), folder.name)
	defer dir.Close()
	if s.stop.Load() {
		return nil
	}
	if isTop := folder.name == ""; !isTop && earlier.entries != nil && folder.stamp == earlier.stamp &&
		earlier.ctime <= s.settled {
		folder.entries = slices.Clone(earlier.entries)
	} else if folder.entries, err = s.list(dir, isTop); err != nil {
		return err
	}
	if s.count.Add(int64(len(folder.entries))) > maxScanned {
		return errTooMany
	}
	for i := range folder.entries {
		if err := s.entry(fd, &folder.entries[i], earlier); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) list(dir *os.File, isTop bool) ([]scanned, error) {
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	entries := make([]scanned, 0, len(names))
	for _, name := range names {
		if !isTop || name != s.skipped {
			entries = append(entries, scanned{name: name})
		}
	}
	return entries, err
}

func (s *scanner) entry(parent int, entry, earlierParent *scanned) error {
	var st unix.Stat_t
	if err := unix.Fstatat(parent, entry.name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	entry.stamp = stampOf(&st)
	entry.entries = nil
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return nil
	}
	earlier := cmp.Or(earlierParent.find(entry.name), &scanned{})
	fd, err := unix.Openat(parent, entry.name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	select {
	case s.idle <- struct{}{}:
		s.busy.Go(func() {
			s.fail(s.read(fd, entry, earlier))
			<-s.idle
		})
		return nil
	default:
		return s.read(fd, entry, earlier)
	}
}

func byName(entry scanned, name string) int { return strings.Compare(entry.name, name) }

// find returns the entry with that name, or nil.
func (s *scanned) find(name string) *scanned {
	if i, found := slices.BinarySearchFunc(s.entries, name, byName); found {
		return &s.entries[i]
	}
	return nil
}

// count returns how many files an entry is or holds. The entry may be nil.
func (s *scanned) count() (files int) {
	if s == nil {
		return 0
	}
	if s.entries == nil {
		return 1
	}
	for i := range s.entries {
		files += s.entries[i].count()
	}
	return files
}

// findNear is find for a name that is most likely at a given place, as it is in a folder that has not changed.
func (s *scanned) findNear(i int, name string) *scanned {
	if i < len(s.entries) && s.entries[i].name == name {
		return &s.entries[i]
	}
	return s.find(name)
}

// difference is a path that may have changed between two scans.
// For a folder that came or went, it is all that is below.
type difference struct {
	path string
	// before and after are nil where the path was not there.
	before, after *scanned
	// inRepository is set if a folder above it, other than the top, has a .git.
	inRepository bool
}

// differences compares a scan with a later one.
func (s *scan) differences(later *scan) (all []difference) {
	var compare func(dir string, before, after *scanned, inRepository bool)
	compare = func(dir string, before, after *scanned, inRepository bool) {
		inRepository = inRepository || dir != "" && after.find(".git") != nil
		for i := range before.entries {
			was := &before.entries[i]
			switch now := after.findNear(i, was.name); {
			case now != nil && was.entries != nil && now.entries != nil:
				compare(filepath.Join(dir, was.name), was, now, inRepository)
			case now == nil || now.stamp != was.stamp || was.ctime > s.settled:
				all = append(all, difference{filepath.Join(dir, was.name), was, now, inRepository})
			}
		}
		for i := range after.entries {
			if now := &after.entries[i]; before.findNear(i, now.name) == nil {
				all = append(all, difference{filepath.Join(dir, now.name), nil, now, inRepository})
			}
		}
	}
	compare("", &s.top, &later.top, false)
	return all
}
