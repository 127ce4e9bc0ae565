package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// work is a folder that one process has to itself. If that process is killed, the next fetch removes the folder.
type work struct {
	dir  string
	lock *flock.Flock
}

// beginWork waits until no other process has the folder of that name, and returns it empty.
func (s Store) beginWork(ctx context.Context, name string) (work, error) {
	w := work{filepath.Join(s.Dir, "work", name), s.lock(name)}
	if _, err := w.lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return w, err
	}
	if err := errors.Join(os.RemoveAll(w.dir), os.Mkdir(w.dir, 0o700)); err != nil {
		w.end()
		return w, err
	}
	return w, nil
}

func (w work) end() {
	_ = os.RemoveAll(w.dir) // the next sweep tries again
	_ = w.lock.Close()
}

// publish moves the folder into place. It syncs first, or a power cut could leave empty files there for good.
func (w work) publish(target string) error {
	dir, err := os.Open(w.dir)
	if err != nil {
		return err
	}
	if err := errors.Join(syncFilesystem(dir), dir.Close()); err != nil {
		return err
	}
	if err := os.RemoveAll(target); err != nil { // the remains of one that was deleted by hand
		return err
	}
	return os.Rename(w.dir, target)
}

// Sweep removes what killed processes left.
func (s Store) Sweep() {
	entries, _ := os.ReadDir(filepath.Join(s.Dir, "work"))
	for _, entry := range entries {
		w := work{filepath.Join(s.Dir, "work", entry.Name()), s.lock(entry.Name())}
		if free, _ := w.lock.TryLock(); free {
			w.end()
		}
	}
}
