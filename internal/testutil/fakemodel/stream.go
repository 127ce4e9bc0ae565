package fakemodel

import (
	"cmp"
	"fmt"
	"strings"
)

// Signature is what the stand-in signs reasoning with.
const Signature = "signed-by-the-stand-in"

// stream writes one step as server-sent events.
type stream struct {
	strings.Builder
	Step
	ids []string
}

// event writes a named event. Fields are the rest of its JSON object.
func (s *stream) event(name, fields string) {
	fmt.Fprintf(s, "event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fields)
}

// pieces splits text, so that a client has to join deltas.
func pieces(text string) []string {
	runes := []rune(text)
	if len(runes) < 2 {
		return []string{text}
	}
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func (s *stream) stop(end, calls, length, refusal string) string {
	if len(s.Calls) > 0 {
		end = calls
	}
	return cmp.Or(map[string]string{"length": length, "refusal": refusal}[s.Stop], end)
}

func (s *stream) anthropic() {
	s.event("message_start",
		fmt.Sprintf(
			`,"message":{"id":"msg_1","type":"message","role":"assistant","content":[],"usage":{"input_tokens":%d,"output_tokens":1}}`, s.Input))
	index := 0
	block := func(start, delta, whole string, more ...string) {
		at := fmt.Sprintf(`,"index":%d`, index)
		s.event("content_block_start", at+`,"content_block":`+start)
		for _, piece := range pieces(whole) {
			s.event("content_block_delta", at+`,"delta":`+fill(delta, piece))
		}
		for _, delta := range more {
			s.event("content_block_delta", at+`,"delta":`+delta)
		}
		s.event("content_block_stop", at)
		index++
	}
	if s.Reasoning != "" {
		block(`{"type":"thinking","thinking":""}`, `{"type":"thinking_delta","thinking":%s}`, s.Reasoning,
			fill(`{"type":"signature_delta","signature":%s}`, Signature))
	}
	if s.Text != "" {
		block(`{"type":"text","text":""}`, `{"type":"text_delta","text":%s}`, s.Text)
	}
	for i, c := range s.Calls {
		block(fill(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, s.ids[i], c.Name),
			`{"type":"input_json_delta","partial_json":%s}`, c.Args)
	}
	s.event("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`,
		s.stop("end_turn", "tool_use", "max_tokens", "refusal"), s.Output))
	s.event("message_stop", "")
}

func (s *stream) responses() {
	s.event("response.created", `,"response":{"id":"resp_1","status":"in_progress","output":[]}`)
	var items []string
	item := func(start, done, deltas, whole string) {
		at := fmt.Sprintf(`,"output_index":%d`, len(items))
		s.event("response.output_item.added", at+`,"item":`+start)
		for _, piece := range pieces(whole) {
			s.event(deltas, at+fill(`,"content_index":0,"delta":%s`, piece))
		}
		s.event("response.output_item.done", at+`,"item":`+done)
		items = append(items, done)
	}
	if s.Reasoning != "" {
		done := fill(
			`{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":%s}],"encrypted_content":%s}`,
			s.Reasoning, Signature)
		item(`{"type":"reasoning","id":"rs_1","summary":[]}`, done,
			"response.reasoning_summary_text.delta", s.Reasoning)
	}
	if s.Text != "" {
		const message = `{"type":"message","id":"msg_1","role":"assistant","content":[`
		item(message+`]}`, message+fill(`{"type":"output_text","text":%s,"annotations":[]}]}`, s.Text),
			"response.output_text.delta", s.Text)
	}
	for i, c := range s.Calls {
		const call = `{"type":"function_call","id":%s,"call_id":%s,"name":%s,"arguments":%s}`
		id := s.ids[i]
		item(fill(call, "fc_"+id, id, c.Name, ""), fill(call, "fc_"+id, id, c.Name, c.Args),
			"response.function_call_arguments.delta", c.Args)
	}
	status := "completed"
	details := "null"
	if reason := s.stop("", "", "max_output_tokens", "content_filter"); reason != "" {
		status = "incomplete"
		details = fill(`{"reason":%s}`, reason)
	}
	s.event("response."+status,
		fmt.Sprintf(`,"response":{"id":"resp_1","status":%q,"incomplete_details":%s,"output":[%s],`+
			`"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`, status, details,
			strings.Join(items, ","),
			s.Input, s.Output, s.Input+s.Output))
}

func (s *stream) completions() {
	delta := func(fields string) { fmt.Fprintf(s, "data: {\"choices\":[{\"index\":0,\"delta\":{%s}}]}\n\n", fields) }
	delta(`"role":"assistant"`)
	if s.Reasoning != "" {
		delta(fill(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":%s,"signature":%s}]`,
			s.Reasoning, Signature))
	}
	for _, piece := range pieces(s.Text) {
		delta(fill(`"content":%s`, piece))
	}
	for i, c := range s.Calls {
		at := fmt.Sprintf(`"tool_calls":[{"index":%d,`, i)
		delta(at + fill(`"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`, s.ids[i], c.Name))
		for _, piece := range pieces(c.Args) {
			delta(at + fill(`"function":{"arguments":%s}}]`, piece))
		}
	}
	fmt.Fprintf(s, "data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":%q}]}\n\n",
		s.stop("stop", "tool_calls", "length", "content_filter"))
	fmt.Fprintf(s, "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":%d}}\n\n"+
		"data: [DONE]\n\n", s.Input, s.Output)
}
