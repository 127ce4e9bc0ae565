// Package forgetest is a stand-in for the request APIs of GitHub and GitLab, on loopback, for tests.
// It follows their documentation for tokens, paging, validation and a request that exists.
package forgetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The repository that it serves, and the token that it takes.
const (
	Owner = "acme"
	Path  = Owner + "/shop"
	Token = "forge-t0ken-0123456789"
)

// Request is a pull or merge request.
type Request struct {
	Number                  int
	Head, Base, Title, Body string
	Closed, FromFork        bool
	Updates                 int
}

// Fault is an answer to give in place of the next one of its method.
type Fault struct {
	Method string
	Status int
	Header http.Header
	Body   string
	// After has the work done first, as when a gateway times out.
	After bool
}

// Server serves GitHub's API at its root, and GitLab's under /api/v4.
type Server struct {
	*httptest.Server
	// HasBranch, if set, says which branches were pushed.
	HasBranch func(string) bool

	mu       sync.Mutex
	requests []Request
	faults   []Fault
}

// Start serves until Close.
func Start() *Server {
	s := &Server{}
	s.Server = httptest.NewServer(s)
	return s
}

// Edit changes the requests, and numbers any new ones.
func (s *Server) Edit(change func([]Request) []Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = change(s.requests)
	for i := range s.requests {
		s.requests[i].Number = i + 1
	}
}

// Requests returns them all.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Fail queues faults.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.faults) == 0 || s.faults[0].Method != r.Method {
		s.answer(w, r)
		return
	}
	f := s.faults[0]
	if s.faults = s.faults[1:]; f.After {
		s.answer(httptest.NewRecorder(), r)
	}
	maps.Copy(w.Header(), f.Header)
	reply(w, f.Status, f.Body)
}

func reply(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

// exchange is one call, to one of the two.
type exchange struct {
	*Server
	w      http.ResponseWriter
	r      *http.Request
	gitLab bool
}

func (x exchange) pick(github, gitlab string) string {
	if x.gitLab {
		return gitlab
	}
	return github
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	x := exchange{s, w, r, strings.HasPrefix(r.URL.Path, "/api/v4/")}
	rest, found := strings.CutPrefix(r.URL.EscapedPath(), x.pick("/repos/"+Path+"/pulls", "/api/v4/projects/"+url.PathEscape(Path)+"/merge_requests"))
	number, _ := strconv.Atoi(strings.TrimPrefix(rest, "/"))
	var sent struct {
		Head, Base, Title, Body, Description string
		Source                               string `json:"source_branch"`
		Target                               string `json:"target_branch"`
	}
	_ = json.NewDecoder(r.Body).Decode(&sent) // a GET has none
	in := Request{Head: x.pick(sent.Head, sent.Source), Base: x.pick(sent.Base, sent.Target), Title: sent.Title, Body: x.pick(sent.Body, sent.Description)}
	switch {
	case r.Header.Get("Authorization") != "Bearer "+Token && (!x.gitLab || r.Header.Get("Private-Token") != Token):
		reply(w, http.StatusUnauthorized, x.pick(`{"message":"Bad credentials"}`, `{"message":"401 Unauthorized"}`))
	case found && rest == "" && r.Method == http.MethodGet:
		x.list()
	case found && rest == "" && r.Method == http.MethodPost:
		x.create(in)
	case found && number > 0 && number <= len(s.requests) && r.Method == x.pick(http.MethodPatch, http.MethodPut):
		old := &s.requests[number-1]
		old.Title, old.Body, old.Updates = in.Title, in.Body, old.Updates+1
		reply(w, http.StatusOK, x.encode(*old))
	default:
		reply(w, http.StatusNotFound, x.pick(`{"message":"Not Found"}`, `{"message":"404 Project Not Found"}`))
	}
}

// list gives two to a page, and leaves out no fork, so that a client must page and compare.
func (x exchange) list() {
	q := x.r.URL.Query()
	var all []string
	for _, one := range x.requests {
		if !one.Closed && strings.HasSuffix(one.Head, strings.TrimPrefix(q.Get(x.pick("head", "source_branch")), Owner+":")) {
			all = append(all, x.encode(one))
		}
	}
	page, _ := strconv.Atoi(q.Get("page"))
	start := min(2*max(page-1, 0), len(all))
	if q.Set("page", strconv.Itoa(max(page, 1)+1)); start+2 < len(all) && x.gitLab {
		x.w.Header().Set("X-Next-Page", q.Get("page"))
	} else if start+2 < len(all) {
		x.w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, x.URL, x.r.URL.Path, q.Encode()))
	}
	reply(x.w, http.StatusOK, "["+strings.Join(all[start:min(start+2, len(all))], ",")+"]")
}

func (x exchange) create(in Request) {
	invalid := func(problem string) {
		reply(x.w, http.StatusUnprocessableEntity, x.pick(`{"message":"Validation Failed","errors":[{"resource":"PullRequest",`+problem+`}]}`, `{"message":["Branch does not exist"]}`))
	}
	exists := slices.ContainsFunc(x.requests, func(old Request) bool { return old.Head == in.Head && !old.Closed && !old.FromFork })
	switch {
	case exists && x.gitLab:
		reply(x.w, http.StatusConflict, `{"message":["Another open merge request already exists for this source branch: !1"]}`)
	case exists:
		invalid(`"code":"custom","message":"A pull request already exists for acme:branch."`)
	case x.HasBranch != nil && !x.HasBranch(in.Head):
		invalid(`"field":"head","code":"invalid"`)
	case x.HasBranch != nil && !x.HasBranch(in.Base):
		invalid(`"field":"base","code":"invalid"`)
	case in.Title == "" || len(in.Title) > 255 || len(in.Body) > 65536:
		invalid(`"code":"custom","message":"the title or body is missing or too long"`)
	default:
		in.Number = len(x.requests) + 1
		x.requests = append(x.requests, in)
		reply(x.w, http.StatusCreated, x.encode(in))
	}
}

func (x exchange) encode(r Request) string {
	owner, project := Owner, 1
	if r.FromFork {
		owner, project = "stranger", 2
	}
	return x.pick(
		fmt.Sprintf(`{"number":%d,"state":"open","html_url":"https://forge.example/pull/%[1]d","head":{"ref":%q,"label":"%s:%[2]s"}}`, r.Number, r.Head, owner),
		fmt.Sprintf(`{"id":9%d,"iid":%[1]d,"state":"opened","web_url":"https://forge.example/pull/%[1]d","source_branch":%q,"source_project_id":%d,"target_project_id":1,"draft":%t}`,
			r.Number, r.Head, project, strings.HasPrefix(r.Title, "Draft:")))
}
