package export

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// folder is a mirror.
type folder struct {
	Destination
	place place
	aside string
	file  *os.File
	// listed is set once the file's name is on the mirror's disk.
	listed bool
}

func (f *folder) open(log *os.File) (size int64, err error) {
	if !f.required() { // a required folder that has gone is down, and one made in its place would hide that
		if err := os.MkdirAll(f.Path, 0o700); err != nil {
			return 0, err
		}
	}
	if f.place, err = mirrorAt(f.Path, f.required()); err != nil {
		return 0, err
	}
	f.aside = f.readReceipt(log.Name()).aside
	if f.aside != "" {
		err = f.place.descend(f.aside)
	}
	if err == nil {
		f.file, size, err = f.place.extend(log)
	}
	f.listed = false
	return size, f.stepAside(log.Name(), err)
}

// stepAside answers errTaken by moving the copy to a subfolder whose name nobody else can know beforehand.
func (f *folder) stepAside(logPath string, err error) error {
	if !errors.Is(err, errTaken) {
		return err
	}
	aside := sessionlog.RefAt(logPath).ID + "." + rand.Text()
	if err := f.writeReceipt(logPath, receipt{aside: aside}); err != nil {
		return err
	}
	return errAgain
}

func (f *folder) send(log *os.File, from, to int64) (int64, error) {
	n, err := copyRange(f.file, log, from, to)
	return from + n, err
}

func copyRange(to, from *os.File, start, end int64) (int64, error) {
	return io.Copy(io.NewOffsetWriter(to, start), io.NewSectionReader(from, start, end-start))
}

// confirm looks the copy up by its name, because an open file takes writes after it has left the mirror.
func (f *folder) confirm(sent int64) error {
	if err := f.file.Sync(); err != nil {
		return err
	}
	written, err := f.file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Lstat(f.file.Name())
	if err != nil || !os.SameFile(written, named) || named.Size() < sent {
		return fmt.Errorf("%s was moved, removed or cut short", f.file.Name())
	}
	if !f.listed {
		fsutil.SyncFolder(f.place.dir)
		f.listed = true
	}
	return nil
}

func (f *folder) finish(logPath string, sent int64) error {
	if err := f.place.copyAll(seal.Files(logPath)); err != nil || !f.required() {
		return f.stepAside(logPath, err)
	}
	fsutil.SyncFolder(f.place.dir)
	// A collector may take the copy away, so the receipt is what shows that it was delivered.
	_ = f.writeReceipt(logPath, receipt{sent, f.aside}) // without it, the copy itself is looked at
	return nil
}

func (f *folder) close() {
	if f.file != nil {
		_ = f.file.Close() // confirm has synced all that counts as sent
	}
	f.file = nil
}

// tryFolder reports why a folder would take no new file.
func tryFolder(dir string) error {
	if err := unix.Access(dir+"/.", unix.W_OK|unix.X_OK); err != nil {
		return fmt.Errorf("%s cannot be written: %w", dir, err)
	}
	return nil
}

// extend opens a file's copy, and returns its size. A copy is evidence, so one that differs is never replaced.
func (p place) extend(original *os.File) (*os.File, int64, error) {
	path := filepath.Join(p.dir, filepath.Base(original.Name()))
	f, err := p.openCopy(path)
	if err != nil {
		return nil, 0, err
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

func (p place) openCopy(path string) (*os.File, error) {
	const flags = os.O_RDWR | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	if err := p.bringIn(path); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, flags|os.O_CREATE|os.O_EXCL, p.createMode(0o600))
	if errors.Is(err, fs.ErrExist) {
		if err = p.checkOwn(path); err == nil {
			f, err = os.OpenFile(path, flags, 0)
		}
	}
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, text.ErrNotRegular), f.Close())
	}
	if info.Size() == 0 { // it is new, or its maker died before this step
		p.share(f, 0o600)
	}
	return f, nil
}

func (p place) copyAll(paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, p.copyOne(path))
	}
	return err
}

func (p place) copyOne(path string) error {
	original, info, err := text.Open(path)
	if err != nil {
		return err
	}
	defer original.Close()
	f, have, err := p.extend(original)
	if err != nil {
		return err
	}
	_, err = copyRange(f, original, have, max(info.Size(), have))
	return errors.Join(err, f.Sync(), f.Close())
}

// Export copies a log, its seals and the files that it refers to into dir, byte for byte.
func Export(dir, logPath string, attachments ...string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	p, err := mirrorAt(dir, false)
	if err != nil {
		return err
	}
	seals := seal.Files(logPath) // first, so that none is newer than the copy
	// The attachments come last, so that they hold all that the copy refers to.
	return p.copyAll(slices.Concat([]string{logPath}, seals, attachments))
}
