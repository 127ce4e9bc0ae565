package export

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"chock/internal/base/text"
	"chock/internal/sessionlog/seal"
)

// Folder mirrors a log, and at the end its seals, in dir.
func Folder(dir string) *Sink { return &Sink{Name: "the export to " + dir, target: &folder{dir: dir}} }

type folder struct {
	dir  string
	file *os.File
}

func (f *folder) open(log *os.File) (size int64, err error) {
	f.file, size, err = extend(f.dir, log)
	return size, err
}

func (f *folder) send(log *os.File, from, to int64) (int64, error) {
	n, err := io.Copy(io.NewOffsetWriter(f.file, from), io.NewSectionReader(log, from, to-from))
	return from + n, err
}

func (f *folder) finish(logPath string, _ int64) error {
	if err := errors.Join(f.file.Sync(), f.file.Close()); err != nil {
		return err // a seal must not stand beside a log that may be short
	}
	return copyAll(f.dir, seal.Files(logPath))
}

// extend opens a file's copy in dir, and returns its size. A copy is evidence, so one that differs is never replaced.
func extend(dir string, original *os.File) (*os.File, int64, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, 0, err
	}
	path := filepath.Join(dir, filepath.Base(original.Name()))
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, 0, err
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, 0, errors.Join(fmt.Errorf("%s: %w", path, text.ErrNotRegular), f.Close())
	}
	theirs := sha256.New()
	ours := sha256.New()
	size, err := io.Copy(theirs, f)
	if err == nil {
		_, err = io.Copy(ours, io.NewSectionReader(original, 0, size))
	}
	if err == nil && !bytes.Equal(theirs.Sum(nil), ours.Sum(nil)) {
		err = fmt.Errorf("%s is not the start of the original, and was left as it is; "+
			"compare the two, then move it away", path)
	}
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, size, nil
}

func copyAll(dir string, paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, copyOne(dir, path))
	}
	return err
}

func copyOne(dir, path string) error {
	original, info, err := text.Open(path)
	if err != nil {
		return err
	}
	defer original.Close()
	f := folder{dir: dir}
	have, err := f.open(original)
	if err != nil {
		return err
	}
	_, err = f.send(original, have, max(info.Size(), have))
	return errors.Join(err, f.file.Sync(), f.file.Close())
}

// Export copies a log, its seals and the files that it refers to into dir, byte for byte.
func Export(dir, logPath string, attachments ...string) error {
	seals := seal.Files(logPath) // first, so that none is newer than the copy
	// The attachments come last, so that they hold all that the copy refers to.
	return copyAll(dir, slices.Concat([]string{logPath}, seals, attachments))
}
