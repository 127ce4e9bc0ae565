// Package completions speaks Chat Completions, as the many servers that copy it do.
package completions

import (
	"encoding/json"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// Format implements wire.Format.
type Format struct{}

// Path implements wire.Format.
func (Format) Path() string { return "/chat/completions" }

type head struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens int    `json:"max_tokens,omitempty"`
	Effort    string `json:"reasoning_effort,omitempty"`
	Tools     []call `json:"tools,omitempty"`
}

// call is the shape of both a tool and a call to one.
type call struct {
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

type message struct {
	Role   chat.Role `json:"role"`
	CallID string    `json:"tool_call_id,omitempty"`
	// Content is null beside calls with no text.
	Content *string `json:"content"`
}

// Encode implements wire.Format.
func (Format) Encode(req chat.Request) []byte {
	h := head{Model: req.Model, Stream: true, MaxTokens: req.MaxOutput, Effort: req.Reasoning}
	h.StreamOptions.IncludeUsage = true
	for _, t := range req.Tools {
		h.Tools = append(h.Tools, call{Type: "function", Function: function{Name: t.Name, Description: t.Description, Parameters: t.Schema}})
	}
	var messages []json.RawMessage
	if req.System != "" {
		messages = append(messages, wire.Marshal(message{Role: "system", Content: &req.System}))
	}
	said := ""
	for i, m := range req.Messages {
		switch {
		case m.Role == chat.Assistant:
			messages = append(messages, assistant(m))
		case m.Role == chat.User && i+1 < len(req.Messages) && req.Messages[i+1].Role == chat.User:
			said += m.Text + "\n\n" // many chat templates refuse two user messages in a row
		default:
			messages = append(messages, wire.Marshal(message{Role: m.Role, CallID: m.CallID, Content: new(said + m.Text)}))
			said = ""
		}
	}
	return wire.WithList(wire.Marshal(h), "messages", messages)
}

func assistant(m chat.Message) json.RawMessage {
	out := message{Role: chat.Assistant}
	if said := chat.Text(m.Parts); said != "" {
		out.Content = &said
	}
	var calls []json.RawMessage
	for _, p := range m.Parts {
		if c := p.Call; c != nil {
			calls = append(calls, wire.Extend(wire.Marshal(call{ID: c.ID, Type: "function", Function: function{Name: c.Name, Arguments: c.Args}}), p.Extra))
		}
	}
	encoded := wire.Extend(wire.Marshal(out), m.Extra)
	if len(calls) == 0 {
		return encoded
	}
	return wire.WithList(encoded, "tool_calls", calls)
}
