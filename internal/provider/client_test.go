package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
	"chock/internal/testutil/fakemodel"
)

// asking is a client whose waits are noted and not sat out.
type asking struct {
	*Client
	server *fakemodel.Server
	waits  []time.Duration
	req    chat.Request
}

func newAsking(t *testing.T, wire fakemodel.Wire, steps ...fakemodel.Step) *asking {
	a := &asking{server: fakemodel.Start()}
	t.Cleanup(a.server.Close)
	a.server.Play(steps...)
	a.Client = NewClient(config.Operator{},
		config.Provider{Name: "p", Kind: config.Kind(wire), BaseURL: a.server.URL + "/v1"},
		config.Credential{Secret: "sk-secret"})
	a.sleep = func(_ context.Context, d time.Duration) error {
		a.waits = append(a.waits, d)
		return nil
	}
	a.req = chat.Request{
		Setup: chat.Setup{
			Origin: chat.Origin{Model: "m"},
			Tools:  []chat.ToolDef{{Name: "grep", Schema: []byte("{}")}},
		},
		Messages: []chat.Message{{Role: chat.User, Text: "task"}},
	}
	return a
}

func (a *asking) ask() (chat.Reply, error) {
	return a.Reply(context.Background(), a.req,
		chat.Stream{Text: func(string) {}, Retry: func(int, int, time.Duration, string) error { return nil }})
}

func deltas(fields ...string) (stream string) {
	for _, f := range fields {
		stream += `data: {"choices":[{"delta":` + f + "}]}\n\n"
	}
	return stream
}

const finish = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"

func TestSloppyServers(t *testing.T) {
	one := []string{`grep{"a":1}`}
	two := []string{`grep{"a":1}`, `glob{"b":2}`}
	whole := func(more, name, args string) string {
		return `{"tool_calls":[{` + more + `"function":{"name":"` + name + `","arguments":` + args + `}}]}`
	}
	for name, c := range map[string]struct {
		stream string
		want   []string
	}{
		"no index or id": {deltas(whole("", "grep", `"{\"a\""`),
			`{"tool_calls":[{"function":{"arguments":":1}"}}]}`) + finish, one},
		"two with neither": {deltas(whole("", "grep", `"{\"a\":1}"`), whole("", "glob", `"{\"b\":2}"`)) + finish,
			two},
		"always index 0": {deltas(whole(`"index":0,"id":"x",`, "grep", `"{\"a\":1}"`),
			whole(`"index":0,"id":"y",`, "glob", `"{\"b\":2}"`)) + finish, two},
		"name in every chunk": {deltas(whole(`"index":0,"id":"x",`, "grep", `"{\"a\""`),
			whole(`"index":0,"id":"x",`, "grep", `":1}"`)) + finish, one},
		"interleaved": {deltas(whole(`"index":0,`, "grep", `"{\"a\""`), whole(`"index":1,`, "glob", `"{\"b\":2}"`),
			`{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]}`) + finish, two},
		"object for arguments": {deltas(whole("", "grep", `{"a":1}`)) + finish, one},
		"only DONE":            {deltas(whole("", "grep", `{"a":1}`)) + "data: [DONE]", one},
		"comments and CRLF": {strings.ReplaceAll("\ufeff: ping\n\n"+deltas(whole("", "grep", `{"a":1}`))+": ping\n"+
			finish, "\n", "\r\n"), one},
	} {
		reply, err := newAsking(t, fakemodel.Completions, fakemodel.Step{Body: c.stream}).ask()
		var got []string
		for _, call := range chat.Calls(reply.Parts) {
			got = append(got, call.Name+call.Args)
		}
		if err != nil || !reflect.DeepEqual(got, c.want) || reply.Usage != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestUnknownFieldsReturnInPlace(t *testing.T) {
	const extra = `"extra_content":{"google":{"thought_signature":"sig"}}`
	a := newAsking(t, fakemodel.Completions,
		fakemodel.Step{Body: deltas(`{"reasoning_content":"be"}`, `{"reasoning_content":"cause"}`,
			`{"tool_calls":[{"id":"x","function":{"name":"grep","arguments":"{}"},`+extra+`}]}`) + finish})
	reply, _ := a.ask()
	a.req.Messages = append(a.req.Messages,
		chat.Message{Role: chat.Assistant, Origin: a.req.Origin, Parts: reply.Parts, Extra: reply.Extra})
	_, err := a.ask()
	if sent := string(a.server.Requests()[1].Body); err != nil || !strings.Contains(sent, `"arguments":"{}"},`+extra) ||
		!strings.Contains(sent, `"reasoning_content":"because"`) {
		t.Fatalf("sent %s, %v", sent, err)
	}
}

func TestWaitsDoubleWithJitter(t *testing.T) {
	a := newAsking(t, fakemodel.Anthropic)
	a.server.Close() // so that no connection can be made
	if _, err := a.ask(); err == nil || errors.Is(err, chat.ErrRateLimited) || len(a.waits) != 5 {
		t.Fatalf("got %v after %v", err, a.waits)
	}
	for i, wait := range a.waits {
		if ratio := wait.Seconds() / float64(int(2)<<i); ratio < 0.8 || ratio > 1.2 {
			t.Errorf("wait %d is %v", i+1, wait)
		}
	}
}

func TestAConflictIsTriedAgain(t *testing.T) {
	a := newAsking(t, fakemodel.Responses, fakemodel.Step{
		Status: http.StatusConflict,
		Body:   `{"error":{"message":"a lock timed out"}}`,
	}, fakemodel.Say("ok"))
	if _, err := a.ask(); err != nil || len(a.waits) != 1 {
		t.Fatal(err, a.waits)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, "0.5": 500 * time.Millisecond, "Tue, 01 Jan 2030 00:01:00 GMT": time.Minute,
		"Mon, 01 Jan 2029 00:00:00 GMT": 0, "1e99": 365 * 24 * time.Hour, "soon": -1, "-3": -1, "NaN": -1,
	} {
		if got := retryAfter(http.Header{"Retry-After": {value}}, now); (got == nil) != (want < 0) ||
			got != nil && *got != want {
			t.Errorf("%q: got %v", value, got)
		}
	}
}

func TestAReplyPastTheLimitIsRefused(t *testing.T) {
	_, err := newAsking(t, fakemodel.Completions, fakemodel.Say(strings.Repeat("x", MaxReply))).ask()
	if err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Fatalf("got %v", err)
	}
}

func TestARedirectDoesNotCarryTheKey(t *testing.T) {
	a := newAsking(t, fakemodel.Anthropic)
	redirector := httptest.NewServer(http.RedirectHandler(a.server.URL+"/v1/messages", http.StatusTemporaryRedirect))
	defer redirector.Close()
	a.provider.BaseURL = redirector.URL
	if _, err := a.ask(); !errors.Is(err, chat.ErrSetup) || len(a.server.Requests()) > 0 {
		t.Fatalf("got %v", err)
	}
	a.http.CheckRedirect = nil
	if _, err := a.ask(); err != nil || a.server.Requests()[0].Header.Get("X-Api-Key") == "" {
		t.Fatalf("without the guard, the key should have gone along: %v", err)
	}
}

func TestCachedTokensAreCountedApart(t *testing.T) {
	for wire, stream := range map[fakemodel.Wire]string{
		fakemodel.Anthropic: `data: {"type":"message_start","message":{"usage":{"input_tokens":10,"cache_read_input_tokens":90,"output_tokens":1}}}` +
			"\n\n" + `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":5}}`,
		fakemodel.Responses: `data: {"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":5,"input_tokens_details":{"cached_tokens":90}}}}`,
		fakemodel.Completions: finish +
			`data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":90}}}`,
	} {
		reply, err := newAsking(t, wire, fakemodel.Step{Body: stream + "\n\n"}).ask()
		if err != nil || reply.Usage == nil || *reply.Usage != (chat.Usage{Input: 10, CacheRead: 90, Output: 5}) {
			t.Errorf("%s: got %+v, %v", wire, reply.Usage, err)
		}
	}
}

func TestTheCatalogPricesACacheReadBelowInput(t *testing.T) {
	for _, p := range []config.Provider{{Kind: config.Anthropic}, {Kind: config.OpenAI}} {
		f := Lookup(config.Operator{}, p, defaultModel(p, false), catalog.Traits{})
		if f.Billing != chat.Priced || f.Window == 0 || f.Price.CacheRead >= f.Price.Input ||
			f.Price.CacheWrite < f.Price.Input {
			t.Errorf("%s: %+v", defaultModel(p, false), f)
		}
	}
}

// Whatever a server sends, the reply can be sent back.
func FuzzReply(f *testing.F) {
	f.Add(deltas(`{"content":"a","x":[{"index":0}],"tool_calls":[{"function":{"name":"n","arguments":"{"}}]}`) + finish)
	f.Add(`data: {"type":"content_block_start","content_block":{"type":"thinking"}}` + "\n\n" +
		`data: {"type":"message_stop"}` + "\n\n")
	f.Add(`data: {"type":"response.completed","response":{"output":[{},null,{"type":"message","content":"x"}]}}` +
		"\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		for kind, format := range Formats {
			reply, _ := readReply(strings.NewReader(stream), true, format.NewDecoder(func(string) {}))
			history := chat.Normalize([]chat.Message{{Role: chat.Assistant, Parts: reply.Parts, Extra: reply.Extra}},
				chat.Origin{})
			if body := format.Encode(chat.Request{Messages: history}); !chat.IsObject(string(body)) {
				t.Fatalf("%s: %s", kind, body)
			}
		}
	})
}

func TestARateLimitHoldsBackEveryRequestWithThatKey(t *testing.T) {
	for status, want := range map[int]int{http.StatusTooManyRequests: 2, http.StatusBadGateway: 1} {
		failure := fakemodel.Fail(status, "error", "wait")
		failure.Header.Set("Retry-After", "200")
		a := newAsking(t, fakemodel.Anthropic, failure)
		for range 2 { // the first one's wait is not sat out, so the second stands for a sibling's
			if _, err := a.ask(); err != nil {
				t.Fatal(err)
			}
		}
		if len(a.waits) != want {
			t.Errorf("after a %d: waits %v", status, a.waits)
		}
	}
}

func BenchmarkALongRequest(b *testing.B) {
	req := chat.Request{Messages: []chat.Message{{Role: chat.User, Text: "task"}}}
	for i := range 3000 {
		call := &chat.Call{ID: fmt.Sprint("call_", i), Name: "run_command", Args: `{"argv":["/bin/echo","a turn"]}`}
		req.Messages = append(req.Messages, chat.Message{Role: chat.Assistant, Parts: []chat.Part{{Call: call}}},
			chat.Message{Role: chat.Tool, CallID: call.ID, Text: "Exit status 0.\na turn\n"})
	}
	for kind, format := range Formats {
		b.Run(string(kind), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				format.Encode(chat.Request{Messages: chat.Normalize(req.Messages, req.Origin)})
			}
		})
	}
}
