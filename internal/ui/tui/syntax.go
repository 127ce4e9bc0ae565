package tui

import (
	"strings"
	"time"

	"chock/internal/ui/syntax"
)

// palette leaves out red and green, since they mark the lines of a diff.
var palette = [...]style{
	syntax.Keyword: magenta,
	syntax.String:  yellow,
	syntax.Literal: accent,
	syntax.Name:    blue,
	syntax.Comment: faint,
}

// highlighter finds the syntax colours of one block's code. The zero value finds none, and notes that it was asked.
type highlighter struct {
	syntax.Highlighter
	asked bool
}

func newHighlighter() *highlighter { return &highlighter{Highlighter: syntax.Within(2 * time.Second)} }

// codeLine is a line of safe text, and the colours of its first bytes.
type codeLine struct {
	text    string
	colours []syntax.Colour
}

// lines splits code into lines that are fit for the screen.
func (h *highlighter) lines(language, code string) (lines []codeLine) {
	code = strings.TrimSuffix(safe(code), "\n") + "\n"
	h.asked = h.asked || language != ""
	colours := h.Colours(language, code)
	for line := range strings.Lines(code) {
		n := min(len(line), len(colours))
		lines = append(lines, codeLine{strings.TrimSuffix(line, "\n"), colours[:n]})
		colours = colours[n:]
	}
	return lines
}

// rows breaks the line at the edge, with base as the style of what has no colour. The text never comes from the lexer,
// so colours cannot change what a diff says.
func (l codeLine) rows(base style, width int) []string {
	rows := hardWrap(l.text, width)
	colours := l.colours
	for i, row := range rows {
		n := min(len(row), len(colours))
		rows[i] = painted(base, row, colours[:n])
		colours = colours[n:]
	}
	return rows
}

func painted(base style, row string, colours []syntax.Colour) string {
	var b strings.Builder
	start := 0
	current := syntax.Plain
	write := func(end int) {
		s := palette[current]
		if current == syntax.Plain {
			s = base
		}
		b.WriteString(s.of(row[start:end]))
		start = end
	}
	for i := range row {
		next := syntax.Plain
		if i < len(colours) {
			next = colours[i]
		}
		if next != current {
			write(i)
			current = next
		}
	}
	write(len(row))
	return b.String()
}
