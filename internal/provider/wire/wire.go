// Package wire holds what the wire formats share: their interface, server-sent
// events, error bodies, and JSON that keeps the fields it does not know.
package wire

import (
	"github.com/go-json-experiment/json/jsontext"

	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"chock/internal/chat"
)

// Format is one API's way of asking and answering.
type Format interface {
	// Path is the endpoint, below the base URL.
	Path() string
	// Encode writes a request whose messages are normalized. The conversation
	// comes last, so that each body repeats the one before as a prefix.
	Encode(chat.Request) []byte
	// NewDecoder reads one reply, passing on its text as it comes.
	NewDecoder(text func(string)) Decoder
}

// Decoder assembles a reply from the data of its events.
type Decoder interface {
	// Event reports whether that was the last one. A server's own error is an *Error.
	Event(data []byte) (last bool, err error)
	// Reply returns what has come so far, and whether the model finished it.
	Reply() (reply chat.Reply, finished bool)
}

// Marshal encodes a value made of strings, numbers and valid JSON, which cannot fail.
func Marshal[T any](v T) json.RawMessage {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return b.Bytes()[:b.Len()-1]
}

// Strings encodes an object of names and values in turn.
// It needs no reflection, which matters as every turn writes the whole history.
func Strings(pairs ...string) json.RawMessage {
	size := 64 // room for what With adds
	for _, s := range pairs {
		size += len(s)*9/8 + 3
	}
	out := append(make([]byte, 0, size), '{')
	for i, s := range pairs {
		out = append(quote(out, s), ":,"[i%2])
	}
	out[len(out)-1] = '}'
	return out
}

// With adds a field, whose value is JSON, to an encoded object that has one already. It takes the object's memory.
func With(object json.RawMessage, name, value string) json.RawMessage {
	return append(append(append(quote(append(object[:len(object)-1], ','), name), ':'), value...), '}')
}

// WithString is With for a value that is a string.
func WithString(object json.RawMessage, name, value string) json.RawMessage {
	object = slices.Grow(object, len(name)+len(value)*9/8+8)
	return append(quote(append(quote(append(object[:len(object)-1], ','), name), ':'), value), '}')
}

// quote appends a JSON string. Bytes that are not UTF-8 become U+FFFD, which is all that the ignored error says.
func quote(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s)
	return out
}

// Extend adds fields to an encoded object that has at least one already.
func Extend(object json.RawMessage, extra chat.Fields) json.RawMessage {
	if len(extra) == 0 {
		return object
	}
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		object = slices.Concat(object[:len(object)-1], []byte(","), Marshal(name), []byte(":"),
			Marshal(extra[name]), []byte("}"))
	}
	return object
}

// WithList adds a last field, a list of encoded items, to an encoded object.
// It does not scan the items again, which matters as a history grows.
func WithList(object json.RawMessage, name string, items []json.RawMessage) json.RawMessage {
	size := len(object) + len(name) + len(items) + 8
	for _, item := range items {
		size += len(item)
	}
	out := append(make([]byte, 0, size), object[:len(object)-1]...)
	out = append(append(append(out, `,"`...), name...), `":[`...)
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, "]}"...)
}

// Unknown returns the fields that are not named and not null, or nil if there are none.
func Unknown(fields chat.Fields, known ...string) chat.Fields {
	var extra chat.Fields
	for name, value := range fields {
		if !slices.Contains(known, name) && string(value) != "null" {
			if extra == nil {
				extra = chat.Fields{}
			}
			extra[name] = value
		}
	}
	return extra
}

// String reads a JSON string. Any other value but null is returned as its text.
func String(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}
