package webui

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"chock/internal/session/remote"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
	"chock/internal/workspace"
)

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/sessions", s.list)
	of := func(pattern string, handler func(sessionlog.Ref, *remote.Client) http.HandlerFunc) {
		mux.HandleFunc(strings.Replace(pattern, " /", " /api/sessions/{id}/", 1), func(w http.ResponseWriter, r *http.Request) {
			if ref, err := sessionlog.Store(s.Dirs.Sessions()).Find("", r.PathValue("id")); err != nil {
				http.Error(w, err.Error(), http.StatusNotFound)
			} else {
				handler(ref, remote.NewClient(s.Dirs, ref))(w, r)
			}
		})
	}
	of("GET /events", func(ref sessionlog.Ref, _ *remote.Client) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { s.events(w, r, ref) }
	})
	of("GET /diff", func(ref sessionlog.Ref, owner *remote.Client) http.HandlerFunc {
		return remote.Handle(func(r *http.Request, _ struct{}) (string, error) {
			if question := r.URL.Query().Get("question"); question != "" {
				return owner.Diff(r.Context(), question)
			}
			patch := &workspace.Patch{}
			err := s.Changes(r.Context(), ref, patch)
			return patch.String(), err
		})
	})
	of("POST /answer", func(_ sessionlog.Ref, owner *remote.Client) http.HandlerFunc {
		return remote.Handle(func(r *http.Request, reply remote.Reply) (string, error) {
			address, _, _ := net.SplitHostPort(r.RemoteAddr)
			reply.By, reply.Who = "browser", console.UserName()+" at "+address
			return "", owner.Answer(r.Context(), reply)
		})
	})
	of("POST /message", func(ref sessionlog.Ref, owner *remote.Client) http.HandlerFunc {
		return remote.Handle(func(r *http.Request, m remote.Typed) (string, error) {
			if ref.Running() {
				return "", owner.Send(r.Context(), m)
			}
			return "", remote.Revive(r.Context(), s.Dirs, ref, m)
		})
	})
	of("POST /stop", func(_ sessionlog.Ref, owner *remote.Client) http.HandlerFunc {
		return remote.Handle(func(r *http.Request, _ struct{}) (string, error) { return "", owner.Stop(r.Context()) })
	})
	return mux
}

// row is one session of the list.
type row struct {
	sessionlog.Summary
	Project string `json:"project"`
	// Asks is the open question's prompt.
	Asks string `json:"asks,omitempty"`
	// TicketBranch is set for a session that Chalk ran, which takes no message.
	TicketBranch string `json:"ticket_branch,omitempty"`
}

// list has the newest sessions of every project, and all that are running.
func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	const most = 100
	refs, err := sessionlog.Store(s.Dirs.Sessions()).List("")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	rows := []row{}
	for _, ref := range slices.Backward(refs) {
		if len(rows) >= most && !ref.Running() {
			continue
		}
		start, _ := ref.Started() // the summary says if it is damaged
		if start.Parent != "" {
			continue
		}
		one := row{Summary: ref.Summarize(), Project: start.Project, TicketBranch: ref.TicketBranch()}
		if one.State == sessionlog.Running {
			ctx, cancel := context.WithTimeout(r.Context(), time.Second) // it may be suspended
			if state, _ := remote.NewClient(s.Dirs, ref).State(ctx); state.Question != nil {
				one.Asks = state.Question.Prompt
			}
			cancel()
		}
		rows = append(rows, one)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(rows) // a browser may hang up
}
