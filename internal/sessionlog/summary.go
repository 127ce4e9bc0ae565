package sessionlog

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"time"

	"chock/internal/base/text"
)

// States of a session that are not the Reason of its last run.
const (
	Running     = "running"
	Interrupted = "interrupted"
	Damaged     = "damaged"
	// OnHost is the state of a log that another machine writes, as long as this machine has not seen its end.
	OnHost = "on_host"
)

// Summary is one row of a listing.
type Summary struct {
	ID    string    `json:"id"`
	Start time.Time `json:"start"`
	State string    `json:"state"`
	Title string    `json:"title"`
	// Parent is set for a subagent, whose cost its parent's totals leave out.
	Parent string `json:"parent,omitempty"`
	Totals
	Path string `json:"path"`
	// Detail says why the last run ended as it did, if it did not simply finish.
	Detail string `json:"detail,omitempty"`
	// LeftAt is as in a SessionEnd.
	LeftAt string `json:"left_at,omitempty"`
	// Waits is filled in by a caller that can reach the running session.
	Waits Wait `json:"waits,omitempty"`
	// Problem says what is wrong with a damaged log.
	Problem string `json:"problem,omitempty"`
}

// Title is the name that a session takes from its first message.
func Title(task string) string { return text.Truncate(task, 60) }

// Summarize describes a session, from its last line alone if it ended.
func (r Ref) Summarize() Summary {
	s := Summary{ID: r.ID, Start: r.Start(), Path: r.Path}
	if err := s.read(); err != nil {
		s.State = Damaged
		s.Problem = err.Error()
	}
	return s
}

func (s *Summary) read() error {
	f, info, err := text.Open(s.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	running, err := locked(f)
	if err != nil {
		return fmt.Errorf("its lock cannot be tested: %w", err)
	}
	if end, ok := lastEnd(f, info.Size()); ok && !running {
		s.State = string(end.Reason)
		s.Title = end.Title
		s.Parent = end.Parent
		s.Totals = end.Totals
		s.Detail = end.Detail
		s.LeftAt = end.LeftAt
		return nil
	}
	s.State = Interrupted
	if running {
		s.State = Running
	} else if RefAt(s.Path).Host() != "" {
		s.State = OnHost
	}
	_, err = Scan(f, func(e Event) {
		switch b := e.Body.(type) {
		case SessionStart:
			s.Parent = b.Parent
		case UserMessage:
			s.Title = cmp.Or(s.Title, Title(b.Text))
		case SessionTitle:
			s.Title = b.Title
		case ModelUsage:
			s.Add(b)
		}
	})
	return err
}

func lastEnd(f *os.File, size int64) (SessionEnd, bool) {
	tail := make([]byte, min(size, 16<<10))
	if _, err := f.ReadAt(tail, size-int64(len(tail))); err != nil {
		return SessionEnd{}, false
	}
	tail, whole := bytes.CutSuffix(tail, []byte("\n"))
	e, err := Decode(tail[bytes.LastIndexByte(tail, '\n')+1:])
	end, ok := e.Body.(SessionEnd)
	return end, ok && whole && err == nil
}
