package sessionlog

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"chock/internal/base/fault"
	"chock/internal/base/fsutil"
)

// ErrRunning means that another process owns the log.
var ErrRunning = errors.New("the session is running in another process")

// Writer is the owner of a log. It holds the lock until Close.
type Writer struct {
	// Grew, if set, hears the log's new size after each append, and must not wait.
	Grew func(size int64)
	// Mask, if set, removes the secrets from events before they are written. The model's context is a fold of the log,
	// so no secret reaches it.
	Mask func(string) string

	mu    sync.Mutex
	file  *os.File
	chain Chain
	visit func(Event)
	err   error
}

// Create writes a new log that appears whole, with its first events, or not at
// all. Every event, from then on too, is passed to visit once it is on disk.
func Create(path string, visit func(Event), first ...Body) (*Writer, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, ".new-")
	if err != nil {
		return nil, err
	}
	var events []Event
	w := &Writer{file: f, visit: func(e Event) { events = append(events, e) }}
	if err = lock(f); err == nil {
		err = w.Append(first...)
	}
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	fsutil.SyncFolder(dir)
	w.visit = visit
	for _, e := range events {
		visit(e)
	}
	return w, nil
}

// Open takes over an existing log and passes its events to visit. It writes
// nothing: a torn line is repaired by the first Append.
func Open(path string, visit func(Event)) (*Writer, error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return Adopt(f, visit)
}

// Adopt is Open for a log that is open already.
// A lock that comes with it is kept, so no other owner can get in between.
func Adopt(f *os.File, visit func(Event)) (*Writer, error) {
	w := &Writer{file: f, visit: visit}
	err := lock(f)
	if err == nil {
		w.chain, err = Scan(io.NewSectionReader(f, 0, math.MaxInt64), visit)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return w, nil
}

// Chain returns the log's state as of the last event.
func (w *Writer) Chain() Chain { return w.chain }

// Append writes events and returns once they are on disk. After one failure
// every later call fails, so the log never has a gap.
func (w *Writer) Append(bodies ...Body) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || len(bodies) == 0 {
		return w.err
	}
	if len(w.chain.Torn) > 0 {
		// The repair holds the torn bytes, so it is longer and covers them in one write.
		bodies = append([]Body{LogRepair{Torn: w.chain.Torn}}, bodies...)
	}
	var data []byte
	events := make([]Event, len(bodies))
	head := w.chain.Head
	for i, body := range bodies {
		e := Event{TimeMS: time.Now().UnixMilli(), Body: Masked(body, w.Mask)}
		if head.Line != nil {
			e.ID = head.ID + 1
			e.Prev = hashLine(head.Line)
		}
		if err := e.encode(); err != nil {
			return w.fail(err)
		}
		data = append(append(data, e.Line...), '\n')
		events[i] = e
		head = e
	}
	if err := fault.Step("log"); err != nil {
		return w.fail(err)
	}
	if _, err := w.file.WriteAt(data, w.chain.Size); err != nil {
		return w.fail(err)
	}
	if err := w.file.Sync(); err != nil {
		return w.fail(err)
	}
	w.chain = Chain{Head: head, Size: w.chain.Size + int64(len(data))}
	if w.Grew != nil {
		w.Grew(w.chain.Size)
	}
	for _, e := range events {
		w.visit(e)
	}
	return nil
}

func (w *Writer) fail(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err // its path may be the temporary name
	}
	w.err = fmt.Errorf("the session log in %s cannot be written: %w; make room there, then continue",
		filepath.Dir(w.file.Name()), err)
	return w.err
}

// Lend returns the log with its lock, which then outlasts Close.
func (w *Writer) Lend() (*os.File, error) { return Duplicate(w.file) }

// SetMask replaces Mask while others may be appending.
func (w *Writer) SetMask(mask func(string) string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Mask = mask
}

// Close releases the log.
func (w *Writer) Close() error { return w.file.Close() }

// Masked returns an event with its text passed through mask, which may be nil.
func Masked(body Body, mask func(string) string) Body {
	if mask == nil {
		return body
	}
	switch b := body.(type) {
	case ToolResult:
		b.Text = mask(b.Text)
		return b
	case PersonResult:
		b.Text = mask(b.Text)
		return b
	case HookRun:
		b.Output = mask(b.Output)
		return b
	case Notice:
		b.Text = mask(b.Text)
		return b
	case UserMessage:
		b.Text = mask(b.Text)
		return b
	}
	return body
}
