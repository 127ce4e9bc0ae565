package tui

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"chock/internal/base/text"
	"chock/internal/chat"
)

// input is where the person types.
type input struct {
	textarea.Model
	// pasted holds what a label in the text stands for.
	pasted []pasted

	history []string
	// back counts the steps taken into the history, and draft is what was being typed before them.
	back  int
	draft string
}

// pasted is an image, or text that the box would alter or that would fill it.
type pasted struct {
	label, text string
	image       *chat.Image
}

func newInput() *input {
	in := &input{Model: textarea.New()}
	dim := lipgloss.NewStyle().Faint(true)
	in.SetStyles(textarea.Styles{
		Focused: textarea.StyleState{Placeholder: dim, Selection: lipgloss.NewStyle().Reverse(true)},
		Cursor:  textarea.CursorStyle{Shape: tea.CursorBar},
	})
	in.SetVirtualCursor(false) // a drawn one would blink, and so never idle
	in.ShowLineNumbers = false
	in.Prompt = ""
	in.MaxWidth = 0
	in.DynamicHeight = true
	in.MinHeight = 1
	in.MaxHeight = 8
	in.MaxContentHeight = 10_000
	in.KeyMap.Paste.SetEnabled(false)
	in.Focus()
	return in
}

func (in *input) key(msg tea.Msg) (cmd tea.Cmd) {
	in.Model, cmd = in.Update(msg)
	return cmd
}

// insert adds text at the cursor, as a label if it has more than so many lines.
func (in *input) insert(message string, mostLines int) {
	message = text.Valid(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(message))
	lines := strings.Count(strings.TrimSuffix(message, "\n"), "\n") + 1
	if lines > mostLines || len(message) > 200*mostLines || safe(message) != message {
		label := fmt.Sprintf("[paste %d: %s]", len(in.pasted)+1, text.Count(lines, "line"))
		in.pasted = append(in.pasted, pasted{label: label, text: message})
		message = label
	}
	in.InsertString(message)
}

func (in *input) insertImage(image *chat.Image, name string) {
	label := fmt.Sprintf("[image %d: %s]", len(in.pasted)+1, text.Line(name))
	in.pasted = append(in.pasted, pasted{label, label, image})
	in.InsertString(label + " ")
}

const editableLines = 100

// giveBack puts a message before whatever has been typed since.
func (in *input) giveBack(message string) {
	rest := in.Value()
	in.Reset()
	in.insert(message, editableLines)
	if rest != "" {
		in.InsertString("\n" + rest)
	}
}

// message is the text with what its labels stand for.
func (in *input) message() (content string, images []chat.Image) {
	var pairs []string
	for _, p := range in.pasted {
		pairs = append(pairs, p.label, p.text)
		if p.image != nil && strings.Contains(in.Value(), p.label) {
			images = append(images, *p.image)
		}
	}
	return strings.NewReplacer(pairs...).Replace(strings.TrimSpace(in.Value())), images
}

// take empties the box, and remembers what it held.
func (in *input) take() {
	if message, _ := in.message(); message != "" {
		in.history = append(slices.DeleteFunc(in.history, func(old string) bool { return old == message }), message)
	}
	in.Reset()
	in.back = 0
}

// browse steps into the history or out of it, and reports whether the cursor was at that edge of the box.
func (in *input) browse(step int) bool {
	at := in.LineInfo()
	atEdge := step > 0 && in.Line() == 0 && at.RowOffset == 0 || step < 0 &&
		in.Line() == in.LineCount()-1 && at.RowOffset >= at.Height-1
	if next := in.back + step; !atEdge || next < 0 || next > len(in.history) {
		return false
	}
	if in.back == 0 {
		in.draft = in.Value()
	}
	in.Reset()
	in.back += step
	if in.back == 0 {
		in.InsertString(in.draft)
	} else {
		in.insert(in.history[len(in.history)-in.back], editableLines)
	}
	return true
}
