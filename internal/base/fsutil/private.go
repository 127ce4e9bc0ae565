// Package fsutil writes files that only their owner can read. A file appears whole or not at all, because
// it is written under another name, synced, and then moved into place.
package fsutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"chock/internal/base/fault"
)

// WritePrivate replaces a file, whole or not at all, with mode 0600.
func WritePrivate(path, content string) error { return place(path, content, os.Rename) }

// AddPrivate is WritePrivate, but leaves a file that exists as it is.
func AddPrivate(path, content string) error {
	if err := place(path, content, os.Link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func place(path, content string, put func(from, to string) error) error {
	if err := fault.Step("write " + filepath.Base(path)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(content)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return put(f.Name(), path)
}
