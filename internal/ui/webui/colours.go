package webui

import (
	"net/http"
	"strings"
	"time"

	"chock/internal/ui/syntax"
)

// span is a piece of a line in one colour.
type span struct {
	Text   string        `json:"t"`
	Colour syntax.Colour `json:"c,omitempty"`
}

// colouringTime is how long one request may spend on colours. What is left by then stays plain.
const colouringTime = time.Second

// colourLines cuts each line into spans, which together are exactly that line.
func colourLines(h syntax.Highlighter, language string, lines []string) [][]span {
	colours := h.Colours(language, strings.Join(lines, "\n")+"\n")
	coloured := make([][]span, len(lines))
	for i, line := range lines {
		coloured[i] = spansOf(line, colours)
		colours = colours[min(len(line)+1, len(colours)):]
	}
	return coloured
}

func spansOf(line string, colours []syntax.Colour) []span {
	spans := []span{}
	start := 0
	current := syntax.Plain
	for i := range line {
		next := syntax.Plain
		if i < len(colours) {
			next = colours[i]
		}
		if next != current && i > start {
			spans = append(spans, span{line[start:i], current})
			start = i
		}
		current = next
	}
	return append(spans, span{line[start:], current})
}

// code is a block of a reply, or an edit, that has come into sight. Colouring all of a log would delay its transcript.
type code struct {
	// Language may be a file's name.
	Language string   `json:"language"`
	Lines    []string `json:"lines"`
}

func colourCode(_ *http.Request, c code) ([][]span, error) {
	return colourLines(syntax.Within(colouringTime), c.Language, c.Lines), nil
}
