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

func (s *screen) Text(string)            {}
func (s *screen) Show([]string)          {}
func (s *screen) Activity(what string)   { s.voice.Activity(what) }
func (s *screen) Info(message string)    { s.voice.Verbose(message) }
func (s *screen) Verbose(message string) { s.voice.Verbose(message) }
func (s *screen) Fail(message string)    { s.voice.Verbose(message) }

func (s *screen) Warn(message string) {
	if _, told := s.warned.LoadOrStore(message, true); !told {
		s.voice.Warn(message)
	}
}

func (s *screen) Subagent(label string, e sessionlog.Event) { s.voice.Subagent(label, e) }

func (s *screen) Event(e sessionlog.Event) { s.voice.Event(e) }
