package tui

import (
	"context"
	"strings"
	"sync"

	"chock/internal/base/text"
	"chock/internal/policy/approval"
	"chock/internal/session"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
)

// bridge is the session's screen and person. It never makes the session wait for a frame:
// each call leaves a change for the interface's own goroutine to make.
type bridge struct {
	wake chan struct{}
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
	b.ring()
}

func (b *bridge) ring() {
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

func (b *bridge) tell(k kind, words string) { b.post(func(m *model) { m.tell(k, words) }) }

func (b *bridge) Info(words string)    { b.tell(note, words) }
func (b *bridge) Warn(words string)    { b.tell(warning, words) }
func (b *bridge) Fail(words string)    { b.tell(failure, words) }
func (b *bridge) Text(words string)    { b.post(func(m *model) { m.log.stream(words) }) }
func (b *bridge) Activity(what string) { b.post(func(m *model) { m.doing = what }) }
func (b *bridge) Idle(tokens int)      { b.post(func(m *model) { m.rest(tokens) }) }
func (b *bridge) Return(words string)  { b.post(func(m *model) { m.input.giveBack(words) }) }
func (b *bridge) Patch(diff string)    { b.post(func(m *model) { m.showFromStart(patch, diff) }) }

func (b *bridge) Stopped(o session.Outcome) { b.Fail(o.Detail) }

func (b *bridge) Verbose(words string) {
	b.post(func(m *model) {
		if m.Console.ShowVerbose {
			m.tell(note, words)
		}
	})
}

func (b *bridge) Show(lines []string) {
	words := oneEach(lines)
	b.post(func(m *model) { m.showFromStart(heading, words) })
}

// oneEach joins details so that none can pass for two.
func oneEach(details []string) string {
	lines := make([]string, len(details))
	for i, detail := range details {
		lines[i] = text.Line(detail)
	}
	return strings.Join(lines, "\n")
}

func (b *bridge) Output(p []byte) {
	_, _ = b.live.Write(p)
	b.ring()
}

func (b *bridge) Event(e sessionlog.Event) {
	switch e.Body.(type) {
	case sessionlog.ToolCall, sessionlog.PersonCommand:
		b.live.Take()
	}
	b.post(func(m *model) { m.hear(e) })
}

func (b *bridge) Subagent(label string, e sessionlog.Event) {
	b.post(func(m *model) { m.hearBelow(label, e) })
}

func (b *bridge) Present() bool { return true }

func (b *bridge) Ask(ctx context.Context, asked approval.Question, choices []approval.Choice) (approval.Answer, error) {
	q := &question{Question: asked, choices: choices, answer: make(chan string, 1)}
	if q.Diff != nil {
		q.patch = q.Diff()
	}
	b.post(func(m *model) { m.pose(q) })
	select {
	case answer := <-q.answer:
		return approval.Answer{Name: answer, By: "terminal", Who: console.UserName()}, nil
	case <-ctx.Done():
		b.post(func(m *model) { m.withdraw(q) })
		return approval.Answer{}, context.Cause(ctx)
	}
}
