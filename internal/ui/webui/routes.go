package webui

import (
	"encoding/json"
	"net"
	"net/http"

	"chock/internal/protocol"
)

func routes(directory protocol.Directory) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/sessions", func(w http.ResponseWriter, r *http.Request) { list(w, r, directory) })
	handle := func(method, name string, serve func(http.ResponseWriter, *http.Request, protocol.Remote)) {
		mux.HandleFunc(method+" /api/sessions/{id}/"+name, func(w http.ResponseWriter, r *http.Request) {
			session, err := directory.Join(r.PathValue("id"))
			if err != nil {
				http.Error(w, err.Error(), http.StatusNotFound)
				return
			}
			serve(w, r, session)
		})
	}
	handle(http.MethodGet, "events", events)
	handle(http.MethodGet, "diff", withBody(diff))
	handle(http.MethodPost, "answer", withBody(answer))
	handle(http.MethodPost, "message", withBody(message))
	handle(http.MethodPost, "stop", withBody(stop))
	return mux
}

// withBody adapts a handler that takes a JSON body and returns plain text.
func withBody[T any](
	serve func(*http.Request, protocol.Remote, T) (string, error),
) func(http.ResponseWriter, *http.Request, protocol.Remote) {
	return func(w http.ResponseWriter, r *http.Request, session protocol.Remote) {
		protocol.Handle(func(r *http.Request, body T) (string, error) { return serve(r, session, body) })(w, r)
	}
}

func diff(r *http.Request, session protocol.Remote, _ struct{}) (string, error) {
	return session.Diff(r.Context(), r.URL.Query().Get("question"))
}

func answer(r *http.Request, session protocol.Remote, reply protocol.Reply) (string, error) {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	reply.By = "browser"
	reply.Who = protocol.UserName() + " at " + address
	return "", session.Answer(r.Context(), reply)
}

func message(r *http.Request, session protocol.Remote, m protocol.Message) (string, error) {
	return "", session.Send(r.Context(), m)
}

func stop(r *http.Request, session protocol.Remote, _ struct{}) (string, error) {
	return "", session.Stop(r.Context())
}

// list sends the newest sessions of every project, and all that are running.
func list(w http.ResponseWriter, r *http.Request, directory protocol.Directory) {
	const most = 100
	sessions, err := directory.Sessions(r.Context(), most)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(sessions) // a browser may hang up
}
