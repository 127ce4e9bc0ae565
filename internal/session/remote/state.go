// Package remote lets other processes join a running session. Its owner serves a socket for what is not in
// the log: what it is doing, and its open question. Events are read from the log itself, so no client can slow a session.
package remote

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"chock/internal/base/text"
	"chock/internal/policy/approval"
	"chock/internal/session"
)

// State is what a running session is doing now.
type State struct {
	Running bool `json:"running"`
	// Detached says that the daemon has it.
	Detached bool   `json:"detached"`
	Doing    string `json:"doing"`
	// Draft is the end of the reply that is arriving, and Output that of the running command's.
	Draft  string   `json:"draft"`
	Output string   `json:"output"`
	Queued []string `json:"queued"`
	// Below is what this run's subagents have spent, and no event of its own log has settled yet, in USD.
	Below    float64   `json:"below"`
	Question *Question `json:"question"`
}

// Question is one that is open. With no choices, it wants the person's own words.
type Question struct {
	// ID is never used again, so that a late answer cannot settle another question.
	ID      string            `json:"id"`
	Action  string            `json:"action"`
	Prompt  string            `json:"prompt"`
	Detail  []string          `json:"detail"`
	Choices []approval.Choice `json:"choices"`
	HasDiff bool              `json:"has_diff"`
}

// Reply answers a question.
type Reply struct {
	Question string `json:"question"`
	approval.Answer
}

// Typed is the person's words.
type Typed struct {
	Text string `json:"text"`
}

// Check refuses what a task could not be.
func (m Typed) Check() error {
	if text.Blank(m.Text) || len(m.Text) > session.MaxTask || strings.Contains(m.Text, "\x00") {
		return fmt.Errorf("a message is text of up to %s", text.Size(session.MaxTask))
	}
	return nil
}

// signal wakes every goroutine that waits for a change. It never waits for one of them.
type signal struct {
	mu   sync.Mutex
	next chan struct{}
	due  atomic.Bool
}

// fireSoon keeps a flood of output from becoming a flood of states.
func (s *signal) fireSoon() {
	if !s.due.Swap(true) {
		time.AfterFunc(50*time.Millisecond, func() {
			s.due.Store(false)
			s.fire()
		})
	}
}

// armed returns a channel that closes at the next change.
func (s *signal) armed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
