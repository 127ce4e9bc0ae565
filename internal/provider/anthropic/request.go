// Package anthropic implements wire.Format for Anthropic's Messages API, including its variants on Bedrock and Vertex.
package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// Version is the value of the anthropic-version header.
const Version = "2023-06-01"

// BetaHeader names the features in beta that a request uses, and NotesBeta is the one for progress notes.
const (
	BetaHeader = "Anthropic-Beta"
	NotesBeta  = "thinking-display-updates-2026-08-18"
)

// Format implements wire.Format.
type Format struct{}

// Path implements wire.Format.
func (Format) Path() string { return "/v1/messages" }

type head struct {
	Model     string            `json:"model"`
	MaxTokens int               `json:"max_tokens"`
	Stream    bool              `json:"stream"`
	Thinking  *thinking         `json:"thinking,omitempty"`
	Output    *outputConfig     `json:"output_config,omitempty"`
	Tools     []tool            `json:"tools,omitempty"`
	System    []json.RawMessage `json:"system,omitempty"`
}

type typed struct {
	Type string `json:"type"`
}

type outputConfig struct {
	Effort string `json:"effort"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
}

type turn struct {
	Role   chat.Role
	blocks []json.RawMessage
}

var roles = map[chat.Role]json.RawMessage{
	chat.User:      []byte(`{"role":"user"}`),
	chat.Assistant: []byte(`{"role":"assistant"}`),
}

type thinking struct {
	Type    string `json:"type"`
	Budget  int    `json:"budget_tokens,omitempty"`
	Display string `json:"display,omitempty"`
}

// reasoning asks for thinking in the way that the model takes.
// A model of which nothing is known is taken for a new one.
func reasoning(s chat.Setup, maxTokens int) (*thinking, *outputConfig) {
	const leastBudget = 1024
	effort := strings.Replace(s.Reasoning, "minimal", "low", 1)
	var think *thinking
	var output *outputConfig
	switch {
	case s.Thinking == chat.NoThinking, effort == "" && s.Thinking != chat.AdaptiveThinking:
	case effort == "none":
		think = &thinking{Type: "disabled"}
	case s.Thinking == chat.BudgetThinking:
		wanted := cmp.Or(map[string]int{"low": 4000, "medium": 10_000}[effort], 32_000)
		if budget := min(wanted, maxTokens/2); budget >= leastBudget {
			think = &thinking{Type: "enabled", Budget: budget}
		}
	default:
		think = &thinking{Type: "adaptive"}
		if s.Notes {
			think.Display = "updates"
		}
		if effort != "" && !slices.Contains(s.Omit, wire.Effort) {
			output = &outputConfig{effort}
		}
	}
	if slices.Contains(s.Omit, wire.Thinking) {
		think = nil
	}
	return think, output
}

// Encode implements wire.Format.
func (Format) Encode(req chat.Request) []byte {
	h := head{Model: req.Model, MaxTokens: cmp.Or(req.MaxOutput, 8192), Stream: true}
	h.Thinking, h.Output = reasoning(req.Setup, h.MaxTokens)
	marker := chat.Fields{wire.CacheControl: json.RawMessage(wire.CacheMarker)}
	if slices.Contains(req.Omit, wire.CacheControl) {
		marker = nil
	}
	for _, t := range req.Tools {
		h.Tools = append(h.Tools, tool(t))
	}
	if req.System != "" {
		h.System = append(h.System, wire.Extend(wire.Strings("type", "text", "text", req.System), marker))
	}
	turns := toTurns(req.Messages)
	messages := make([]json.RawMessage, len(turns))
	for i, t := range turns {
		// The newest marker writes the cache. The one before finds the last
		// entry, which the API looks for only 20 blocks back.
		if last := len(t.blocks) - 1; t.Role == chat.User && i >= len(turns)-3 {
			t.blocks[last] = wire.Extend(t.blocks[last], marker)
		}
		messages[i] = wire.WithList(roles[t.Role], "content", t.blocks)
	}
	return wire.WithList(wire.Marshal(h), "messages", messages)
}

// toTurns makes the roles alternate: results and notices share one user turn.
func toTurns(messages []chat.Message) []turn {
	turns := make([]turn, 0, len(messages))
	for _, m := range messages {
		role := chat.User
		if m.Role == chat.Assistant {
			role = chat.Assistant
		}
		if len(turns) == 0 || turns[len(turns)-1].Role != role {
			turns = append(turns, turn{Role: role})
		}
		t := &turns[len(turns)-1]
		t.blocks = appendBlocks(t.blocks, m)
	}
	return turns
}

func textAndImage(m chat.Message) []json.RawMessage {
	parts := []json.RawMessage{wire.Strings("type", "text", "text", m.Text)}
	if m.Image == nil {
		return parts
	}
	source := chat.Fields{"source": wire.Extend(wire.Marshal(m.Image), chat.Fields{"type": wire.Marshal("base64")})}
	return append(parts, wire.Extend(wire.Marshal(typed{"image"}), source))
}

func appendBlocks(blocks []json.RawMessage, m chat.Message) []json.RawMessage {
	switch m.Role {
	case chat.User:
		return append(blocks, textAndImage(m)...)
	case chat.Tool:
		return append(blocks, result(m))
	default:
	}
	for _, p := range m.Parts {
		switch {
		case p.Opaque != nil:
			blocks = append(blocks, wire.Marshal(p.Opaque))
		case p.Call != nil:
			blocks = append(blocks, wire.Extend(wire.With(wire.Strings("type", "tool_use", "id", p.Call.ID, "name",
				p.Call.Name), "input", p.Call.Args), p.Extra))
		default:
			blocks = append(blocks, wire.Extend(wire.Strings("type", "text", "text", p.Text), p.Extra))
		}
	}
	return blocks
}

func result(m chat.Message) json.RawMessage {
	if m.Image != nil {
		return wire.WithList(wire.Strings("type", "tool_result", "tool_use_id", m.CallID), "content", textAndImage(m))
	}
	out := wire.Strings("type", "tool_result", "tool_use_id", m.CallID, "content", m.Text)
	if m.IsError {
		return wire.With(out, "is_error", "true")
	}
	return out
}
