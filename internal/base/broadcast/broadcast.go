// Package broadcast tells any number of goroutines that something has changed.
//
// A reader calls Next, looks at the shared state, and then waits on the channel. Taking the channel first
// means that no change is missed. The writer never waits for a reader, so a slow reader only skips states.
package broadcast

import (
	"sync"
	"sync/atomic"
	"time"
)

// Signal announces changes. Its zero value is ready to use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
	due  atomic.Bool
}

// Next returns a channel that closes at the next change.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify announces a change now.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// NotifySoon announces a change within 50 ms, so that a flood of changes wakes the readers only now and then.
func (s *Signal) NotifySoon() {
	if !s.due.Swap(true) {
		time.AfterFunc(50*time.Millisecond, func() {
			s.due.Store(false)
			s.Notify()
		})
	}
}
