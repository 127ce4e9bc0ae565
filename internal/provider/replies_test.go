package provider

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"chock/internal/chat"
	"chock/internal/testutil/fakemodel"
)

func TestAPartialReplyIsDroppedAndAskedForAgain(t *testing.T) {
	call := deltas(`{"tool_calls":[{"id":"x","function":{"name":"grep","arguments":"{}"}}]}`)
	ending := func(reason string) fakemodel.Step {
		return fakemodel.Step{Body: call + `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"}
	}
	const content = `data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Hi"}}` +
		"\n\n"
	const overload = `data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}` + "\n\n"
	broken := fakemodel.Run("ls")
	stalled := fakemodel.Run("ls")
	broken.Break = true
	stalled.Stall = true
	for name, c := range map[string]struct {
		wire fakemodel.Wire
		step fakemodel.Step
	}{
		"broken":            {fakemodel.Responses, broken},
		"stalled":           {fakemodel.Anthropic, stalled},
		"overloaded":        {fakemodel.Anthropic, fakemodel.Step{Body: content + overload}},
		"vLLM's abort":      {fakemodel.Completions, ending("abort")},
		"DeepSeek's":        {fakemodel.Completions, ending("insufficient_system_resource")},
		"one of tomorrow's": {fakemodel.Completions, ending("preempted")},
	} {
		a := newAsking(t, c.wire, c.step, fakemodel.Say("whole"))
		a.provider.StallSeconds = 1
		reply, err := a.ask()
		if err != nil || chat.Text(reply.Parts) != "whole" || len(chat.Calls(reply.Parts)) > 0 || len(a.waits) != 1 {
			t.Errorf("%s: got %+v, %v after %v", name, reply, err, a.waits)
		}
	}
}

// OpenRouter puts the vendor's error in error.metadata.raw, and sends it as an event once the stream has begun.
func TestAWrappedErrorIsReadAsTheInnerOne(t *testing.T) {
	raw, _ := json.Marshal(`{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: ` +
		`210000 tokens > 200000 maximum"}}`)
	wrapped := `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":` + string(raw) + `}}}`
	for _, step := range []fakemodel.Step{{Status: 400, Body: wrapped}, {Body: "data: " + wrapped + "\n\n"}} {
		if _, err := newAsking(t, fakemodel.Completions, step).ask(); !errors.Is(err, chat.ErrTooLong) ||
			!strings.Contains(err.Error(), "210000 tokens") {
			t.Errorf("with the status %d: got %v", step.Status, err)
		}
	}
}

func TestAReportedCostAndUncountedReasoningAreTaken(t *testing.T) {
	const usage = `data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"total_tokens":905,"cost":0.25}}` + "\n\n"
	reply, err := newAsking(t, fakemodel.Completions, fakemodel.Step{Body: deltas(`{"content":"a"}`) + finish + usage}).
		ask()
	if err != nil || reply.Usage.Output != 805 || *reply.Cost != 0.25 {
		t.Fatalf("got %+v, %v", reply, err)
	}
}

func TestClaudeGetsCacheMarkersThroughAGateway(t *testing.T) {
	for model, markers := range map[string]int{"anthropic/claude-sonnet-5.5": 2, "openai/gpt-6.2-sol": 0} {
		server := localServer(t, nil)
		m := choose(t, providerAt(server, fakemodel.Completions), model)
		err := send(t, m, anotherModelsTurn()...)
		if body := string(server.Requests()[0].Body); err != nil || strings.Count(body, `"cache_control"`) != markers {
			t.Errorf("%s: sent %s, %v", model, body, err)
		}
	}
}

func anotherModelsTurn() []chat.Message {
	return []chat.Message{
		{Role: chat.User, Text: "task"},
		{Role: chat.Assistant, Parts: []chat.Part{{Call: &chat.Call{ID: "c1", Name: "grep", Args: "{}"}}}},
		{Role: chat.Tool, CallID: "c1", Text: "found"},
	}
}

// The servers' words are those that LiteLLM 1.115.1 records for each vendor.
func TestARefusalIsAnsweredByChangingOnlyWhatItNames(t *testing.T) {
	for name, c := range map[string]struct {
		wire        fakemodel.Wire
		model, says string
		// The server refuses a request that has the first of these, or lacks the second.
		refuses, needs string
		stays          string
	}{
		"max_tokens past the limit": {fakemodel.Anthropic, "claude-sonnet-5-5",
			"max_tokens: 32000 > 16384, which is the maximum allowed number of output tokens for claude-sonnet-5-5", "",
			`"max_tokens":16384`, `"adaptive"`},
		"notes": {fakemodel.Anthropic, "claude-sonnet-5-5",
			"thinking.adaptive.display: Extra inputs are not permitted", `"display"`, "", `"adaptive"`},
		"cache markers": {fakemodel.Completions, "claude-sonnet-5-5",
			"messages.0.content.0.cache_control: Extra inputs are not permitted", "cache_control",
			"", "reasoning_effort"},
		"Gemini's signature": {fakemodel.Completions, "house",
			"Function call is missing a thought_signature in functionCall parts.", "",
			"skip_thought_signature_validator", "found"},
		"DeepSeek's reasoning": {fakemodel.Completions, "house",
			"The reasoning_content in the thinking mode must be passed back to the API.", "",
			"reasoning_content", "found"},
	} {
		server := localServer(t, nil)
		server.Answer(func(r *fakemodel.Request) fakemodel.Step {
			if body := string(r.Body); c.refuses != "" && strings.Contains(body, c.refuses) ||
				!strings.Contains(body, c.needs) {
				return fakemodel.Fail(400, "invalid_request_error", c.says)
			}
			return fakemodel.Say("Done.")
		})
		m := choose(t, providerAt(server, c.wire), c.model)
		err := errors.Join(send(t, m, anotherModelsTurn()...), send(t, m, anotherModelsTurn()...))
		if sent := server.Requests(); err != nil || len(sent) != 3 || !strings.Contains(string(sent[2].Body), c.stays) {
			t.Errorf("%s: got %v after %d requests", name, err, len(sent))
		}
	}
}
