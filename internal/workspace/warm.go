package workspace

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"chock/internal/base/git"
	"chock/internal/workspace/toolmade"
)

// Make, ninja and cargo take an output for fresh if it is newer than its sources. A new checkout is newer than all
// that the person has built, so each file that has the same bytes as theirs gets the time of theirs. Every other file
// stays new, and a build inside then does just what it would do outside after the same edits.

// builds lists the person's build folders that a checkout shows.
func (w *Workspace) builds() []Made {
	return slices.DeleteFunc(w.shownMade(), func(m Made) bool { return m.Kind != toolmade.Build || !m.IsDir })
}

// isWarm reports whether the checkout's files get the times of the person's.
func (w *Workspace) isWarm() bool {
	// Where configure was run in place, make would otherwise run the autotools again.
	isConfigured := slices.ContainsFunc(w.shownMade(),
		func(m Made) bool { return path.Base(m.Path) == "config.status" })
	return !w.Reused && !w.Project.plain && (isConfigured || len(w.builds()) > 0)
}

// warm dates the files of a new checkout. Any error leaves a file new, which only costs a build some time.
func (fl filler) warm() {
	w := fl.w
	if !w.isWarm() {
		return
	}
	root, err := os.OpenRoot(w.Files()) // so that no link of the commit's leads outside
	if err != nil {
		return
	}
	defer root.Close()
	files := w.Project.files
	var workers sync.WaitGroup
	for some := range slices.Chunk(files, len(files)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			buffer := make([]byte, 128<<10)
			for _, file := range some {
				if modified, same := sameFile(root, w.Project.Root, file, buffer); same {
					_ = root.Chtimes(file, time.Time{}, modified)
				}
			}
		})
	}
	workers.Wait()
	// Otherwise each git in the sandbox would read every file again.
	r := git.Private(w.gitDir(), w.Files()).
		WithEnv("GIT_OBJECT_DIRECTORY=" + filepath.Join(w.Project.CommonDir, "objects"))
	r.Hold = w.lock
	_, _ = r.Run("update-index", "-q", "--ignore-submodules", "--refresh")
}

// sameFile compares the bytes, because git's index can be told to overlook a change. It returns the time of the
// person's file.
func sameFile(checkout *os.Root, project, file string, buffer []byte) (time.Time, bool) {
	const flags = os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	theirs, err := os.OpenFile(filepath.Join(project, file), flags, 0)
	if err != nil {
		return time.Time{}, false
	}
	defer theirs.Close()
	// The time is taken after the bytes, so that a file which is saved meanwhile is new.
	if info, err := checkout.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return time.Time{}, false
	}
	ours, err := checkout.Open(file)
	if err != nil {
		return time.Time{}, false
	}
	defer ours.Close()
	if !sameBytes(ours, theirs, buffer) {
		return time.Time{}, false
	}
	info, err := theirs.Stat()
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

func sameBytes(a, b io.Reader, buffer []byte) bool {
	left := buffer[:len(buffer)/2]
	right := buffer[len(buffer)/2:]
	for {
		n, errA := io.ReadFull(a, left)
		m, errB := io.ReadFull(b, right)
		if !bytes.Equal(left[:n], right[:m]) {
			return false
		}
		if errA != nil || errB != nil {
			return isEnd(errA) && isEnd(errB)
		}
	}
}

//nolint:errorlint // io.ReadFull returns these two bare
func isEnd(err error) bool { return err == io.EOF || err == io.ErrUnexpectedEOF }

// buildTimes holds the change times of the paths that show a build in the person's build folders.
type buildTimes map[string]int64

func (w *Workspace) buildTimesFile() string { return filepath.Join(w.Dir, "builds.json") }

// readBuildTimes takes the top of each build folder, and the folders just below. Every build writes to one of them:
// .ninja_log, CMakeFiles, debug/deps, or the like.
func (w *Workspace) readBuildTimes() buildTimes {
	const mostEntries, mostRead, mostWatched, levels = 100, 800, 150, 4
	times := buildTimes{}
	for _, build := range w.builds() {
		queue := []string{build.Path}
		read := 0
		for i := 0; i < len(queue) && i < mostWatched; i++ {
			rel := queue[i]
			times[rel] = changedAt(filepath.Join(w.Project.Root, rel))
			if strings.Count(strings.TrimPrefix(rel, build.Path), "/") == levels || read > mostRead {
				continue
			}
			entries, whole := readSome(filepath.Join(w.Project.Root, rel), mostEntries)
			read += len(entries)
			for _, entry := range entries {
				if whole && entry.IsDir() || i == 0 {
					queue = append(queue, path.Join(rel, entry.Name()))
				}
			}
		}
	}
	return times
}

func changedAt(file string) int64 {
	var st unix.Stat_t
	if unix.Lstat(file, &st) != nil {
		return 0
	}
	return st.Ctim.Nano()
}

// noteBuilds records the state of the person's build folders, before a new checkout's files are written.
func (fl filler) noteBuilds() error {
	if len(fl.w.builds()) == 0 {
		return nil
	}
	return writeRecord(fl.w.buildTimesFile(), fl.w.readBuildTimes())
}

// OutdateBuilds makes every file of the checkout new if the person has built since the last look. Their new outputs
// show through the overlay, and would pass for those of files that the agent changed earlier.
func (w *Workspace) OutdateBuilds() error {
	builds := w.builds()
	if len(builds) == 0 {
		return nil
	}
	// Without the record, every folder counts as changed.
	known := buildTimes(readRecord[int64](w.buildTimesFile()))
	isChanged := func(rel string) bool { return known[rel] != changedAt(filepath.Join(w.Project.Root, rel)) }
	if !slices.ContainsFunc(builds, func(m Made) bool { return isChanged(m.Path) }) &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(known)), isChanged) {
		return nil
	}
	times := w.readBuildTimes()
	root, err := os.OpenRoot(w.Files()) // so that no link of the agent's leads outside
	if err != nil {
		return err
	}
	defer root.Close()
	now := time.Now()
	for _, file := range w.Project.files {
		_ = root.Chtimes(file, time.Time{}, now) // the agent may have removed it
	}
	return writeRecord(w.buildTimesFile(), times)
}
