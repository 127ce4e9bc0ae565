package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"chock/internal/base/text"
	"chock/internal/policy/approval"
)

// question is what the session waits for. With no choices, it wants the person's own words.
type question struct {
	approval.Question
	choices []approval.Choice
	patch   string
	answer  chan string

	// inBox are the details that are short enough to stand with the choices.
	inBox    []string
	selected int
	// draft is what was in the input before that was needed for the answer.
	draft string
}

// typingPause is how long the keys must rest before one answers a question that came in mid-sentence.
const typingPause = time.Second

func (m *model) pose(q *question) {
	m.question = q
	m.picker = nil
	m.typing = m.input.Value() != "" && time.Since(m.lastKey) < typingPause
	switch {
	case q.choices == nil:
		m.showFromStart(heading, cmp.Or(oneEach(q.Detail), "The agent asks")+"\n"+q.Prompt)
		q.draft = m.input.Value()
		m.input.Reset()
	case q.Shown:
		m.window.top = &place{block: m.shownAt}
	case q.patch != "" || len(strings.Join(q.Detail, "")) > 200 || len(q.Detail) > 3: // these scroll, so that all can be read
		m.showFromStart(heading, oneEach(q.Detail))
	default:
		q.inBox = q.Detail
	}
	if q.patch != "" {
		m.log.add(patch, q.patch)
	}
}

func (m *model) withdraw(q *question) {
	if m.question != q {
		return
	}
	m.question, m.typing, m.window.top, m.since = nil, false, nil, time.Now()
	if q.choices == nil {
		m.input.SetValue(q.draft)
	}
}

func (m *model) settle(answer, shown string) {
	q := m.question
	m.withdraw(q)
	if q.choices != nil {
		m.log.add(note, q.Prompt+" "+shown)
	} else if answer != "" {
		m.log.add(said, answer)
	}
	q.answer <- answer
}

func (m *model) choose(i int) { m.settle(m.question.choices[i].Name, m.question.choices[i].Meaning) }

// questionKey takes every key while there are choices.
func (m *model) questionKey(key tea.KeyPressMsg) {
	q := m.question
	switch name := key.String(); name {
	case "esc", "ctrl+c":
		m.choose(0)
	case "enter":
		m.choose(q.selected)
	case "up", "left", "shift+tab":
		q.selected = (q.selected + len(q.choices) - 1) % len(q.choices)
	case "down", "right", "tab":
		q.selected = (q.selected + 1) % len(q.choices)
	default:
		// An answer that outlasts this one act also takes Enter, so that no stray letter gives it.
		if i := slices.IndexFunc(q.choices, func(c approval.Choice) bool { return strings.EqualFold(c.Key, key.Text) }); i >= 0 && q.choices[i].Lasts() {
			q.selected = i
		} else if i >= 0 {
			m.choose(i)
		}
	}
}

func (q *question) view(width int) []string {
	lines := paragraph(bold, text.Line(q.Prompt), width)
	for _, detail := range q.inBox {
		lines = append(lines, paragraph(faint, text.Line(detail), width)...)
	}
	for i, c := range q.choices {
		line := "  " + accent.of(c.Key) + "  " + text.Line(c.Meaning)
		if i == q.selected {
			line = accent.of("› "+c.Key) + "  " + bold.of(text.Line(c.Meaning)) + faint.of("  (enter)")
		}
		lines = append(lines, clip(line, width))
	}
	return lines
}
