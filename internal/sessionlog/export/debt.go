package export

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

const debtExt = ".owed"

// debt is one log's entry in the outbox. Whoever writes or ships the log holds a lock on the entry, so that it is never
// struck out for a log that has grown since.
type debt struct {
	Sinks Destinations `json:"sinks"`

	path string
	file *os.File
}

// errNoDebt means that a log is owed to no sink, or that its own session is sending it.
var errNoDebt = errors.New("there is nothing to ship")

func (o Outbox) debtPath(log sessionlog.Ref) string { return filepath.Join(o.Dir, log.ID+debtExt) }

// takeDebt locks a log's entry, after adding any sinks to it. It waits for another holder, until giveUp says so.
func (o Outbox) takeDebt(ctx context.Context, log sessionlog.Ref, add Destinations, giveUp func() bool) (*debt, error) {
	d := &debt{path: o.debtPath(log)}
	for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		err := d.lock()
		switch {
		case errors.Is(err, fs.ErrNotExist) && len(add) == 0:
			return nil, errNoDebt
		case errors.Is(err, fs.ErrNotExist):
			err = d.write(add, fsutil.AddPrivate)
		case errors.Is(err, syscall.EWOULDBLOCK) && giveUp():
			return nil, errNoDebt
		case errors.Is(err, syscall.EWOULDBLOCK):
			continue
		case err == nil && len(d.Sinks.With(add...)) == len(d.Sinks):
			return d, nil
		case err == nil:
			err = d.write(d.Sinks.With(add...), fsutil.WritePrivate)
			d.release()
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

func (d *debt) write(sinks Destinations, put func(path, content string) error) error {
	data, err := json.Marshal(debt{Sinks: sinks})
	if err == nil {
		err = put(d.path, string(data)+"\n")
	}
	fsutil.SyncFolder(filepath.Dir(d.path))
	return err
}

// lock reads the entry. It returns EWOULDBLOCK if another has the lock, or has just replaced or removed the file.
func (d *debt) lock() (err error) {
	if d.file, err = os.OpenFile(d.path, os.O_RDWR, 0); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			d.release()
		}
	}()
	if err := syscall.Flock(int(d.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return err
	}
	locked, err := d.file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(d.path); err != nil || !os.SameFile(locked, named) {
		return syscall.EWOULDBLOCK
	}
	d.Sinks = nil
	if err := json.NewDecoder(d.file).Decode(d); err != nil {
		return &fs.PathError{Op: "read", Path: d.path, Err: err}
	}
	return nil
}

// settle strikes the log out.
func (d *debt) settle() {
	if d.file != nil {
		_ = os.Remove(d.path) // if it stays, the log is only shipped again
	}
}

func (d *debt) release() {
	if d.file != nil {
		fsutil.Unlock(d.file)
	}
	d.file = nil
}

// wholeLines returns the size of a log without a last line that a crash has torn. The next run writes over that line.
func wholeLines(path string) (int64, error) {
	f, info, err := text.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	block := make([]byte, 4<<10)
	for end := info.Size(); end > 0; {
		start := max(end-int64(len(block)), 0)
		n, err := f.ReadAt(block[:end-start], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if i := bytes.LastIndexByte(block[:n], '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}
