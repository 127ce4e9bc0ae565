// Package fakeforge is a stand-in for the request APIs of GitHub and GitLab, on loopback, for tests.
// It follows their documentation for tokens, paging, validation, a request that exists and a repository that moved.
package fakeforge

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
	// owner has the repository, which is Owner until it moves.
	owner string
}

// Start serves until Close.
func Start() *Server {
	s := &Server{owner: Owner}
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

// MoveTo transfers the repository, with its requests, to another owner. Its old path then redirects.
func (s *Server) MoveTo(owner string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owner = owner
}

// Fail queues errors.
func (s *Server) Fail(problems ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, problems...)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.faults) == 0 || s.faults[0].Method != r.Method {
		s.answer(w, r)
		return
	}
	f := s.faults[0]
	s.faults = s.faults[1:]
	if f.After {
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
	below, known := x.below(x.address(s.path()), x.addressByID())
	belowOld, moved := x.below(x.address(Path))
	rest, found := strings.CutPrefix(below, x.pick("/pulls", "/merge_requests"))
	number, _ := strconv.Atoi(strings.TrimPrefix(rest, "/"))
	numbered := found && number > 0 && number <= len(s.requests)
	var sent struct {
		Head, Base, Title, Body, Description string
		Source                               string `json:"source_branch"`
		Target                               string `json:"target_branch"`
	}
	_ = json.NewDecoder(r.Body).Decode(&sent) // a GET has none
	in := Request{
		Head:  x.pick(sent.Head, sent.Source),
		Base:  x.pick(sent.Base, sent.Target),
		Title: sent.Title,
		Body:  x.pick(sent.Body, sent.Description),
	}
	switch {
	case r.Header.Get("Authorization") != "Bearer "+Token && (!x.gitLab || r.Header.Get("Private-Token") != Token):
		reply(w, http.StatusUnauthorized, x.pick(`{"message":"Bad credentials"}`, `{"message":"401 Unauthorized"}`))
	case moved && !known:
		x.redirect(belowOld)
	case known && below == "" && r.Method == http.MethodGet:
		reply(w, http.StatusOK, x.encodeRepository())
	case numbered && r.Method == http.MethodGet:
		reply(w, http.StatusOK, x.encode(s.requests[number-1]))
	case found && rest == "" && r.Method == http.MethodGet:
		x.list()
	case found && rest == "" && r.Method == http.MethodPost:
		x.create(in)
	case numbered && r.Method == x.pick(http.MethodPatch, http.MethodPut):
		old := &s.requests[number-1]
		old.Title = in.Title
		old.Body = in.Body
		old.Updates++
		reply(w, http.StatusOK, x.encode(*old))
	default:
		reply(w, http.StatusNotFound, x.pick(`{"message":"Not Found"}`, `{"message":"404 Project Not Found"}`))
	}
}

func (s *Server) path() string { return s.owner + strings.TrimPrefix(Path, Owner) }

func (x exchange) address(path string) string {
	return x.pick("/repos/"+path, "/api/v4/projects/"+url.PathEscape(path))
}

func (x exchange) addressByID() string { return x.pick("/repositories/1", "/api/v4/projects/1") }

// below returns the rest of the call's path, if that is under one of the addresses.
func (x exchange) below(addresses ...string) (string, bool) {
	for _, address := range addresses {
		rest, found := strings.CutPrefix(x.r.URL.EscapedPath(), address)
		if found && (rest == "" || rest[0] == '/') {
			return rest, true
		}
	}
	return "", false
}

// redirect answers a call of the repository's old path. GitHub redirects every method, and GitLab only a GET.
func (x exchange) redirect(below string) {
	status := http.StatusMovedPermanently
	if x.r.Method != http.MethodGet {
		if x.gitLab {
			reply(x.w, http.StatusMethodNotAllowed, `{"message":"Non GET methods are not allowed for moved projects"}`)
			return
		}
		status = http.StatusTemporaryRedirect
	}
	x.w.Header().Set("Location", strings.TrimSuffix(x.URL+x.addressByID()+below+"?"+x.r.URL.RawQuery, "?"))
	reply(x.w, status, `{"message":"Moved Permanently"}`)
}

// list gives two to a page, and leaves out no fork, so that a client must page and compare.
func (x exchange) list() {
	q := x.r.URL.Query()
	var all []string
	for _, one := range x.requests {
		if !one.Closed && strings.HasSuffix(one.Head,
			strings.TrimPrefix(q.Get(x.pick("head", "source_branch")), x.owner+":")) {
			all = append(all, x.encode(one))
		}
	}
	page, _ := strconv.Atoi(q.Get("page"))
	start := min(2*max(page-1, 0), len(all))
	q.Set("page", strconv.Itoa(max(page, 1)+1))
	if start+2 < len(all) && x.gitLab {
		x.w.Header().Set("X-Next-Page", q.Get("page"))
	} else if start+2 < len(all) {
		x.w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, x.URL, x.r.URL.Path, q.Encode()))
	}
	reply(x.w, http.StatusOK, "["+strings.Join(all[start:min(start+2, len(all))], ",")+"]")
}

func (x exchange) create(in Request) {
	invalid := func(gitHubProblem, gitLabProblem string) {
		if x.gitLab {
			reply(x.w, http.StatusBadRequest, `{"message":{`+gitLabProblem+`}}`)
			return
		}
		reply(x.w, http.StatusUnprocessableEntity,
			`{"message":"Validation Failed","errors":[{"resource":"PullRequest",`+gitHubProblem+`}]}`)
	}
	exists := slices.ContainsFunc(x.requests,
		func(old Request) bool { return old.Head == in.Head && !old.Closed && !old.FromFork })
	switch {
	case exists && x.gitLab:
		reply(x.w, http.StatusConflict,
			`{"message":["Another open merge request already exists for this source branch: !1"]}`)
	case exists:
		invalid(`"code":"custom","message":"A pull request already exists for `+x.owner+`:branch."`, "")
	case x.HasBranch != nil && !x.HasBranch(in.Head):
		invalid(`"field":"head","code":"invalid"`, `"source_branch":["does not exist"]`)
	case x.HasBranch != nil && !x.HasBranch(in.Base):
		invalid(`"field":"base","code":"invalid"`, `"target_branch":["does not exist"]`)
	case in.Title == "" || len(in.Title) > 255 || len(in.Body) > 65536:
		invalid(`"code":"custom","message":"the title or body is missing or too long"`, `"title":["is invalid"]`)
	default:
		in.Number = len(x.requests) + 1
		x.requests = append(x.requests, in)
		reply(x.w, http.StatusCreated, x.encode(in))
	}
}

func (x exchange) encodeRepository() string {
	return x.pick(
		fmt.Sprintf(`{"id":1,"name":"shop","full_name":%q,"owner":{"login":%q}}`, x.path(), x.owner),
		fmt.Sprintf(`{"id":1,"path_with_namespace":%q}`, x.path()))
}

func (x exchange) encode(r Request) string {
	owner := x.owner
	project := 1
	if r.FromFork {
		owner = "stranger"
		project = 2
	}
	state := x.pick("open", "opened")
	if r.Closed {
		state = "closed"
	}
	page := fmt.Sprint("https://forge.example/pull/", r.Number)
	if x.gitLab {
		return fmt.Sprintf(`{"id":9%d,"iid":%[1]d,"project_id":1,"state":%q,"web_url":%q,"source_branch":%q,`+
			`"source_project_id":%d,"target_project_id":1,"draft":%t}`,
			r.Number, state, page, r.Head, project, strings.HasPrefix(r.Title, "Draft:"))
	}
	return fmt.Sprintf(`{"number":%d,"state":%q,"html_url":%q,"head":{"ref":%q,"label":%q},"base":{"repo":%s}}`,
		r.Number, state, page, r.Head, owner+":"+r.Head, x.encodeRepository())
}
