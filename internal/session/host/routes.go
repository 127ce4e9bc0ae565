package host

import (
	"encoding/json"
	"errors"
	"net/http"
	"syscall"

	"chock/internal/base/exit"
	"chock/internal/protocol"
	"chock/internal/session"
)

func (h *host) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /watch", h.stream)
	mux.HandleFunc("POST /detach", h.detach)
	mux.Handle("POST /state", protocol.Handle(func(*http.Request, struct{}) (string, error) {
		data, err := json.Marshal(h.state())
		return string(data), err
	}))
	mux.Handle("POST /answer", protocol.Handle(func(_ *http.Request, r protocol.Reply) (string, error) {
		if r.By != "terminal" && r.By != "browser" {
			return "", errors.New("an answer is by a terminal or a browser")
		}
		return "", h.reply(r, true)
	}))
	mux.Handle("POST /diff", protocol.Handle(func(_ *http.Request, r protocol.Reply) (string, error) {
		h.mu.Lock()
		open := h.open
		h.mu.Unlock()
		if open == nil || open.ID != r.Question || !open.HasDiff {
			return "", errors.New("that question is no longer open, or has no diff")
		}
		return open.Diff, nil
	}))
	mux.Handle("POST /message", protocol.Handle(func(_ *http.Request, m protocol.Message) (string, error) {
		return "", h.queue(m)
	}))
	mux.Handle("POST /stop", protocol.Handle(func(*http.Request, struct{}) (string, error) {
		h.stop(stopRequest{})
		return "", nil
	}))
	return mux
}

// stopRequest is the cause of a run that a client stopped. It ends as it would after SIGTERM, but no signal is named.
type stopRequest struct{}

func (stopRequest) Error() string { return "stopped on request" }
func (stopRequest) Unwrap() error { return exit.Signal(syscall.SIGTERM) }

// stream sends the state at each change. A client that is slow gets only the newest.
func (h *host) stream(w http.ResponseWriter, r *http.Request) {
	attends := 0
	if r.URL.Query().Has("attend") {
		attends = 1
	}
	h.update(func() { h.watchers += attends })
	defer h.update(func() {
		h.watchers -= attends
		if r.URL.Query().Has("return") {
			h.expectReturn()
		}
	})
	for out := json.NewEncoder(w); ; {
		changed := h.changed.Next()
		if out.Encode(h.state()) != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

// queue gives the session a message or a command from a joined client.
func (h *host) queue(m protocol.Message) error {
	if h.options.Program != nil {
		return errors.New("this run is a program's, which takes its input only where it was started")
	}
	if h.options.Model == nil {
		return errors.New("this run only offers the commits again, and has no agent")
	}
	input, err := m.Input()
	if err != nil {
		return err
	}
	if !input.IsMessage() {
		h.update(func() { h.sharesNotices = true })
	} else if err := session.CheckCommand(h.options, input.Text); err != nil {
		return err
	}
	defer h.changed.Notify()
	return h.options.Inbox.Send(input)
}
