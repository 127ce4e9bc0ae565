package webui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"chock/internal/config"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
)

// feeds has one feed for each session that some browser has open.
type feeds struct {
	mu   sync.Mutex
	open map[string]*sharedFeed
}

type sharedFeed struct {
	*remote.Feed
	readers int
	stop    func()
}

func (f *feeds) join(dirs config.Dirs, ref sessionlog.Ref) (_ *remote.Feed, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	shared := f.open[ref.ID]
	if shared == nil {
		ctx, stop := context.WithCancel(context.Background())
		shared = &sharedFeed{Feed: remote.Follow(ctx, dirs, ref, true), stop: stop}
		f.open[ref.ID] = shared
	}
	shared.readers++
	return shared.Feed, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		shared.readers--
		if shared.readers == 0 {
			shared.stop()
			delete(f.open, ref.ID)
		}
	}
}

// events streams the log's lines as server-sent events, with the session's state between them.
func (s *Server) events(w http.ResponseWriter, r *http.Request, ref sessionlog.Ref) {
	after, err := strconv.ParseInt(cmp.Or(r.Header.Get("Last-Event-ID"), "-1"), 10, 64)
	if err != nil {
		http.Error(w, "Last-Event-ID must be the id of an event", http.StatusBadRequest)
		return
	}
	feed, leave := s.feeds.join(s.Dirs, ref)
	defer leave()
	w.Header().Set("Content-Type", "text/event-stream")
	out := http.NewResponseController(w)
	// One that has stopped reading is dropped, and can come back from its last id.
	send := func(format string, args ...any) error {
		_ = out.SetWriteDeadline(time.Now().Add(time.Minute))
		_, err := fmt.Fprintf(w, format, args...)
		return err
	}
	var last []byte
	_ = feed.Read(r.Context(), after, remote.Reader{
		Line: func(id int64, line []byte) error {
			return send("id: %d\ndata: %s\n\n", id, bytes.ReplaceAll(line, []byte("\r"), nil))
		},
		State: func(state remote.State) (err error) {
			if now, _ := json.Marshal(state); !bytes.Equal(now, last) {
				last, err = now, send("event: state\ndata: %s\n\n", now)
			}
			return cmp.Or(err, out.Flush())
		},
	})
}
