package webui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// heartbeat is how often the page hears from the server at least. It gives a connection up after three that it misses.
const heartbeat = 4 * time.Second

// eventStream writes server-sent events.
type eventStream struct {
	// forPage adds what the page needs beside the log: parsed Markdown, and the heartbeat.
	forPage bool
	// lastState is the last state that was sent.
	lastState []byte

	mu sync.Mutex
	w  http.ResponseWriter
}

// events streams the log's lines as server-sent events, with the session's state between them.
func (s *Server) events(w http.ResponseWriter, r *http.Request, session protocol.Remote) {
	after, err := strconv.ParseInt(cmp.Or(r.Header.Get("Last-Event-ID"), "-1"), 10, 64)
	if err != nil {
		http.Error(w, "Last-Event-ID must be the id of an event", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	stream := &eventStream{w: w, forPage: r.URL.Query().Has("page")}
	var beating sync.WaitGroup
	defer beating.Wait()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	beating.Go(func() {
		defer cancel()
		stream.beat(ctx, func() bool {
			_, isValid := s.tokens.holder(r)
			return isValid
		})
	})
	_ = session.Follow(ctx, after, protocol.Follower{
		Attend:    true,
		MayReturn: stream.forPage,
		Line:      stream.line,
		State:     stream.state,
	})
}

// beat returns when the client has gone, or has been unpaired.
func (e *eventStream) beat(ctx context.Context, isAdmitted func() bool) {
	for ticks := time.Tick(heartbeat); isAdmitted(); {
		if e.forPage && (e.send("event: beat\ndata: {}\n\n") != nil || e.flush() != nil) {
			return
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// send drops a client that has stopped reading. It can come back from its last id.
func (e *eventStream) send(format string, args ...any) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	_ = http.NewResponseController(e.w).SetWriteDeadline(time.Now().Add(time.Minute))
	_, err := fmt.Fprintf(e.w, format, args...)
	return err
}

func (e *eventStream) flush() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return http.NewResponseController(e.w).Flush()
}

func (e *eventStream) line(id int64, line []byte) error {
	if e.forPage && bytes.Contains(line, []byte(`"message.assistant"`)) {
		event, _ := sessionlog.Decode(line) // the page reports a line that cannot be read
		if reply, isReply := event.Body.(sessionlog.AssistantMessage); isReply {
			var parts []string
			for _, part := range reply.Parts {
				parts = append(parts, part.Text)
			}
			nodes, _ := json.Marshal(parseMarkdown(strings.Join(parts, "\n"))) // plain values cannot fail
			if err := e.send("event: markdown\ndata: %s\n\n", nodes); err != nil {
				return err
			}
		}
	}
	return e.send("id: %d\ndata: %s\n\n", id, bytes.ReplaceAll(line, []byte("\r"), nil))
}

// pageState is a state with the reply that is arriving parsed.
type pageState struct {
	protocol.State
	Markdown []node `json:"markdown,omitempty"`
}

func (e *eventStream) state(state protocol.State) error {
	shown := pageState{State: state}
	if e.forPage {
		shown.Markdown = parseMarkdown(state.Draft)
		shown.Draft = ""
	}
	if now, _ := json.Marshal(shown); !bytes.Equal(now, e.lastState) {
		e.lastState = now
		if err := e.send("event: state\ndata: %s\n\n", now); err != nil {
			return err
		}
	}
	return e.flush()
}
