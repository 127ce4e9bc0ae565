package responses

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// NewDecoder implements wire.Format.
func (Format) NewDecoder(text func(string)) wire.Decoder {
	return &decoder{text: text, items: map[int]chat.Fields{}}
}

type decoder struct {
	text     func(string)
	streamed bool
	items    map[int]chat.Fields
	final    *response
}

type response struct {
	Output     []chat.Fields
	Error      json.RawMessage
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Usage      *struct {
		wire.Charge
		Total   int `json:"total_tokens"`
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Read    int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	}
}

func (d *decoder) Event(data []byte) (bool, error) {
	var e struct {
		Type     string
		Index    int `json:"output_index"`
		Delta    json.RawMessage
		Item     chat.Fields
		Error    json.RawMessage
		Response response
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return false, err
	}
	switch e.Type {
	case "response.output_text.delta":
		d.streamed = true
		d.text(wire.String(e.Delta))
	case "response.output_item.added", "response.output_item.done":
		if d.items[e.Index] != nil && e.Type == "response.output_item.done" && d.finished(e.Index, e.Item) {
			e.Index = len(d.items) + 1<<20 // a server that numbers every item 0
		}
		d.items[e.Index] = e.Item
	case "response.completed", "response.incomplete":
		d.final = &e.Response
		if reason := e.Response.Incomplete.Reason; !slices.Contains([]string{
			"", "max_output_tokens", "max_tokens", "content_filter",
		}, reason) {
			return false, wire.Aborted(reason)
		}
		if reply, _ := d.Reply(); !d.streamed {
			d.text(chat.Text(reply.Parts))
		}
		return true, nil
	case "response.failed":
		return false, wire.ParseError(0, e.Response.Error)
	default:
		if e.Type == "error" || wire.String(e.Error) != "" {
			return false, wire.ParseError(0, data)
		}
	}
	return false, nil
}

// finished reports whether the item at index is another one than next.
func (d *decoder) finished(index int, next chat.Fields) bool {
	key := func(item chat.Fields) string { return string(item["type"]) + string(item["call_id"]) }
	return key(d.items[index]) != key(next)
}

func (d *decoder) Reply() (chat.Reply, bool) {
	reply := chat.Reply{Stop: chat.StopEnd}
	final := cmp.Or(d.final, &response{})
	items := final.Output
	if len(items) == 0 {
		for _, index := range slices.Sorted(maps.Keys(d.items)) {
			items = append(items, d.items[index])
		}
	}
	// An item's id ties it to the reasoning before it, and is otherwise refused as unknown.
	reasoned := false
	for _, item := range items {
		if wire.String(item["type"]) == "reasoning" {
			reasoned = wire.String(item["encrypted_content"]) != ""
			reply.Parts = append(reply.Parts, chat.Part{Opaque: wire.Marshal(wire.Unknown(item)), Unsigned: !reasoned})
		} else if item != nil {
			reply.Parts = append(reply.Parts, toPart(item, reasoned, &reply))
		}
	}
	switch reason := final.Incomplete.Reason; {
	case reason == "content_filter":
		reply.Refuse(reason, "")
	case reason != "" && reply.Refusal == nil:
		reply.Stop = chat.StopLength
	}
	if u := final.Usage; u != nil {
		reply.Cost = u.USD()
		reply.Usage = &chat.Usage{
			Input:      max(u.Input-u.Details.Read-u.Details.Written, 0),
			Output:     max(u.Output, u.Total-u.Input),
			CacheRead:  u.Details.Read,
			CacheWrite: u.Details.Written,
		}
	}
	return reply, d.final != nil
}

func toPart(item chat.Fields, keepID bool, reply *chat.Reply) chat.Part {
	get := func(name string) string { return wire.String(item[name]) }
	known := []string{"type", "role", "content", "call_id", "name", "arguments"}
	if !keepID {
		known = append(known, "id", "status")
	}
	part := chat.Part{Extra: wire.Unknown(item, known...)}
	switch get("type") {
	case "function_call":
		part.Call = &chat.Call{ID: get("call_id"), Name: get("name"), Args: get("arguments")}
	case "message":
		var contents []struct{ Type, Text, Refusal string }
		if json.Unmarshal(item["content"], &contents) != nil {
			part.Text = get("content")
			break
		}
		var said strings.Builder
		for _, c := range contents {
			said.WriteString(c.Text)
			if c.Type == "refusal" {
				reply.Refuse("refusal", c.Refusal)
			}
		}
		part.Text = said.String()
	default:
		return chat.Part{Opaque: wire.Marshal(item)}
	}
	return part
}
