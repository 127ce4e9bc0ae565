package ticket

import (
	"sync"

	"chock/internal/sessionlog"
)

// screen shows of a session only its calls, its waits, and each warning once. Its log has the rest.
type screen struct {
	voice  Output
	warned sync.Map
}

func (s *screen) Text(string)          {}
func (s *screen) Show([]string)        {}
func (s *screen) Activity(what string) { s.voice.Activity(what) }
func (s *screen) Info(words string)    { s.voice.Verbose(words) }
func (s *screen) Verbose(words string) { s.voice.Verbose(words) }
func (s *screen) Fail(words string)    { s.voice.Verbose(words) }

func (s *screen) Warn(words string) {
	if _, told := s.warned.LoadOrStore(words, true); !told {
		s.voice.Warn(words)
	}
}

func (s *screen) Subagent(label string, e sessionlog.Event) { s.voice.Subagent(label, e) }

func (s *screen) Event(e sessionlog.Event) { s.voice.Event(e) }
