// Package host runs a session on this machine, and offers it to clients through package protocol.
//
// [Run] wraps a session in a socket that other processes can join, and hands the session to the daemon when one of
// them asks. [Project] starts such runs for the full screen and for editors. [Directory] joins them for the page
// and for `chock attach`. A question goes to the run's own client and to every joined one, and the first answer wins.
package host

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"chock/internal/base/broadcast"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/protocol"
	"chock/internal/session"
	"chock/internal/session/daemon"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
)

// host stands between a session and its own client, and tells clients all that passes.
type host struct {
	session.Screen
	options session.Options
	ref     sessionlog.Ref
	stop    context.CancelCauseFunc
	// detached is set if a question waits for a client, and begun is told that the run has.
	detached bool
	begun    func()

	changed       broadcast.Signal
	draft, output text.Last
	listener      *daemon.Listener
	server        *http.Server

	mu         sync.Mutex
	activity   string
	setup      chat.Setup
	hasMessage bool
	turns      int
	// subagentCosts is what each child and those under it have spent, by its label,
	// and children has the label of each id.
	subagentCosts map[string]float64
	children      map[string]string
	watchers      int
	// expectedUntil is when the session stops waiting for the last page that left.
	expectedUntil time.Time
	// sharesNotices is set once a joined client has sent a command, whose result it can learn only from notices.
	sharesNotices bool
	notices       []protocol.Notice
	noticeCount   int
	open          *openQuestion
	// lastReply is the last question, and how it was answered.
	lastReply protocol.Reply
	handover  *handover
	// lastHandover outlasts its handover, so that the process does not end before that client has its answer.
	lastHandover *handover
}

// Run runs a session that clients can join.
func Run(ctx context.Context, o session.Options) (session.Outcome, error) { return run(ctx, o, nil) }

func run(ctx context.Context, o session.Options, begun func()) (session.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if screen, mayBlock := o.Screen.(interface{ Stopping() }); mayBlock {
		defer context.AfterFunc(ctx, screen.Stopping)()
	}
	o.Inbox = cmp.Or(o.Inbox, session.NewInbox())
	if o.Resume == nil {
		o.New = cmp.Or(o.New, history.NewRef(o.Dirs, o.Project))
	}
	h := &host{
		Screen:        o.Screen,
		options:       o,
		ref:           *cmp.Or(o.Resume, &o.New),
		stop:          stop,
		begun:         begun,
		detached:      begun != nil,
		hasMessage:    o.Resume != nil,
		draft:         text.Last{Limit: 16 << 10},
		output:        text.Last{Limit: 4 << 10},
		subagentCosts: map[string]float64{},
		children:      map[string]string{},
	}
	h.sharesNotices = o.Command != nil
	o.Screen = h
	o.Approver = h
	o.CommandOutput = h.watch
	defer h.shutdown()
	for {
		outcome, err := session.Do(ctx, o)
		// A run that never began leaves nothing, and these go only if they are empty.
		if err != nil && h.listener != nil {
			h.unlisten()
			_ = os.Remove(o.Dirs.Sockets())
			_ = os.Remove(o.Dirs.State)
		}
		if outcome.Handover == nil || h.completeHandover(outcome) {
			return outcome, err
		}
		o.Resume = &h.ref
		o.Handover = outcome.Handover
		o.Task = ""
		o.Piped = ""
		o.Import = ""
		o.AllowDirty = false
		o.Delivery.Base = ""
	}
}

func (h *host) update(change func()) {
	h.mu.Lock()
	change()
	h.mu.Unlock()
	h.changed.Notify()
}

func (h *host) Activity(what string) {
	h.update(func() { h.activity = what })
	h.Screen.Activity(what)
}

func (h *host) Info(message string) {
	h.share(protocol.Info, message)
	h.Screen.Info(message)
}

func (h *host) Warn(message string) {
	h.share(protocol.Warning, message)
	h.Screen.Warn(message)
}

func (h *host) Fail(message string) {
	h.share(protocol.Failure, message)
	h.Screen.Fail(message)
}

func (h *host) share(level protocol.Level, message string) {
	const most = 8
	h.update(func() {
		// A session that began in the daemon has no terminal on which the person could have seen a warning.
		if h.sharesNotices || h.detached && h.options.Resume == nil && level == protocol.Warning {
			h.notices = append(h.notices, protocol.Notice{Level: level, Text: message})
			h.notices = h.notices[max(len(h.notices)-most, 0):]
			h.noticeCount++
		}
	})
}

func (h *host) Text(message string) {
	if message == "" {
		return
	}
	_, _ = h.draft.Write([]byte(message))
	h.changed.NotifySoon()
	h.Screen.Text(message)
}

func (h *host) watch(p []byte) {
	_, _ = h.output.Write(p)
	h.changed.NotifySoon()
	if h.options.CommandOutput != nil {
		h.options.CommandOutput(p)
	}
}

func (h *host) Event(e sessionlog.Event) {
	h.update(func() {
		switch b := e.Body.(type) {
		case sessionlog.ModelSetup:
			h.setup = b.Setup
		case sessionlog.UserMessage:
			h.hasMessage = true
			h.draft.Take()
		case sessionlog.AssistantMessage:
			h.turns++
			h.draft.Take()
		case sessionlog.ModelRetry:
			h.draft.Take()
		case sessionlog.ToolCall:
			h.activity = b.String()
		case sessionlog.ToolResult, sessionlog.PersonResult:
			h.output.Take()
		case sessionlog.SubagentEnd:
			delete(h.subagentCosts, h.children[b.Session])
		}
	})
	switch e.Body.(type) {
	case sessionlog.SessionConfig: // this process now has the log's lock, and with it the socket's name
		h.listen()
	case sessionlog.SessionEnd:
		h.unlisten()
	}
	h.Screen.Event(e)
}

func (h *host) Subagent(label string, e sessionlog.Event) {
	h.update(func() {
		switch first, _, _ := strings.Cut(label, "."); b := e.Body.(type) {
		case sessionlog.SessionStart:
			h.children[b.Session] = label
		case sessionlog.ModelUsage:
			h.subagentCosts[first] += *cmp.Or(b.Cost, new(0.0))
		}
	})
	h.Screen.Subagent(label, e)
}

func (h *host) state() protocol.State {
	waiting, busy := h.options.Inbox.Queued()
	h.mu.Lock()
	defer h.mu.Unlock()
	s := protocol.State{
		Running:  true,
		Detached: h.detached,
		Activity: h.activity,
		Draft:    h.draft.String(),
		Output:   h.output.String(),
	}
	s.Idle = h.options.Interactive != nil && !busy && len(waiting) == 0 && h.activity == "" && h.open == nil
	s.Notices = slices.Clone(h.notices)
	s.NoticeCount = h.noticeCount
	for _, input := range waiting {
		if input.Kind != protocol.QuitInput {
			s.Queued = append(s.Queued, text.Flatten(input.String(), 200))
		}
	}
	for _, cost := range h.subagentCosts {
		s.SubagentCost += cost
	}
	if h.open != nil {
		s.Question = &h.open.Question
	}
	return s
}

func (h *host) listen() {
	l, err := daemon.Listen(h.options.Dirs.Sockets(), h.ref.ID)
	if err != nil {
		h.Warn("no other terminal or browser can join this session: " + err.Error())
		if h.detached {
			h.stop(err) // its questions would wait for ever
		}
		return
	}
	h.listener = l
	if h.server == nil {
		h.server = &http.Server{Handler: h.routes(), ErrorLog: log.New(io.Discard, "", 0)}
	}
	go h.server.Serve(l) //nolint:errcheck // it ends with the listener
	if h.detached {
		h.begun()
	}
}

func (h *host) unlisten() {
	if h.listener != nil {
		h.listener.Remove()
		h.listener = nil
	}
}

// shutdown lets a client that asked for a handover learn how it went, and then drops them all.
func (h *host) shutdown() {
	h.unlisten()
	var l *handover
	h.update(func() { l = h.lastHandover })
	if l != nil {
		l.finish("", errors.New("the session ended before it could be handed over"))
		select {
		case <-l.reported:
		case <-time.After(time.Second):
		}
	}
	if h.server != nil {
		_ = h.server.Close()
	}
}
