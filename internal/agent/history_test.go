package agent

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	_ "chock/internal/testutil/rapidseed"
)

var (
	words = rapid.OneOf(rapid.SampledFrom([]string{
		"", " \n", "plain", `"cache_control":`, strings.Repeat("long é ", 200),
	}), rapid.String())
	ids   = rapid.SampledFrom([]string{"", "a", "b", "call00001", "functions.grep:0", strings.Repeat("x", 70)})
	names = rapid.SampledFrom([]string{"grep", "", "no such tool!", strings.Repeat("n", 90)})
	args  = rapid.SampledFrom([]string{
		"", "{}", `{"a":`, "[1]", "null", ` {"path":"` + strings.Repeat("p", 900) + `","n":[1]} `,
	})
)

var origins = rapid.Custom(func(t *rapid.T) chat.Origin {
	wire := string(rapid.SampledFrom(fakemodel.Wires).Draw(t, "wire"))
	return chat.Origin{Provider: wire, Wire: wire, Model: rapid.SampledFrom([]string{"m1", "m2"}).Draw(t, "model")}
})

// reply draws what the origin's decoder could give. Its reasoning is signed with the origin's name.
func reply(t *rapid.T, from chat.Origin) chat.Reply {
	r := chat.Reply{Stop: rapid.SampledFrom([]chat.Stop{chat.StopEnd, chat.StopEnd, chat.StopLength}).Draw(t, "stop")}
	for _, kind := range rapid.SliceOfN(rapid.SampledFrom([]string{
		"text", "call", "call", "signed", "unsigned", "refusal",
	}), 0, 4).Draw(t, "parts") {
		signature := `"` + from.Wire + from.Model + `"`
		if kind == "unsigned" {
			signature = `""`
		}
		switch {
		case kind == "text":
			r.Parts = append(r.Parts, chat.Part{Text: words.Draw(t, "text")})
		case kind == "call":
			r.Parts = append(r.Parts, chat.Part{
				Call: &chat.Call{ID: ids.Draw(t, "id"), Name: names.Draw(t, "name"), Args: args.Draw(t, "args")},
			})
		case kind == "refusal":
			r.Refuse("policy", "")
		case from.Wire == string(fakemodel.Anthropic):
			r.Parts = append(r.Parts, chat.Part{
				Opaque:   []byte(`{"type":"thinking","thinking":"t","signature":` + signature + `}`),
				Unsigned: kind == "unsigned",
			})
		case from.Wire == string(fakemodel.Responses):
			r.Parts = append(r.Parts, chat.Part{
				Opaque:   []byte(`{"type":"reasoning","id":"rs","encrypted_content":` + signature + `}`),
				Unsigned: kind == "unsigned",
			})
		case kind == "signed":
			r.Extra = chat.Fields{"reasoning_details": []byte(`[{"signature":` + signature + `}]`)}
		}
	}
	return r
}

// event draws any event at all, with no regard for what came before.
func event(t *rapid.T, next int64) sessionlog.Body {
	switch rapid.IntRange(0, 11).Draw(t, "event") {
	case 0:
		return sessionlog.UserMessage{Text: words.Draw(t, "text")}
	case 1:
		return sessionlog.Notice{Kind: "k", Text: words.Draw(t, "text")}
	case 2, 3, 4:
		from := origins.Draw(t, "origin")
		return sessionlog.AssistantMessage{Origin: from, Reply: reply(t, from)}
	case 5:
		return sessionlog.ToolCall{CallID: ids.Draw(t, "id")}
	case 6, 7, 8:
		return sessionlog.ToolResult{CallID: ids.Draw(t, "id"), Text: words.Draw(t, "text")}
	case 9:
		cuts := rapid.SampledFrom([]int{0, 1, smallestCut})
		return sessionlog.Compaction{
			Summary:    words.Draw(t, "summary"),
			KeepFrom:   rapid.Int64Range(0, next).Draw(t, "keep"),
			CutTo:      cuts.Draw(t, "cut"),
			CutOlderTo: cuts.Draw(t, "older"),
		}
	case 10:
		return sessionlog.ReasoningDropped{}
	}
	return sessionlog.SessionConfig{}
}

func encode(s *State, to chat.Origin) *fakemodel.Request {
	req := s.Request()
	req.Origin = to
	req.Messages = chat.Normalize(req.Messages, to)
	return fakemodel.Parse(fakemodel.Wire(to.Wire), provider.Formats[config.Kind(to.Wire)].Encode(req))
}

func anyHistoryIsAccepted(t *rapid.T) {
	var s State
	for id := range rapid.Int64Range(0, 25).Draw(t, "events") {
		s.Fold(sessionlog.Event{ID: id, Body: event(t, id)})
	}
	for _, wire := range fakemodel.Wires {
		to := chat.Origin{Provider: string(wire), Wire: string(wire), Model: "m1"}
		r := encode(&s, to)
		if r.Fault != nil {
			t.Fatalf("%s: %v\n%s", wire, r.Fault, r.Body)
		}
		for _, signature := range r.Texts(fakemodel.Thought) {
			if signature != to.Wire+to.Model {
				t.Fatalf("%s was sent reasoning signed %q", to, signature)
			}
		}
	}
}

func TestAnyHistoryIsAccepted(t *testing.T) { rapid.Check(t, anyHistoryIsAccepted) }

func FuzzAnyHistoryIsAccepted(f *testing.F) { f.Fuzz(rapid.MakeFuzz(anyHistoryIsAccepted)) }

// The checker must refuse what the fold is there to prevent.
func TestTheRulesRefuseRawHistories(t *testing.T) {
	user := chat.Message{Role: chat.User, Text: "task"}
	call := func(id, args string) chat.Message {
		return chat.Message{
			Role:  chat.Assistant,
			Parts: []chat.Part{{Call: &chat.Call{ID: id, Name: "grep", Args: args}}},
		}
	}
	result := func(id, text string) chat.Message { return chat.Message{Role: chat.Tool, CallID: id, Text: text} }
	for name, history := range map[string][]chat.Message{
		"unanswered":   {user, call("a", "{}"), user},
		"unasked":      {user, result("a", "x")},
		"repeated id":  {user, call("a", "{}"), result("a", "x"), call("a", "{}"), result("a", "x")},
		"odd id":       {user, call("a.b", "{}"), result("a.b", "x")},
		"blank result": {user, call("a", "{}"), result("a", " ")},
		"list as args": {user, call("a", "[]"), result("a", "x")},
		"no user":      {call("a", "{}"), result("a", "x")},
	} {
		for _, wire := range fakemodel.Wires {
			format := provider.Formats[config.Kind(wire)]
			req := chat.Request{Setup: chat.Setup{Origin: chat.Origin{Model: "m"}}, Messages: history}
			if fakemodel.Parse(wire, format.Encode(req)).Fault == nil {
				t.Errorf("%s accepts the history %q as it stands", wire, name)
			}
			req.Messages = chat.Normalize(history, req.Origin)
			if err := fakemodel.Parse(wire, format.Encode(req)).Fault; err != nil {
				t.Errorf("%s refuses the history %q once repaired: %v", wire, name, err)
			}
		}
	}
}

func TestARequestCanBeRebuiltFromTheFile(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var live, rebuilt State
		bodies := []sessionlog.Body{sessionlog.SessionStart{Format: sessionlog.Format}}
		for id := range rapid.Int64Range(0, 25).Draw(t, "events") {
			bodies = append(bodies, event(t, id))
		}
		path := filepath.Join(dir, "log")
		log, err := sessionlog.Create(path, live.Fold, bodies...)
		if err != nil {
			t.Fatal(err)
		}
		defer log.Close()
		if _, err := sessionlog.ScanFile(path, rebuilt.Fold); err != nil {
			t.Fatal(err)
		}
		to := origins.Draw(t, "to")
		if a, b := encode(&live, to).Body, encode(&rebuilt, to).Body; !bytes.Equal(a, b) ||
			!reflect.DeepEqual(live.Interrupted(), rebuilt.Interrupted()) {
			t.Fatalf("sent    %s\nrebuilt %s", a, b)
		}
	})
}

func TestCutArgumentsStayAnObject(t *testing.T) {
	var got struct{ Path, Content string }
	cut := cutArgs(`{"path":"a.go","content":"`+strings.Repeat(`é\n`, 999)+`"}`, smallestCut)
	if err := json.Unmarshal([]byte(cut), &got); err != nil || got.Path != "a.go" || len(got.Content) > smallestCut {
		t.Fatalf("got %s, %v", cut, err)
	}
}

func TestANewSetupDoesNotCopyTheHistoryForEachMessage(t *testing.T) {
	var s State
	for range 1000 {
		s.Fold(sessionlog.Event{Body: sessionlog.UserMessage{Text: "go on"}})
	}
	var setup sessionlog.ModelSetup
	allocations := testing.AllocsPerRun(2, func() {
		setup.System += "more"
		s.Fold(sessionlog.Event{Body: setup})
	})
	if allocations > 50 {
		t.Errorf("a new setup made %v allocations", allocations)
	}
}
