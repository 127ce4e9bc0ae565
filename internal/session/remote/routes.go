package remote

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"syscall"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/session"
)

// Handle serves a request whose body is a T. A fault is answered with its words and a 409.
func Handle[T any](do func(*http.Request, T) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body T
		data, err := text.ReadAll(r.Body, "the request", 8*session.MaxTask)
		if err == nil && len(data) > 0 {
			err = json.Unmarshal(data, &body)
		}
		if err != nil {
			http.Error(w, "the request cannot be read: "+err.Error(), http.StatusBadRequest)
		} else if words, err := do(r, body); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		} else {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = io.WriteString(w, words) // a client may hang up
		}
	}
}

func (h *host) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /watch", h.stream)
	mux.HandleFunc("POST /detach", h.detach)
	mux.Handle("POST /state", Handle(func(*http.Request, struct{}) (string, error) {
		data, err := json.Marshal(h.state())
		return string(data), err
	}))
	mux.Handle("POST /answer", Handle(func(_ *http.Request, r Reply) (string, error) {
		if r.By != "terminal" && r.By != "browser" {
			return "", errors.New("an answer is by a terminal or a browser")
		}
		return "", h.reply(r, true)
	}))
	mux.Handle("POST /diff", Handle(func(_ *http.Request, r Reply) (string, error) {
		h.mu.Lock()
		open := h.open
		h.mu.Unlock()
		if open == nil || open.ID != r.Question || open.diff == nil {
			return "", errors.New("that question is no longer open, or has no diff")
		}
		return open.diff(), nil
	}))
	mux.Handle("POST /message", Handle(func(_ *http.Request, m Typed) (string, error) {
		if h.options.Model == nil {
			return "", errors.New("this run only offers the commits again, and has no agent")
		} else if err := m.Check(); err != nil {
			return "", err
		}
		words := strings.TrimSpace(m.Text)
		if err := session.CheckCommand(h.options, words); err != nil {
			return "", err
		}
		defer h.changed.fire()
		return "", h.options.Inbox.Send(session.Input{Kind: session.MessageInput, Text: words})
	}))
	mux.Handle("POST /stop", Handle(func(*http.Request, struct{}) (string, error) {
		h.stop(exit.Signal(syscall.SIGTERM))
		return "", nil
	}))
	return mux
}

// stream sends the state at each change. A client that is slow gets only the newest.
func (h *host) stream(w http.ResponseWriter, r *http.Request) {
	attends := 0
	if r.URL.Query().Has("attend") {
		attends = 1
	}
	h.update(func() { h.watchers += attends })
	defer h.update(func() { h.watchers -= attends })
	for out := json.NewEncoder(w); ; {
		changed := h.changed.armed()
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
