package completions

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// NewDecoder implements wire.Format.
func (Format) NewDecoder(text func(string)) wire.Decoder { return &decoder{text: text} }

type decoder struct {
	text          func(string)
	said, refusal strings.Builder
	calls         []*growingCall
	extra         merged
	finish        string
	usage         *chat.Usage
	cost          *float64
}

type growingCall struct {
	index, id, name string
	args            strings.Builder
	extra           merged
}

type chunk struct {
	Error   json.RawMessage
	Choices []struct {
		Delta, Message chat.Fields
		Finish         string `json:"finish_reason"`
		Error          json.RawMessage
	}
	Usage *struct {
		wire.Charge
		Total      int `json:"total_tokens"`
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Details    struct {
			Read    int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

func (d *decoder) Event(data []byte) (bool, error) {
	if string(data) == "[DONE]" {
		d.finish = cmp.Or(d.finish, "stop")
		return true, nil
	}
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return false, err
	}
	if wire.String(c.Error) != "" {
		return false, wire.ParseError(0, data)
	}
	if u := c.Usage; u != nil {
		d.cost = cmp.Or(u.USD(), d.cost)
	}
	if u := c.Usage; u != nil && u.Prompt+u.Completion > 0 {
		d.usage = &chat.Usage{
			Input: max(u.Prompt-u.Details.Read-u.Details.Written, 0),
			// Some servers leave reasoning out of the completion's count.
			Output:    max(u.Completion, u.Total-u.Prompt),
			CacheRead: u.Details.Read, CacheWrite: u.Details.Written,
		}
	}
	if len(c.Choices) == 0 {
		return false, nil
	}
	choice := c.Choices[0]
	if wire.String(choice.Error) != "" {
		return false, wire.ParseError(0, choice.Error)
	}
	d.finish = cmp.Or(strings.ToLower(choice.Finish), d.finish)
	if d.finish != "" && stopFor(d.finish) == "" {
		return false, wire.Aborted(choice.Finish)
	}
	if choice.Delta == nil {
		return false, d.delta(choice.Message) // the server did not stream
	}
	return false, d.delta(choice.Delta)
}

// stopFor returns "" for a finish reason that does not say that the model finished.
func stopFor(finish string) chat.Stop {
	switch finish {
	case "stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "tool_use", "stop_sequence":
		return chat.StopEnd
	case "length", "model_length", "max_tokens":
		return chat.StopLength
	}
	if finish == "refusal" || strings.HasPrefix(finish, "content_filter") {
		return chat.StopRefusal
	}
	return ""
}

func (d *decoder) delta(delta chat.Fields) error {
	said := contentText(delta["content"])
	d.said.WriteString(said)
	d.text(said)
	d.refusal.WriteString(wire.String(delta["refusal"]))
	d.extra.add(wire.Unknown(delta, "role", "content", "refusal", "tool_calls"))
	var calls []chat.Fields
	if raw := delta["tool_calls"]; raw != nil {
		if err := json.Unmarshal(raw, &calls); err != nil {
			return err
		}
	}
	for _, fields := range calls {
		var f struct{ Name, Arguments json.RawMessage }
		if raw := fields["function"]; raw != nil {
			if err := json.Unmarshal(raw, &f); err != nil {
				return err
			}
		}
		name := wire.String(f.Name)
		args := wire.String(f.Arguments)
		c := d.callFor(wire.String(fields["index"]), wire.String(fields["id"]), name, args)
		c.name = cmp.Or(c.name, name)
		c.args.WriteString(args)
		c.extra.add(wire.Unknown(fields, "index", "id", "type", "function"))
	}
	return nil
}

// contentText reads content, which a few servers send as a list of parts.
func contentText(content json.RawMessage) string {
	var parts []struct{ Text string }
	if len(content) == 0 || content[0] != '[' || json.Unmarshal(content, &parts) != nil {
		return wire.String(content)
	}
	var said strings.Builder
	for _, p := range parts {
		said.WriteString(p.Text)
	}
	return said.String()
}

// callFor finds the call that a fragment belongs to. Servers leave out the index
// or the id, or give every call the same one, so a second name also starts a new call.
func (d *decoder) callFor(index, id, name, args string) *growingCall {
	for _, c := range slices.Backward(d.calls) {
		if index != "" && c.index != "" && index != c.index || index == "" && id != "" && c.id != "" && id != c.id {
			continue
		}
		if name != "" && c.name != "" &&
			(name != c.name || id != "" && id != c.id || args != "" && chat.IsObject(c.args.String())) {
			break
		}
		c.id = cmp.Or(c.id, id)
		return c
	}
	d.calls = append(d.calls, &growingCall{index: index, id: id})
	return d.calls[len(d.calls)-1]
}

func (d *decoder) Reply() (chat.Reply, bool) {
	reply := chat.Reply{
		Stop:  cmp.Or(stopFor(d.finish), chat.StopEnd),
		Usage: d.usage,
		Cost:  d.cost,
		Extra: d.extra.fields(),
	}
	if d.said.Len() > 0 {
		reply.Parts = append(reply.Parts, chat.Part{Text: d.said.String()})
	}
	for _, c := range d.calls {
		reply.Parts = append(reply.Parts,
			chat.Part{Call: &chat.Call{ID: c.id, Name: c.name, Args: c.args.String()}, Extra: c.extra.fields()})
	}
	if d.refusal.Len() > 0 || reply.Stop == chat.StopRefusal {
		reply.Refuse(cmp.Or(strings.TrimPrefix(d.finish, "stop"), "refusal"), d.refusal.String())
	}
	return reply, d.finish != ""
}
