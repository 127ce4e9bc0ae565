package claudecode

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"

	"chock/internal/agent"
	"chock/internal/chat"
	"chock/internal/policy/approval"
	"chock/internal/provider"
)

// maxRequest is the API's own limit.
const maxRequest = 32 << 20

// ServeHTTP relays a request for a reply or a count of tokens, and nothing else.
func (s *Session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isReply := r.URL.Path == "/v1/messages"
	if r.Method != http.MethodPost || r.URL.Host != "" || !isReply && r.URL.Path != "/v1/messages/count_tokens" {
		provider.RefuseRelay(w, http.StatusForbidden, "permission_error",
			"Chock: Claude Code's sandbox reaches only the model")
		return
	}
	select {
	case s.room <- struct{}{}:
		defer func() { <-s.room }()
	case <-r.Context().Done():
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	var model string
	if err == nil {
		body = s.Secrets.MaskJSON(body)
		model, err = checkRequest(body)
	}
	var ctx context.Context
	if err == nil {
		ctx, err = s.admit(isReply)
	}
	if err != nil {
		provider.RefuseRelay(w, http.StatusBadRequest, "invalid_request_error", "Chock: "+err.Error())
		return
	}
	defer s.requests.Done()
	// All that takes time comes first, so that a reply is counted before the CLI can follow it with another request.
	runtime := s.runtimeOf(ctx, model)
	sent := leastTokens(body)
	facts := s.cli.facts(model).On(runtime)
	settle, err := s.Admit(ctx, model, func() float64 {
		if !isReply {
			return 0
		}
		out, _ := provider.ReadOutgoing(r.Method, r.URL, body) // checkRequest has read it
		return agent.MostCost(facts, len(body)/chat.BytesPerToken, out.MaxOutput)
	})
	if err != nil {
		s.refused(err)
		provider.RefuseRelay(w, http.StatusBadRequest, "invalid_request_error", "Chock: "+err.Error())
		return
	}
	var spent float64
	defer func() { settle(spent) }()
	reply, err := s.cli.client.Relay(ctx, w, r, body, isReply)
	if !isReply {
		return
	}
	if err == nil {
		err = s.cli.client.CheckCount(reply.Usage, sent, runtime)
	}
	bill := agent.Bill(facts, len(body)/chat.BytesPerToken, reply)
	if agent.Billable(reply, err) {
		spent = bill.Charged()
	}
	s.replied(model, reply, bill, err)
}

// refused notes a request that was not admitted. A model that is denied may be one that the CLI can do without.
func (s *Session) refused(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = err
	if !approval.IsRefusal(err) {
		s.stop(err)
	}
}

// runtimeOf is the local runtime that runs a model with no price, or "". The server is asked once in a session.
func (s *Session) runtimeOf(ctx context.Context, model string) provider.Runtime {
	if s.cli.facts(model).Billing == chat.Priced {
		return ""
	}
	s.inspected.Do(func() { s.server = s.cli.client.Inspect(ctx, model) })
	return s.server.Runtime(model)
}

// admit holds each request to the session's bounds, whoever in the sandbox makes it.
func (s *Session) admit(isReply bool) (_ context.Context, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ctx == nil:
		return nil, errors.New("the session is not running")
	case !isReply:
	case s.spent.Charged() >= s.MaxCost:
		err = agent.ErrBudget
	case s.spent.Turns >= s.MaxTurns:
		err = agent.ErrTurnLimit
	}
	if err != nil {
		s.stop(err)
		return nil, err
	}
	s.requests.Add(1)
	return s.ctx, nil
}

// staysInside matches the kinds of tool that reach nothing from the provider.
var staysInside = regexp.MustCompile(`^(custom$|bash_|text_editor_|memory_|tool_search_)`)

// checkRequest returns a request's model. It refuses one that would have the provider reach some other host,
// which is a way out of the sandbox. It reads names as they are spelt, and each of a repeated pair,
// as the provider may take either.
func checkRequest(body []byte) (model string, _ error) {
	tokens := json.NewDecoder(bytes.NewReader(body))
	var walk func(path []string) error
	walk = func(path []string) error {
		token, err := tokens.Token()
		value, _ := token.(string)
		switch at := func(names ...string) bool { return slices.Equal(path, names) }; {
		case err != nil:
			return err
		case len(path) > 200:
			return errors.New("the request is nested too deep")
		case at("model") && model != "":
			return errors.New("the request names two models")
		case at("model"):
			model = value
		case at("mcp_servers"), at("container"), at("tools", "type") && token != nil && !staysInside.MatchString(value):
			return fmt.Errorf("%s would run at the provider, outside the sandbox", path[0])
		case len(path) > 2 && slices.Equal(path[len(path)-2:], []string{"source", "url"}) && path[0] != "tools" &&
			!slices.Contains(path, "input"):
			return errors.New("the provider would fetch an address")
		}
		if _, nests := token.(json.Delim); !nests {
			return nil
		}
		for tokens.More() {
			below := path
			if token == json.Delim('{') {
				name, err := tokens.Token()
				if err != nil {
					return err
				}
				below = append(below, name.(string))
			}
			if err := walk(below); err != nil {
				return err
			}
		}
		_, err = tokens.Token()
		return err
	}
	if !json.Valid(body) {
		return "", errors.New("the request is not JSON")
	}
	err := walk(nil)
	return model, err
}

// isPermanent reports whether the CLI's own retries could not fix an error.
func isPermanent(err error) bool {
	failure, ok := errors.AsType[*chat.ProviderError](err)
	if errors.Is(err, chat.ErrTruncated) {
		return true
	}
	return ok && slices.Contains([]chat.Class{chat.TLS, chat.Auth, chat.UsageLimit}, failure.Class)
}
