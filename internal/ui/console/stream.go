package console

import (
	"os"
	"sync/atomic"
	"time"
)

// stream is an output whose reader may stop reading, as a pager does. It waits for the reader until
// the program is told to stop, and then drops its output rather than hold the stop up.
type stream struct {
	*os.File
	stopping <-chan struct{}
	// stuck is set if a write was given up on. It may still be under way, so no other may follow it.
	stuck atomic.Bool
}

// stallLimit is how long a reader that takes nothing is waited for during a stop.
const stallLimit = 2 * time.Second

func (s *stream) Write(p []byte) (int, error) {
	const piece = 16 << 10 // so that a slow reader shows progress
	for at := 0; at < len(p) && !s.stuck.Load(); at += piece {
		if err := s.writePiece(string(p[at:min(at+piece, len(p))])); err != nil {
			return at, err
		}
	}
	return len(p), nil
}

// WriteString keeps io.WriteString from reaching the file's own method.
func (s *stream) WriteString(message string) (int, error) { return s.Write([]byte(message)) }

func (s *stream) writePiece(piece string) error {
	done := make(chan error, 1)
	go func() {
		_, err := s.File.WriteString(piece)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-s.stopping:
	}
	select {
	case err := <-done:
		return err
	case <-time.After(stallLimit):
		s.stuck.Store(true)
		return nil
	}
}

// Stopping tells the console that the run is to end, so that it no longer waits for a reader that takes nothing.
func (c *Console) Stopping() { c.stopOnce.Do(func() { close(c.stopping) }) }
