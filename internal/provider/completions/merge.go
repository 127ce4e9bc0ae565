package completions

import (
	"encoding/json"
	"slices"
	"strings"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// merged puts together fields that Chock does not know and that arrive in
// pieces, such as reasoning_content and reasoning_details. Strings are joined,
// list items with the same index are merged, and otherwise the last value wins.
type merged map[string]*piece

type piece struct {
	value json.RawMessage
	text  strings.Builder
	items []listItem
}

// listItem is an object that may yet grow, or else a finished value.
type listItem struct {
	key    string
	fields merged
	value  json.RawMessage
}

// labels are repeated whole in every piece.
var labels = []string{"type", "id", "format", "name", "channel"}

func (m *merged) add(fields chat.Fields) {
	for name, value := range fields {
		if *m == nil {
			*m = merged{}
		}
		p := (*m)[name]
		if p == nil {
			p = &piece{}
			(*m)[name] = p
		}
		p.value = value
		switch {
		case value[0] == '[':
			p.addItems(value)
		case value[0] == '"' && slices.Contains(labels, name):
			p.text.Reset()
			fallthrough
		case value[0] == '"':
			p.text.WriteString(wire.String(value))
		}
	}
}

func (p *piece) addItems(list json.RawMessage) {
	var values []json.RawMessage
	_ = json.Unmarshal(list, &values) // it is part of a chunk that parsed
	for _, value := range values {
		var fields chat.Fields
		if json.Unmarshal(value, &fields) != nil || fields["index"] == nil || fields["data"] != nil {
			p.items = append(p.items, listItem{value: value}) // encrypted data comes whole
			continue
		}
		key := string(fields["index"]) + string(fields["type"])
		if len(p.items) == 0 || p.items[len(p.items)-1].key != key {
			p.items = append(p.items, listItem{key: key})
		}
		p.items[len(p.items)-1].fields.add(wire.Unknown(fields))
	}
}

func (m merged) fields() chat.Fields {
	if m == nil {
		return nil
	}
	fields := chat.Fields{}
	for name, p := range m {
		fields[name] = p.value
		switch p.value[0] {
		case '"':
			fields[name] = wire.Marshal(p.text.String())
		case '[':
			values := make([]json.RawMessage, len(p.items))
			for i, item := range p.items {
				values[i] = item.value
				if item.value == nil {
					values[i] = wire.Marshal(item.fields.fields())
				}
			}
			fields[name] = wire.Marshal(values)
		}
	}
	return fields
}
