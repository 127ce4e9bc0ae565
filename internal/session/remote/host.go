package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/session"
	"chock/internal/session/daemon"
	"chock/internal/sessionlog"
)

// host stands between a session and its own front end, and tells clients all that passes.
type host struct {
	session.Screen
	options session.Options
	ref     sessionlog.Ref
	stop    context.CancelCauseFunc
	// detached says that a question waits for a client, and begun hears that the run has.
	detached bool
	begun    func()

	changed       signal
	draft, output text.Last
	listener      *daemon.Listener
	server        *http.Server

	mu     sync.Mutex
	doing  string
	setup  chat.Setup
	spoken bool
	turns  int
	// below is what each child and those under it have spent, by its label, and children has the label of each id.
	below    map[string]float64
	children map[string]string
	watchers int
	open     *openQuestion
	// settled is the last question, and how it was answered.
	settled Reply
	leaving *handover
	// lastLeaving outlasts its handover, so that the process does not end before that client has its answer.
	lastLeaving *handover
}

// Host runs a session that clients can join.
func Host(ctx context.Context, o session.Options) (session.Outcome, error) { return run(ctx, o, nil) }

func run(ctx context.Context, o session.Options, begun func()) (session.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if screen, mayBlock := o.Screen.(interface{ Stopping() }); mayBlock {
		defer context.AfterFunc(ctx, screen.Stopping)()
	}
	o.Inbox = cmp.Or(o.Inbox, session.NewInbox())
	if o.Resume == nil {
		o.New = cmp.Or(o.New, session.NewRef(o.Dirs, o.Project))
	}
	h := &host{Screen: o.Screen, options: o, ref: *cmp.Or(o.Resume, &o.New), stop: stop, begun: begun, detached: begun != nil, spoken: o.Resume != nil,
		draft: text.Last{Limit: 16 << 10}, output: text.Last{Limit: 4 << 10}, below: map[string]float64{}, children: map[string]string{}}
	o.Screen = h
	o.Approver = h
	o.CommandOutput = h.watch
	defer h.hangUp()
	for {
		outcome, err := session.Do(ctx, o)
		if err != nil && h.listener != nil { // a run that never began leaves nothing, and these go only if they are empty
			h.unlisten()
			_ = os.Remove(o.Dirs.Sockets())
			_ = os.Remove(o.Dirs.State)
		}
		if outcome.Handover == nil || h.give(outcome) {
			return outcome, err
		}
		o.Resume = &h.ref
		o.Handover = outcome.Handover
		o.Task = ""
		o.Import = ""
		o.AllowDirty = false
	}
}

func (h *host) update(change func()) {
	h.mu.Lock()
	change()
	h.mu.Unlock()
	h.changed.fire()
}

func (h *host) Activity(what string) {
	h.update(func() { h.doing = what })
	h.Screen.Activity(what)
}

func (h *host) Text(words string) {
	if words == "" {
		return
	}
	_, _ = h.draft.Write([]byte(words))
	h.changed.fireSoon()
	h.Screen.Text(words)
}

func (h *host) watch(p []byte) {
	_, _ = h.output.Write(p)
	h.changed.fireSoon()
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
			h.spoken = true
			h.draft.Take()
		case sessionlog.AssistantMessage:
			h.turns++
			h.draft.Take()
		case sessionlog.ModelRetry:
			h.draft.Take()
		case sessionlog.ToolCall:
			h.doing = b.String()
		case sessionlog.ToolResult, sessionlog.PersonResult:
			h.output.Take()
		case sessionlog.SubagentEnd:
			delete(h.below, h.children[b.Session])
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
			h.below[first] += *cmp.Or(b.Cost, new(0.0))
		}
	})
	h.Screen.Subagent(label, e)
}

func (h *host) state() State {
	waiting, _ := h.options.Inbox.Queued()
	h.mu.Lock()
	defer h.mu.Unlock()
	s := State{Running: true, Detached: h.detached, Doing: h.doing, Draft: h.draft.String(), Output: h.output.String()}
	for _, input := range waiting {
		if input.Kind != session.Quit {
			s.Queued = append(s.Queued, text.Flat(input.String(), 200))
		}
	}
	for _, cost := range h.below {
		s.Below += cost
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

// hangUp lets a client that asked for a handover hear how it went, and then drops them all.
func (h *host) hangUp() {
	h.unlisten()
	var l *handover
	h.update(func() { l = h.lastLeaving })
	if l != nil {
		l.finish("", errors.New("the session ended before it could be handed over"))
		select {
		case <-l.told:
		case <-time.After(time.Second):
		}
	}
	if h.server != nil {
		_ = h.server.Close()
	}
}
