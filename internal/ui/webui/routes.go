package webui

import (
	"net"
	"net/http"

	"chock/internal/protocol"
)

// routes returns those that need a token.
func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /api/sessions", protocol.HandleJSON(s.listSessions))
	mux.Handle("POST /api/sessions", protocol.HandleJSON(s.start))
	mux.Handle("GET /api/sessions/{id}", protocol.HandleJSON(s.describeSession))
	mux.Handle("GET /api/projects", protocol.HandleJSON(s.listProjects))
	mux.Handle("GET /api/commands", protocol.HandleJSON(listCommands))
	mux.Handle("GET /api/devices", protocol.HandleJSON(s.listDevices))
	mux.Handle("POST /api/devices", protocol.HandleJSON(s.pair))
	mux.Handle("POST /api/devices/{id}/unpair", protocol.HandleJSON(s.unpair))
	mux.Handle("POST /api/colours", protocol.HandleJSON(colourCode))
	mux.Handle("GET /api/changes/{id}/{file}/{from}", protocol.HandleJSON(s.patches.rows))
	handle := func(method, name string, serve func(http.ResponseWriter, *http.Request, protocol.Remote)) {
		mux.HandleFunc(method+" /api/sessions/{id}/"+name, func(w http.ResponseWriter, r *http.Request) {
			session, err := s.Directory.Join(r.PathValue("id"))
			if err != nil {
				http.Error(w, err.Error(), http.StatusNotFound)
				return
			}
			serve(w, r, session)
		})
	}
	handle(http.MethodGet, "events", s.events)
	handle(http.MethodGet, "changes", func(w http.ResponseWriter, r *http.Request, session protocol.Remote) {
		list := func(r *http.Request, _ struct{}) (*patch, error) { return s.patches.list(r, session) }
		protocol.HandleJSON(list)(w, r)
	})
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

// newSession asks for a session in a known project.
type newSession struct {
	Project string `json:"project"`
	protocol.Message
}

type startedSession struct {
	ID string `json:"id"`
}

func (s *Server) start(r *http.Request, wanted newSession) (startedSession, error) {
	id, err := s.Directory.Start(r.Context(), wanted.Project, wanted.Message)
	return startedSession{id}, err
}
