package webui

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"chock/internal/protocol"
)

// events streams the log's lines as server-sent events, with the session's state between them.
func events(w http.ResponseWriter, r *http.Request, session protocol.Remote) {
	after, err := strconv.ParseInt(cmp.Or(r.Header.Get("Last-Event-ID"), "-1"), 10, 64)
	if err != nil {
		http.Error(w, "Last-Event-ID must be the id of an event", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	out := http.NewResponseController(w)
	// One that has stopped reading is dropped, and can come back from its last id.
	send := func(format string, args ...any) error {
		_ = out.SetWriteDeadline(time.Now().Add(time.Minute))
		_, err := fmt.Fprintf(w, format, args...)
		return err
	}
	var last []byte
	_ = session.Follow(r.Context(), after, protocol.Follower{
		Attend: true,
		Line: func(id int64, line []byte) error {
			return send("id: %d\ndata: %s\n\n", id, bytes.ReplaceAll(line, []byte("\r"), nil))
		},
		State: func(state protocol.State) error {
			if now, _ := json.Marshal(state); !bytes.Equal(now, last) {
				last = now
				if err := send("event: state\ndata: %s\n\n", now); err != nil {
					return err
				}
			}
			return out.Flush()
		},
	})
}
