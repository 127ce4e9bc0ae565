// Package chat defines messages, tool calls, requests and replies in no vendor's format.
//
// The turn loop, the log and the provider packages all use these types, so a session can change its model between two
// turns. [Normalize] repairs a history so that any API accepts it.
package chat

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Role says who a message is from.
type Role string

// The roles. Chock's notices travel as User messages.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Origin identifies the model that wrote a reply.
type Origin struct {
	Provider string `json:"provider"`
	Wire     string `json:"wire"`
	Model    string `json:"model"`
}

// Fields are members of a JSON object, kept as they came.
type Fields map[string]json.RawMessage

// Call is a model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is the text the model sent, which need not be JSON.
	Args string `json:"args"`
	// Cut marks a call that the output limit ended.
	Cut bool `json:"cut,omitempty"`
}

// Part is one piece of a reply: text, a call, or something that only its
// origin understands, such as reasoning.
type Part struct {
	Text string `json:"text,omitempty"`
	Call *Call  `json:"call,omitempty"`
	// Opaque is a whole block that is neither text nor a call.
	Opaque json.RawMessage `json:"opaque,omitempty"`
	// Note is a progress note that the model wrote for the person inside that block.
	Note string `json:"note,omitempty"`
	// Unsigned marks reasoning that is logged but never sent back.
	Unsigned bool `json:"unsigned,omitempty"`
	// Extra holds the fields of a text or call that Chock does not know.
	Extra Fields `json:"extra,omitempty"`
}

// Message is one entry of a conversation.
type Message struct {
	Role Role

	// For User and Tool.
	Text  string
	Image *Image
	// For Tool.
	CallID  string
	IsError bool

	// For Assistant.
	Origin Origin
	Parts  []Part
	Extra  Fields
}

// Image is a picture from a tool or the person.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// URL is the image as a data URL.
func (i Image) URL() string {
	return "data:" + i.MediaType + ";base64," + base64.StdEncoding.EncodeToString(i.Data)
}

// WithoutImage is for a model that cannot, or need no longer, see it.
func (m Message) WithoutImage() Message {
	if m.Image != nil {
		m.Image = nil
		m.Text += "\n[The image itself is left out.]"
	}
	return m
}

// Calls returns the tool calls among parts.
func Calls(parts []Part) []Call {
	var calls []Call
	for _, p := range parts {
		if p.Call != nil {
			calls = append(calls, *p.Call)
		}
	}
	return calls
}

// Text joins the text among parts.
func Text(parts []Part) string {
	var texts []string
	for _, p := range parts {
		if p.Text != "" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Notes joins the progress notes among parts.
func Notes(parts []Part) string {
	var notes []string
	for _, p := range parts {
		if p.Note != "" {
			notes = append(notes, p.Note)
		}
	}
	return strings.Join(notes, "\n")
}

// Private reports whether m holds anything that only its origin may be sent.
func (m Message) Private() bool {
	private := len(m.Extra) > 0
	for _, p := range m.Parts {
		private = private || p.Opaque != nil || len(p.Extra) > 0
	}
	return private
}

// Public returns m with only what any model may be sent.
func (m Message) Public() Message {
	if !m.Private() {
		return m
	}
	parts := make([]Part, 0, len(m.Parts))
	for _, p := range m.Parts {
		if p.Opaque == nil {
			parts = append(parts, Part{Text: p.Text, Call: p.Call})
		}
	}
	m.Parts = parts
	m.Extra = nil
	return m
}

// Size is the number of bytes that a model reads in m.
func (m Message) Size() int {
	const framing = 16
	n := framing + len(m.Text)
	// About what a model is charged; a large one counts for more, as a request's bytes are bounded too.
	if m.Image != nil {
		n += max(1600*BytesPerToken, len(m.Image.Data)/32)
	}
	for _, p := range m.Parts {
		n += len(p.Text)
		if p.Call != nil {
			n += framing + len(p.Call.Name) + len(p.Call.Args)
		}
	}
	return n
}
