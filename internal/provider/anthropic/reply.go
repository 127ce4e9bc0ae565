package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// NewDecoder implements wire.Format.
func (Format) NewDecoder(text func(string)) wire.Decoder {
	return &decoder{text: text, byIndex: map[int]*growing{}}
}

type decoder struct {
	text    func(string)
	blocks  []*growing
	byIndex map[int]*growing
	usage   *chat.Usage
	cost    *float64
	stop    string
	details chat.Refusal
}

// growing is a content block and the deltas that have come for it.
type growing struct {
	fields          chat.Fields
	body, signature strings.Builder
}

type usage struct {
	wire.Charge
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

type event struct {
	Type    string
	Index   int
	Block   chat.Fields `json:"content_block"`
	Message struct{ Usage *usage }
	Usage   *usage
	Error   json.RawMessage
	// These are of a reply that came whole.
	Content    []chat.Fields
	StopReason string `json:"stop_reason"`
	Delta      struct {
		Text, Thinking, Signature string
		PartialJSON               string       `json:"partial_json"`
		StopReason                string       `json:"stop_reason"`
		StopDetails               chat.Refusal `json:"stop_details"`
	}
}

func (d *decoder) Event(data []byte) (bool, error) {
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		return false, err
	}
	switch e.Type {
	case "error":
		return false, wire.ParseError(0, data)
	case "message":
		for _, block := range e.Content {
			if block != nil {
				d.blocks = append(d.blocks, &growing{fields: block})
				d.text(wire.String(block["text"]))
			}
		}
		d.stop = cmp.Or(e.StopReason, "end_turn")
		d.count(e.Usage)
		return true, d.checkStop()
	case "message_start":
		d.count(e.Message.Usage)
	case "content_block_start":
		if e.Block != nil {
			d.byIndex[e.Index] = &growing{fields: e.Block}
			d.blocks = append(d.blocks, d.byIndex[e.Index])
			d.text(wire.String(e.Block["text"]))
		}
	case "content_block_delta":
		if b := d.byIndex[e.Index]; b != nil {
			b.body.WriteString(e.Delta.Text + e.Delta.Thinking + e.Delta.PartialJSON)
			b.signature.WriteString(e.Delta.Signature)
			d.text(e.Delta.Text)
		}
	case "message_delta":
		d.stop = cmp.Or(e.Delta.StopReason, d.stop)
		d.details = e.Delta.StopDetails
		d.count(e.Usage)
		return false, d.checkStop()
	case "message_stop":
		d.stop = cmp.Or(d.stop, "end_turn")
		return true, nil
	}
	return false, nil
}

var stops = map[string]chat.Stop{
	"end_turn": chat.StopEnd, "tool_use": chat.StopEnd, "stop_sequence": chat.StopEnd,
	"max_tokens": chat.StopLength, "model_context_window_exceeded": chat.StopLength, "pause_turn": chat.StopLength,
	"refusal": chat.StopRefusal,
}

func (d *decoder) checkStop() error {
	if d.stop != "" && stops[d.stop] == "" {
		return wire.Aborted(d.stop)
	}
	return nil
}

// count takes running totals, any of which an event may leave out.
func (d *decoder) count(u *usage) {
	if u == nil {
		return
	}
	d.cost = cmp.Or(u.USD(), d.cost)
	old := cmp.Or(d.usage, &chat.Usage{})
	d.usage = &chat.Usage{
		Input:      cmp.Or(u.Input, old.Input),
		Output:     cmp.Or(u.Output, old.Output),
		CacheRead:  cmp.Or(u.CacheRead, old.CacheRead),
		CacheWrite: cmp.Or(u.CacheWrite, old.CacheWrite),
	}
}

func (d *decoder) Reply() (chat.Reply, bool) {
	reply := chat.Reply{Stop: cmp.Or(stops[d.stop], chat.StopEnd), Usage: d.usage, Cost: d.cost}
	for _, b := range d.blocks {
		reply.Parts = append(reply.Parts, b.part())
	}
	if reply.Stop == chat.StopRefusal {
		reply.Refuse(cmp.Or(d.details.Category, "refusal"), d.details.Explanation)
	}
	return reply, d.stop != ""
}

func (b *growing) part() chat.Part {
	get := func(name string) string { return wire.String(b.fields[name]) }
	body := b.body.String()
	switch get("type") {
	case "text":
		return chat.Part{Text: get("text") + body, Extra: wire.Unknown(b.fields, "type", "text", "cache_control")}
	case "tool_use":
		return chat.Part{
			Call:  &chat.Call{ID: get("id"), Name: get("name"), Args: cmp.Or(body, get("input"))},
			Extra: wire.Unknown(b.fields, "type", "id", "name", "input", "cache_control"),
		}
	case "thinking":
		signature := get("signature") + b.signature.String()
		whole := wire.Unknown(b.fields)
		whole["thinking"] = wire.Marshal(get("thinking") + body)
		whole["signature"] = wire.Marshal(signature)
		return chat.Part{Opaque: wire.Marshal(whole), Unsigned: signature == ""}
	}
	if chat.IsObject(body) {
		b.fields["input"] = json.RawMessage(body)
	}
	return chat.Part{Opaque: wire.Marshal(b.fields), Unsigned: get("type") == "redacted_thinking" && get("data") == ""}
}

// WithNotes marks the text of a reply's thinking blocks as progress notes, which it is when a request asked for them.
func WithNotes(reply chat.Reply) chat.Reply {
	for i, part := range reply.Parts {
		var block struct{ Thinking string }
		if part.Opaque != nil && json.Unmarshal(part.Opaque, &block) == nil {
			reply.Parts[i].Note = strings.TrimSpace(block.Thinking)
		}
	}
	return reply
}
