// Package fakemodel is a scripted model server on loopback, for tests and
// benchmarks. It speaks the three wire formats, and there is no model in it.
package fakemodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"time"
)

// Wire is a format, named as a provider's kind.
type Wire string

// The formats.
const (
	Anthropic   Wire = "anthropic"
	Responses   Wire = "openai"
	Completions Wire = "openai-compat"
)

// Wires lists the formats.
var Wires = []Wire{Anthropic, Responses, Completions}

var endpoints = map[string]Wire{"messages": Anthropic, "responses": Responses, "completions": Completions}

// Step is the answer to one request.
type Step struct {
	Text  string
	Calls []Call
	// Reasoning, if set, comes first and is signed.
	Reasoning string
	// Stop is "", "length" or "refusal".
	Stop string
	// Input and Output are the tokens to report, in place of an estimate.
	Input, Output int

	// Status, if set, makes the answer an error with this Body.
	Status int
	Header http.Header
	// Body, with no Status, is a stream to send byte for byte.
	Body string

	Delay time.Duration
	// Break hangs up in mid-reply, and Stall goes silent there.
	Break, Stall bool
}

// Call is a tool call. Args is sent as it stands.
type Call struct{ Name, Args string }

// Say is a reply of words alone.
func Say(message string) Step { return Step{Text: message} }

// Use is a reply of one call, whose arguments are format with each value as a JSON string.
func Use(tool, format string, values ...string) Step {
	return Step{Calls: []Call{{tool, fill(format, values...)}}}
}

// Run is a reply that runs a program.
func Run(argv ...string) Step {
	list, _ := json.Marshal(argv) // strings cannot fail
	return Step{Calls: []Call{{"run_command", `{"argv":` + string(list) + `}`}}}
}

// Shell is a reply that runs a script.
func Shell(script string) Step { return Run("sh", "-c", script) }

// Fail is an error answer that asks for no wait.
func Fail(status int, kind, message string) Step {
	return Step{
		Status: status,
		Header: http.Header{"Retry-After": {"0"}},
		Body:   fill(`{"error":{"type":%s,"message":%s}}`, kind, message),
	}
}

func fill(format string, values ...string) string {
	quoted := make([]any, len(values))
	for i, v := range values {
		quoted[i], _ = json.Marshal(v) // strings cannot fail
	}
	return fmt.Sprintf(format, quoted...)
}

// Server is a running stand-in.
type Server struct {
	*httptest.Server
	// Lenient accepts requests that break an API's rules, or use parts of it that Chock does not.
	Lenient bool

	mu       sync.Mutex
	answer   func(*Request) Step
	pages    map[string]string
	requests []*Request
	calls    int
}

// Start serves until Close.
func Start() *Server {
	s := &Server{pages: map[string]string{}}
	s.Play()
	s.Server = httptest.NewServer(s)
	return s
}

// Play answers with steps in order, and then with "Done.". A request with no
// tools is one for a summary, and takes no step.
func (s *Server) Play(steps ...Step) {
	s.Answer(func(r *Request) (step Step) {
		switch {
		case len(r.Tools) == 0:
			return Say("A summary.")
		case len(steps) == 0:
			return Say("Done.")
		}
		step = steps[0]
		steps = steps[1:]
		return step
	})
}

// Answer has a function pick each step, one at a time, and forgets earlier requests.
func (s *Server) Answer(pick func(*Request) Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = pick
	s.requests = nil
}

// Page sets the JSON that a GET of path receives.
func (s *Server) Page(path, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = body
}

// Requests returns those made since the script was set.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := make([]Request, len(s.requests))
	for i, r := range s.requests {
		requests[i] = *r
	}
	return requests
}

func (s *Server) ServeHTTP(w http.ResponseWriter, hr *http.Request) {
	body, err := io.ReadAll(hr.Body)
	arrived := time.Now()
	wire := endpoints[path.Base(hr.URL.Path)]
	if err != nil || wire == "" || hr.Method != http.MethodPost {
		s.page(w, hr)
		return
	}
	r := Parse(wire, body)
	r.Header = hr.Header
	r.Arrived = arrived
	step, events := s.take(r)
	select {
	case <-time.After(step.Delay):
	case <-hr.Context().Done():
	}
	s.mu.Lock()
	r.Answered = time.Now()
	s.mu.Unlock()
	maps.Copy(w.Header(), step.Header)
	if step.Status == 0 {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	w.WriteHeader(cmp.Or(step.Status, http.StatusOK))
	if step.Break || step.Stall {
		events = events[:len(events)*2/3]
	}
	_, _ = io.WriteString(w, events) // a client may hang up
	if step.Stall {
		_ = http.NewResponseController(w).Flush()
		<-hr.Context().Done()
	}
}

func (s *Server) page(w http.ResponseWriter, hr *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if body, ok := s.pages[hr.URL.Path]; ok {
		_, _ = io.WriteString(w, body)
	} else {
		http.NotFound(w, hr)
	}
}

func (s *Server) take(r *Request) (Step, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	var step Step
	if r.Fault != nil && !s.Lenient {
		step = Fail(http.StatusBadRequest, "invalid_request_error", r.Fault.Error())
	} else {
		step = s.answer(r)
	}
	if step.Body != "" {
		return step, step.Body
	}
	step.Input = cmp.Or(step.Input, len(r.Body)/4)
	step.Output = cmp.Or(step.Output, 20)
	out := stream{Step: step}
	for range step.Calls {
		s.calls++
		out.ids = append(out.ids, fmt.Sprintf("call_%d", s.calls))
	}
	[]func(){out.anthropic, out.responses, out.completions}[slices.Index(Wires, r.Wire)]()
	return step, out.String()
}
