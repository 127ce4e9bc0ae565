package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"chock/internal/agent/prompt"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// The range of sizes, in bytes, that a compaction cuts text to.
const (
	largestCut  = 16 << 10
	smallestCut = 256
)

// estimated turns a number of the server's tokens into Chock's estimate of them.
func (s *State) estimated(tokens int) int {
	all := max(s.Tokens(), 1)
	return tokens * (all - s.uncounted) / all
}

// middle returns how many entries lie before the latest turns: those that fit
// in keep tokens, and at least one. A turn starts at a reply, so no call is
// parted from its result.
func (s *State) middle(keep int) int {
	room := s.estimated(keep) * chat.BytesPerToken
	n := 0
	for i, e := range slices.Backward(s.entries) {
		room -= e.Size()
		if room < 0 && n > 0 {
			break
		}
		if e.Role == chat.Assistant {
			n = i
		}
	}
	return n
}

// transcript writes the first n entries as plain text, or "" if they hold no turn.
func (s *State) transcript(n int) string {
	const longest = 4000
	if !slices.ContainsFunc(s.entries[:n], func(e entry) bool { return e.Role == chat.Assistant }) {
		return ""
	}
	var b strings.Builder
	for _, e := range s.entries[:n] {
		switch {
		case e.person:
			fmt.Fprintf(&b, "[person]\n%s\n\n", text.Cut(e.Text, longest))
		case e.Role == chat.User: // an earlier summary is one of these, and must stay whole
			fmt.Fprintf(&b, "%s\n\n", e.Text)
		case e.Role == chat.Tool:
			fmt.Fprintf(&b, "[result]\n%s\n\n", text.Cut(e.Text, longest))
		default:
			fmt.Fprintf(&b, "[agent]\n%s\n", text.Cut(chat.Text(e.Parts), longest))
			for _, call := range chat.Calls(e.Parts) {
				fmt.Fprintf(&b, "%s %s\n", call.Name, text.Cut(call.Args, longest))
			}
		}
	}
	return b.String()
}

// cutToFit returns the mildest cut that brings the context, after c, within
// room estimated tokens, or as near as cutting can. It is 0 if none helps.
func (s *State) cutToFit(c sessionlog.Compaction, room int) (cut int) {
	size := s.after(c).Tokens()
	for c.CutTo = largestCut; size > room && c.CutTo >= smallestCut; c.CutTo /= 2 {
		if smaller := s.after(c).Tokens(); smaller < size {
			cut = c.CutTo
			size = smaller
		}
	}
	return cut
}

// after returns the context as c would leave it.
func (s *State) after(c sessionlog.Compaction) *State {
	command := &State{Setup: s.Setup, entries: slices.Clone(s.entries)}
	command.compact(c)
	return command
}

func (s *State) compact(c sessionlog.Compaction) {
	// What was read may be gone, so reading it again is no repeat.
	s.uncounted = 0
	s.repeats = repeats{}
	if c.Summary != "" {
		n := len(s.entries)
		for n > 0 && s.entries[n-1].event >= c.KeepFrom {
			n--
		}
		summary := chat.Message{
			Role: chat.User,
			Text: prompt.Notice("summary", "Your earlier turns were replaced by this summary.\n"+c.Summary).Text,
		}
		persons := slices.DeleteFunc(slices.Clone(s.entries[:n]), func(e entry) bool { return !e.person })
		s.entries = slices.Concat(persons, []entry{{Message: summary, event: c.KeepFrom - 1}}, s.entries[n:])
		clear(s.told)
	}
	newest := true
	s.entries = slices.Clone(s.entries)
	for i, e := range slices.Backward(s.entries) {
		switch {
		case e.person && newest:
			newest = false
		case e.person && c.CutOlderTo > 0:
			s.entries[i].Text = text.Cut(e.Text, c.CutOlderTo)
		case e.Role != chat.User && c.CutTo > 0:
			s.entries[i].Message = cutMessage(e.Message, c.CutTo)
		}
	}
}

func cutMessage(m chat.Message, size int) chat.Message {
	if m.Size() > size {
		m = m.WithoutImage()
	}
	m.Text = text.Cut(m.Text, size)
	m.Parts = slices.Clone(m.Parts)
	for i, p := range m.Parts {
		m.Parts[i].Text = text.Cut(p.Text, size)
		if p.Call != nil && len(p.Call.Args) > size {
			m.Parts[i].Call = &chat.Call{ID: p.Call.ID, Name: p.Call.Name, Args: cutArgs(p.Call.Args, size)}
		}
	}
	return m
}

// cutArgs shortens each long value, so that the call keeps its shape.
func cutArgs(args string, size int) string {
	var fields chat.Fields
	if json.Unmarshal([]byte(args), &fields) != nil {
		return "{}"
	}
	for name, value := range fields {
		s := string(value)
		_ = json.Unmarshal(value, &s)
		if len(s) > size { // any other value is cut as its text
			fields[name], _ = json.Marshal(text.Cut(s, size))
		}
	}
	if cut, err := json.Marshal(fields); err == nil && len(cut) < len(args) {
		return string(cut)
	}
	return args
}
