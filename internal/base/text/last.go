package text

import "sync"

// Last is a writer that keeps the newest Limit bytes. It may be read while it is written.
type Last struct {
	Limit int

	mu   sync.Mutex
	kept []byte
}

func (l *Last) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kept = append(l.kept, p[max(len(p)-l.Limit, 0):]...)
	if extra := len(l.kept) - l.Limit; extra > 0 {
		l.kept = l.kept[:copy(l.kept, l.kept[extra:])]
	}
	return len(p), nil
}

func (l *Last) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.kept)
}

// Take returns what is kept, and forgets it.
func (l *Last) Take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := string(l.kept)
	l.kept = nil
	return kept
}
