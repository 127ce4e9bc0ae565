// Package transcript reads the conversations that Claude Code and Codex CLI save.
//
// It keeps the user's and the agent's turns as chat messages, and drops prompts, reasoning and images, so that a new
// session can go on from them with any model.
package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chat"
)

// MaxSize bounds a transcript.
const MaxSize = 256 << 20

const mostLines = 1_000_000

// How much is kept, in bytes: of one message, and of the newest ones together, which is twice the largest window.
const (
	longest  = 32 << 10
	mostKept = 8 << 20
)

// Transcript is a conversation, without the other agent's own prompts and reasoning.
type Transcript struct {
	// From is "claude-code" or "codex".
	From     string
	Messages []chat.Message
	// LeftOut counts the older messages, for which no model has room.
	LeftOut int
}

// record is a line of either format.
type record struct {
	Type, UUID, ParentUUID string
	IsSidechain, IsMeta    bool
	Message                json.RawMessage
	Payload                json.RawMessage
}

// block is a piece of a message, or one of Codex's items.
type block struct {
	Type, Role, Text, ID, Name, Arguments string
	CallID                                string `json:"call_id"`
	ToolUseID                             string `json:"tool_use_id"`
	IsError                               bool   `json:"is_error"`
	Input                                 json.RawMessage
	Content, Output                       blocks
}

// blocks may be written as one string. Any other shape holds nothing that can be carried.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	var message string
	if json.Unmarshal(data, &message) == nil {
		*b = blocks{{Type: "text", Text: message}}
	} else {
		_ = json.Unmarshal(data, (*[]block)(b))
	}
	return nil
}

func (b blocks) text() string {
	var texts []string
	for _, one := range b {
		if strings.HasSuffix(one.Type, "text") {
			texts = append(texts, one.Text)
		} else if strings.HasSuffix(one.Type, "image") {
			texts = append(texts, "[An image was left out.]")
		}
	}
	return text.Cut(strings.Join(texts, "\n"), longest)
}

// Parse reads a file of JSON lines. A last line that is cut short, as in a running session, is left out.
func Parse(data []byte) (t Transcript, _ error) {
	// As its maker saves it, it needs no second copy.
	if !bytes.HasPrefix(data, []byte("{")) || !bytes.Contains(data, []byte("\n")) {
		data = []byte(text.Clean(data))
	}
	if bytes.Count(data, []byte("\n")) > mostLines {
		return t, errors.New("it has more than the limit of a million lines")
	}
	var records []record
	n := 0
	for line := range bytes.Lines(data) {
		var r record
		n++
		if json.Unmarshal(line, &r) == nil {
			records = append(records, r)
		} else if !text.Blank(string(line)) && bytes.HasSuffix(line, []byte("\n")) {
			return t, fmt.Errorf("line %d is not a record of Claude Code or Codex CLI", n)
		}
	}
	t.codex(records)
	if len(t.Messages) == 0 {
		t.claude(records)
	}
	if len(t.Messages) == 0 {
		return t, errors.New("it holds no conversation; " +
			"give a .jsonl file from ~/.claude/projects or ~/.codex/sessions")
	}
	room := mostKept
	for i, m := range slices.Backward(t.Messages) {
		room -= m.Size() + 100
		if room < 0 && i < len(t.Messages)-1 {
			t.LeftOut = i + 1
			t.Messages = slices.Clone(t.Messages[i+1:])
			break
		}
	}
	return t, nil
}

func (t *Transcript) user(message string) {
	if !text.Blank(message) {
		t.Messages = append(t.Messages, chat.Message{Role: chat.User, Text: message})
	}
}

// assistant joins the parts of one reply, which both formats store apart.
func (t *Transcript) assistant(part chat.Part) {
	if n := len(t.Messages); n == 0 || t.Messages[n-1].Role != chat.Assistant {
		t.Messages = append(t.Messages, chat.Message{Role: chat.Assistant})
	}
	last := &t.Messages[len(t.Messages)-1]
	last.Parts = append(last.Parts, part)
}

func (t *Transcript) codex(records []record) {
	t.From = "codex"
	for _, r := range records {
		var b block
		if r.Type != "response_item" || json.Unmarshal(r.Payload, &b) != nil {
			continue
		}
		switch message := b.Content.text(); {
		case b.Role == "user" && !strings.HasPrefix(message, "<environment_context>") && !strings.HasPrefix(message,
			"<user_instructions>") && !strings.HasPrefix(message, "# AGENTS.md instructions"):
			t.user(message)
		case b.Role == "assistant":
			t.assistant(chat.Part{Text: message})
		case b.Type == "function_call":
			t.assistant(chat.Part{Call: &chat.Call{ID: b.CallID, Name: b.Name, Args: b.Arguments}})
		case b.Type == "custom_tool_call":
			t.assistant(chat.Part{
				Call: &chat.Call{ID: b.CallID, Name: b.Name, Args: `{"input":` + string(b.Input) + "}"},
			})
		case strings.HasSuffix(b.Type, "_call_output"):
			t.Messages = append(t.Messages, chat.Message{Role: chat.Tool, CallID: b.CallID, Text: b.Output.text()})
		}
	}
}

// claude follows the newest branch. Results are found by id, as those of parallel calls lie on branches of their own.
func (t *Transcript) claude(records []record) {
	t.From = "claude-code"
	byID := map[string]record{}
	said := map[string]block{}
	results := map[string]block{}
	leaf := ""
	for _, r := range records {
		var m block
		byID[r.UUID] = r
		if r.IsSidechain || r.Type != "user" && r.Type != "assistant" || json.Unmarshal(r.Message, &m) != nil {
			continue
		}
		said[r.UUID] = m
		leaf = r.UUID
		for _, b := range m.Content {
			results[b.ToolUseID] = b
		}
	}
	var branch []record
	for r, ok := byID[leaf]; ok && r.UUID != ""; r, ok = byID[r.ParentUUID] {
		branch = append(branch, r)
		delete(byID, r.UUID) // so that a circle ends
	}
	var due []chat.Message
	for _, r := range slices.Backward(branch) {
		if r.Type == "user" {
			t.Messages = append(t.Messages, due...)
			due = nil
			if !r.IsMeta {
				t.user(said[r.UUID].Content.text())
			}
			continue
		}
		for _, b := range said[r.UUID].Content {
			switch b.Type {
			case "text":
				t.assistant(chat.Part{Text: text.Cut(b.Text, longest)})
			case "tool_use":
				t.assistant(chat.Part{Call: &chat.Call{ID: b.ID, Name: b.Name, Args: string(b.Input)}})
				if result, found := results[b.ID]; found {
					due = append(due, chat.Message{
						Role:    chat.Tool,
						CallID:  b.ID,
						Text:    result.Content.text(),
						IsError: result.IsError,
					})
				}
			}
		}
	}
	t.Messages = append(t.Messages, due...)
}
