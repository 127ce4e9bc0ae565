package chat

import (
	"encoding/json"
	"fmt"
	"strings"

	"chock/internal/base/text"
)

// Interrupted is the result of a call whose end was never logged.
const Interrupted = "This call was interrupted. It may have run in full, in part or not at all, " +
	"and it was not run again. Check the state of things before you repeat it."

const carryOn = "Continue."

// Normalize turns any history into one that every API accepts:
//   - it begins with the user and does not end with the assistant;
//   - no text is blank and no message is empty;
//   - each call has a valid name, a unique id, an object for arguments, and
//     exactly one result, straight after its message;
//   - what is private to a model goes only to that model, and never unsigned.
//
// What it makes of a message depends only on earlier ones, so a longer history
// keeps the same prefix.
func Normalize(history []Message, to Origin) []Message {
	out := make([]Message, 0, len(history)+1)
	usedIDs := make(map[string]bool, len(history))
	var results []Message
	for i, m := range history {
		if m.Role == User && !text.Blank(m.Text) {
			out = append(out, m)
		}
		if m.Role != Assistant {
			continue
		}
		if m.Origin != to {
			m = m.Public()
		}
		m.Parts, results = pair(sendable(m.Parts), history[i+1:], usedIDs, results[:0])
		if len(m.Parts) > 0 {
			out = append(append(awaitingReply(out), m), results...)
		}
	}
	return awaitingReply(out)
}

func awaitingReply(out []Message) []Message {
	if len(out) == 0 || out[len(out)-1].Role == Assistant {
		return append(out, Message{Role: User, Text: carryOn})
	}
	return out
}

// sendable drops blank text, unsigned reasoning, and reasoning that leads to nothing.
func sendable(parts []Part) []Part {
	out := make([]Part, 0, len(parts))
	end := 0
	for _, p := range parts {
		switch {
		case p.Call != nil || !text.Blank(p.Text):
			out = append(out, p)
			end = len(out)
		case p.Opaque != nil && !p.Unsigned:
			out = append(out, p)
		}
	}
	return out[:end]
}

// pair repairs the calls among parts. It finds each call's result in the messages that follow, and adds it to results.
func pair(parts []Part, after []Message, usedIDs map[string]bool, results []Message) ([]Part, []Message) {
	for i, p := range parts {
		if p.Call == nil {
			continue
		}
		result := resultOf(p.Call.ID, after)
		call := Call{ID: UniqueID(p.Call.ID, usedIDs), Name: safeName(p.Call.Name, 64), Args: p.Call.Args}
		if !IsObject(call.Args) {
			call.Args = "{}"
		}
		result.CallID = call.ID
		if call != *p.Call {
			parts[i].Call = new(call)
		}
		results = append(results, result)
	}
	return parts, results
}

func resultOf(id string, after []Message) Message {
	for _, m := range after {
		if m.Role == Assistant {
			break
		}
		if m.Role == Tool && m.CallID == id {
			if text.Blank(m.Text) {
				m.Text = "(no output)"
			}
			return m
		}
	}
	return Message{Role: Tool, Text: Interrupted, IsError: true}
}

// UniqueID returns id, or a stand-in if it is taken or some API would refuse
// it, and marks the result as used.
func UniqueID(id string, used map[string]bool) string {
	const longest = 40 // Chat Completions allows no more
	for n := len(used); used[id] || id != safeName(id, longest); n++ {
		id = fmt.Sprintf("call%05d", n) // nine letters and digits, which Mistral's templates demand
	}
	used[id] = true
	return id
}

func safeName(s string, longest int) string {
	if s == "" {
		return "unnamed"
	}
	return text.Head(strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, s), longest)
}

// IsObject reports whether s is a JSON object.
func IsObject(s string) bool {
	return strings.HasPrefix(strings.TrimSpace(s), "{") && json.Valid([]byte(s))
}
