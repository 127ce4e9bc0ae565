// Package responses implements wire.Format for OpenAI's Responses API.
//
// It stores nothing on the server. Every request carries the whole conversation, so the log stays the only record.
package responses

import (
	"encoding/json"
	"slices"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// Format implements wire.Format.
type Format struct{}

// Path implements wire.Format.
func (Format) Path() string { return "/responses" }

type head struct {
	Model        string     `json:"model"`
	Stream       bool       `json:"stream"`
	Store        bool       `json:"store"`
	Include      []string   `json:"include"`
	Reasoning    *reasoning `json:"reasoning,omitempty"`
	MaxOutput    int        `json:"max_output_tokens,omitempty"`
	CacheKey     string     `json:"prompt_cache_key,omitempty"`
	Instructions string     `json:"instructions,omitempty"`
	Tools        []tool     `json:"tools,omitempty"`
}

type reasoning struct {
	Effort string `json:"effort"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is on unless told otherwise, and would make every argument required.
	Strict bool `json:"strict"`
}

type item struct {
	Type    string    `json:"type"`
	Role    chat.Role `json:"role,omitempty"`
	Content []content `json:"content,omitempty"`
}

type content struct {
	Type        string          `json:"type"`
	Text        string          `json:"text"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
}

// Encode implements wire.Format.
func (Format) Encode(req chat.Request) []byte {
	h := head{
		Model:        req.Model,
		Stream:       true,
		Include:      []string{"reasoning.encrypted_content"},
		MaxOutput:    req.MaxOutput,
		CacheKey:     req.CacheKey,
		Instructions: req.System,
	}
	if slices.Contains(req.Omit, wire.MaxTokens) {
		h.MaxOutput = 0
	}
	if req.Reasoning != "" && !slices.Contains(req.Omit, wire.Effort) {
		h.Reasoning = &reasoning{req.Reasoning}
	}
	for _, t := range req.Tools {
		h.Tools = append(h.Tools,
			tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: t.Schema})
	}
	var input []json.RawMessage
	for _, m := range req.Messages {
		switch m.Role {
		case chat.User:
			if m.Image != nil {
				input = append(input,
					wire.WithList(wire.Marshal(item{Type: "message", Role: chat.User}), "content", textAndImage(m)))
				continue
			}
			input = append(input, wire.Marshal(item{
				Type:    "message",
				Role:    chat.User,
				Content: []content{{Type: "input_text", Text: m.Text}},
			}))
		case chat.Tool:
			input = append(input, result(m))
		case chat.Assistant:
			for _, p := range m.Parts {
				input = append(input, toItem(p))
			}
		}
	}
	return wire.WithList(wire.Marshal(h), "input", input)
}

func result(m chat.Message) json.RawMessage {
	if m.Image == nil {
		return wire.Strings("type", "function_call_output", "call_id", m.CallID, "output", m.Text)
	}
	return wire.WithList(wire.Strings("type", "function_call_output", "call_id", m.CallID), "output", textAndImage(m))
}

func textAndImage(m chat.Message) []json.RawMessage {
	image := struct {
		Type string `json:"type"`
		URL  string `json:"image_url"`
	}{"input_image", m.Image.URL()}
	return []json.RawMessage{wire.Marshal(content{Type: "input_text", Text: m.Text}), wire.Marshal(image)}
}

func toItem(p chat.Part) json.RawMessage {
	switch {
	case p.Opaque != nil:
		return wire.Marshal(p.Opaque)
	case p.Call != nil:
		return wire.Extend(wire.Strings("type", "function_call", "call_id", p.Call.ID, "name", p.Call.Name, "arguments",
			p.Call.Args), p.Extra)
	}
	said := content{Type: "output_text", Text: p.Text, Annotations: json.RawMessage("[]")}
	return wire.Extend(wire.Marshal(item{Type: "message", Role: chat.Assistant, Content: []content{said}}), p.Extra)
}
