// Package export copies a session's log elsewhere as it is written. A sink reads the log's own
// file at its own pace, so a slow one stalls nothing, and one that recovers catches up.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"chock/internal/base/text"
)

// target is where a log goes.
type target interface {
	// open returns how much of the log it has already.
	open(log *os.File) (int64, error)
	// send passes on the log from one offset to another, and returns how far it got.
	send(log *os.File, from, to int64) (int64, error)
	// finish follows the run's last line.
	finish(logPath string, sent int64) error
}

// Sink is one target's copy of one log.
type Sink struct {
	// Name says which it is, and RequiredBy names the bundle that requires it, if any.
	Name, RequiredBy string

	target target
	wake   chan struct{}
	done   chan struct{}

	mu         sync.Mutex
	size, sent int64
	ending     bool
	stopped    bool
	err        error
}

// patience is how long a sink that makes no progress is waited for.
const patience = 3 * time.Second

// Start begins to copy a log.
func (s *Sink) Start(logPath string) {
	s.wake = make(chan struct{}, 1)
	s.done = make(chan struct{})
	go func() {
		defer close(s.done)
		log, err := os.Open(logPath)
		if err != nil {
			s.update(func() { s.err = err })
			return
		}
		defer log.Close()
		s.copy(log)
	}()
}

func (s *Sink) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Sink) copy(log *os.File) {
	const step = 1 << 20 // so that progress shows
	for opened := false; ; {
		var size, sent int64
		var ending, stopped bool
		var err error
		s.update(func() {
			size = s.size
			sent = s.sent
			ending = s.ending
			stopped = s.stopped
		})
		switch {
		case stopped:
			return
		case !opened:
			sent, err = s.target.open(log)
			opened = err == nil
		case sent < size:
			sent, err = s.target.send(log, sent, min(size, sent+step))
		case ending:
			err = s.target.finish(log.Name(), sent)
			s.update(func() { s.err = err })
			return
		default:
			<-s.wake
			continue
		}
		s.update(func() {
			s.sent = sent
			s.err = err
		})
		if err != nil {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Sink) signal(change func()) {
	s.update(change)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Grew is set if the log now has so many bytes of whole lines. It never waits.
func (s *Sink) Grew(size int64) { s.signal(func() { s.size = size }) }

// Flush waits while the sink makes progress, and returns what it lacks.
func (s *Sink) Flush() error { return s.wait(func() bool { return s.sent >= s.size && s.err == nil }) }

// Finish is Flush for a log that has ended. It then stops the sink.
func (s *Sink) Finish() error {
	defer s.Stop()
	s.signal(func() { s.ending = true })
	return s.wait(func() bool {
		select {
		case <-s.done:
			return s.err == nil
		default:
			return false
		}
	})
}

// Stop gives up.
func (s *Sink) Stop() { s.signal(func() { s.stopped = true }) }

func (s *Sink) wait(whole func() bool) (err error) {
	for last, since, ok := int64(-1), time.Now(), false; !ok && err == nil; time.Sleep(time.Millisecond) {
		s.update(func() {
			if s.sent != last {
				last = s.sent
				since = time.Now()
			}
			ok = whole()
			if !ok && time.Since(since) > patience {
				err = fmt.Errorf("%s has a gap: it lacks %s of the log, or its seal (%w)",
					s.Name, text.Size(max(s.size-s.sent, 0)), cmp.Or(s.err, errors.New("it is stalled")))
			}
		})
	}
	return err
}
