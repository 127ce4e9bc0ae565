package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"chock/internal/session"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
)

// model is all that is on the screen. Only the interface's goroutine uses it.
type model struct {
	Config
	ctx    context.Context
	root   string
	bridge *bridge

	width, height int
	log           *transcript
	window        window
	// shownAt is the last block that was to be read from its top.
	shownAt    int
	input      *input
	completion completion
	question   *question
	picker     *picker

	// inbox is nil while no session is open.
	inbox *session.Inbox
	ref   sessionlog.Ref
	// held is the input that came while a model was being chosen, from the first enter on.
	held     []tea.Msg
	choosing bool
	busy     bool
	doing    string
	since    time.Time
	// below holds what each subagent is doing, by its label.
	below map[string]string

	lastKey time.Time
	// typing says that a question came in mid-sentence, so keys still go to the input.
	typing bool
	// armed says that one more ctrl+c quits, and ticking that a frame is due.
	armed, ticking, recalled bool

	// closing says that the session is ending. Then next is the one to open, if any, and farewell what was said meanwhile.
	closing, handing bool
	next             *sessionlog.Ref
	farewell         []*block
	done             bool
	outcome          session.Outcome
	err              error
}

// The messages that are not the terminal's.
type (
	mail struct{}
	tick struct{}
)

func (m *model) Init() tea.Cmd { return func() tea.Msg { return mail{} } }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if m.holds(msg) {
		return m, nil
	}
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case mail:
		m.bridge.deliver(m)
		for len(m.held) > 0 && !m.choosing && !m.done {
			next := m.held[0]
			m.held = m.held[1:]
			_, more := m.Update(next)
			cmd = tea.Batch(cmd, more)
		}
	case tick:
		m.ticking, m.typing = false, m.typing && time.Since(m.lastKey) < typingPause
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
		m.input.SetWidth(max(m.width-6, 4))
	case tea.KeyPressMsg:
		cmd = m.key(msg)
		m.lastKey = time.Now()
	case tea.PasteMsg:
		if m.picker == nil {
			m.paste(msg.Content)
		}
	case tea.MouseWheelMsg:
		m.window.scroll(m.log.blocks, map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[msg.Button])
	case tea.MouseClickMsg:
		m.click(msg.Y)
	}
	m.complete()
	if m.done {
		return m, tea.Quit
	}
	// The clock runs only while there is something to wait for, so that a screen at rest costs nothing.
	if !m.ticking && (m.busy && m.question == nil || m.typing) {
		m.ticking, cmd = true, tea.Batch(cmd, tea.Tick(frame, func(time.Time) tea.Msg { return tick{} }))
	}
	return m, cmd
}

func (m *model) holds(msg tea.Msg) bool {
	key, isKey := msg.(tea.KeyPressMsg)
	_, isPaste := msg.(tea.PasteMsg)
	if !m.choosing || key.String() == "ctrl+c" || key.String() != "enter" && (len(m.held) == 0 || !isKey && !isPaste) {
		return false
	}
	m.held = append(m.held, msg)
	return true
}

func (m *model) click(row int) {
	blocks := m.log.blocks
	top := m.window.start(blocks)
	if at := m.window.move(blocks, top, row); row < m.window.height && at.block < len(blocks) && blocks[at.block].kind == call {
		b := blocks[at.block]
		b.open = !b.open
		b.width = 0
		m.window.top = &top
	}
}

func (m *model) tell(k kind, words string) {
	if b := m.log.add(k, words); m.closing || m.ctx.Err() != nil {
		m.farewell = append(m.farewell, b)
	}
}

// showFromStart adds a block that is to be read from its top, however long it is.
func (m *model) showFromStart(k kind, words string) {
	m.shownAt = len(m.log.blocks)
	m.window.top = &place{block: m.shownAt}
	m.log.add(k, words)
}

// rest hears that the session has nothing to do, which a wish sent since may have changed.
func (m *model) rest(tokens int) {
	m.log.tokens = tokens
	m.log.draft = nil
	if waiting, busy := m.inbox.Queued(); len(waiting) == 0 && !busy {
		m.busy = false
	}
}

func (m *model) hear(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.SessionUndo:
		if n := len(m.log.messages); n > 0 && m.input.Value() == "" {
			m.input.giveBack(m.log.messages[n-1].text)
		}
	case sessionlog.ToolCall:
		m.doing = b.String()
	case sessionlog.WorkspaceApply:
		if last := m.log.blocks[len(m.log.blocks)-1]; b.Integrated && last.kind == note { // the session has just said where
			last.kind = success
			last.width = 0
		}
	case sessionlog.SessionEnd:
		m.handing = b.Reason == sessionlog.HandedOver
		m.closing = m.closing || m.handing
	case sessionlog.SessionConfig: // a handover that failed comes back as a new run
		if m.handing {
			m.closing = false
			m.handing = false
			m.farewell = nil
		}
	case sessionlog.UserMessage: // it may be from another client
		m.log.draft = nil
		if !m.busy {
			m.busy, m.since = true, time.Now()
		}
	}
	m.log.fold(e)
}

func (m *model) hearBelow(label string, e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.UserMessage:
		m.below[label] = sessionlog.Title(b.Text)
	case sessionlog.ToolCall:
		m.below[label] = b.String()
	case sessionlog.ModelRetry:
		m.below[label] = b.String()
	case sessionlog.ModelUsage:
		m.log.pay(b)
	case sessionlog.SessionEnd:
		delete(m.below, label)
	}
}

func (m *model) send(w session.Input) {
	if m.inbox == nil {
		m.open()
	}
	if err := m.inbox.Send(w); err != nil && w.Kind != session.Quit {
		m.tell(failure, fmt.Sprintf("%v\nthis was not sent: %s", err, w))
		m.input.giveBack(w.String())
		return
	}
	if !m.busy {
		m.busy, m.since = true, time.Now()
	}
}

// open starts the session, which is not before there is something for it to do.
func (m *model) open() {
	m.inbox, m.busy, m.since = session.NewInbox(), true, time.Now()
	o := m.Options
	if o.Resume != nil {
		m.ref = *o.Resume
	} else {
		m.ref = session.NewRef(o.Dirs, o.Project)
		o.New = m.ref
	}
	o.Screen = m.bridge
	o.Approver = m.bridge
	o.CommandOutput = m.bridge.Output
	o.Inbox = m.inbox
	o.Interactive = m.bridge
	go func() {
		outcome, err := remote.Host(m.ctx, o)
		m.bridge.post(func(m *model) { m.ended(outcome, err) })
	}()
}

func (m *model) reopen(ref sessionlog.Ref) {
	m.log = newTranscript()
	m.window.top = nil
	m.Resume = &ref
	m.Import = ""
	_, _ = sessionlog.ScanFile(ref.Path, m.log.recall) // opening the session reports a broken log
	for _, message := range m.log.messages {
		m.input.history = append(m.input.history, message.text)
	}
	m.open()
}

func (m *model) quit() {
	m.done = m.inbox == nil
	if !m.done && !m.closing {
		m.closing = true
		m.send(session.Input{Kind: session.Quit})
	}
}

// ended hears that the session is over, or with an error that it never began.
func (m *model) ended(outcome session.Outcome, err error) {
	waiting, _ := m.inbox.Queued()
	waiting = slices.DeleteFunc(waiting, session.Input.Logged) // the session's next run has those
	if m.closing || m.ctx.Err() != nil {
		for _, input := range waiting {
			if input.IsMessage() {
				m.tell(warning, "the session never began, so this was not sent: "+input.String())
			}
		}
	}
	m.inbox = nil
	m.busy = false
	m.outcome = outcome
	m.err = err
	switch next := m.next; {
	case m.ctx.Err() != nil || next == nil && (m.closing || err == nil):
		m.done = true
	case next != nil:
		farewell := m.farewell
		m.closing = false
		m.next = nil
		m.farewell = nil
		m.reopen(*next)
		m.log.blocks = append(m.log.blocks, farewell...)
	default:
		m.tell(failure, err.Error())
		for _, input := range slices.Backward(waiting) {
			m.input.giveBack(input.String())
		}
	}
}
