package tui

import (
	"strings"
	"sync"

	"chock/internal/base/text"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// bridge carries changes from other goroutines to the screen's own, so that the session never waits for a frame.
type bridge struct {
	wake chan struct{}
	// live is the end of the running command's output.
	live text.Last

	mu      sync.Mutex
	changes []func(*model)
}

func newBridge() *bridge {
	return &bridge{wake: make(chan struct{}, 1), live: text.Last{Limit: 4 << 10}}
}

func (b *bridge) post(change func(*model)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changes = append(b.changes, change)
	b.notify()
}

func (b *bridge) notify() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *bridge) deliver(m *model) {
	b.mu.Lock()
	changes := b.changes
	b.changes = nil
	b.mu.Unlock()
	for _, change := range changes {
		change(m)
	}
	m.log.output(asShown(b.live.String()))
}

// asShown keeps of each line what follows its last carriage return, as a progress bar means.
func asShown(output string) string {
	lines := strings.Split(strings.ReplaceAll(output, "\r\n", "\n"), "\n")
	for i, line := range lines {
		line = strings.TrimSuffix(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return strings.Join(lines, "\n")
}

func (b *bridge) warn(message string) {
	b.receive(protocol.Notice{Level: protocol.Warning, Text: message})
}

// receive takes an update from the session.
func (b *bridge) receive(update protocol.Update) {
	switch u := update.(type) {
	case protocol.CommandOutput: // only its end is kept, so a flood of output queues nothing
		_, _ = b.live.Write([]byte(u))
		b.notify()
		return
	case protocol.Event:
		switch u.Body.(type) {
		case sessionlog.ToolCall, sessionlog.PersonCommand:
			if u.Subagent == "" {
				b.live.Take()
			}
		}
	}
	b.post(func(m *model) { m.apply(update) })
}

// oneEach joins details so that none can pass for two.
func oneEach(details []string) string {
	lines := make([]string, len(details))
	for i, detail := range details {
		lines[i] = text.Line(detail)
	}
	return strings.Join(lines, "\n")
}
