package sessionlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/text"
)

// Running reports whether the log is known to be locked.
func (r Ref) Running() bool {
	f, _, err := text.Open(r.Path)
	if err != nil {
		return false
	}
	defer f.Close()
	running, err := locked(f)
	return running && err == nil
}

// Idle returns an error unless the session is known not to be running.
func (r Ref) Idle() error {
	f, _, err := text.Open(r.Path)
	running := false
	if err == nil {
		defer f.Close()
		running, err = locked(f)
	}
	switch {
	case err != nil:
		return fmt.Errorf("session %s is kept, because its lock cannot be tested: %w", r.ID, err)
	case running:
		return fmt.Errorf("session %s is running, and is kept; stop it first", r.ID)
	case r.Host() != "" && r.Summarize().State == OnHost: // its work could then no longer come home
		return fmt.Errorf("session %s may be running on %s, and is kept; stop it first, "+
			"or if that machine is gone, delete %s", r.ID, text.Line(r.Host()), r.Attachment(HostFile))
	}
	return nil
}

// Remove deletes the log and the files beside it, once first has succeeded.
// It holds the lock meanwhile, so that no run begins.
func (r Ref) Remove(first func() error) error {
	f, err := os.OpenFile(r.Path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := lock(f); err != nil {
		return fmt.Errorf("session %s is kept: %w", r.ID, err)
	}
	if err := first(); err != nil {
		return err
	}
	dir := filepath.Dir(r.Path)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), r.ID+".") {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
