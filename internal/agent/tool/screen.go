package tool

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	// redrawable is how much of the newest output a program can still draw over.
	redrawable = 8 << 10
	// longestSequence bounds the wait for the end of an escape sequence.
	longestSequence = 2 << 10
)

// screen passes output on as a terminal would have left it: without escape sequences,
// and with only the last state of a line that was drawn again.
type screen struct {
	to   io.Writer
	held []byte
	// cursor is where in held the next text goes.
	cursor int
	// unfinished is an escape sequence that the last write broke off.
	unfinished []byte
}

func (s *screen) Write(p []byte) (int, error) {
	rest := p
	if len(s.unfinished) > 0 {
		rest = slices.Concat(s.unfinished, p)
		s.unfinished = nil
	}
	for len(rest) > 0 {
		rest = rest[s.take(rest):]
		if len(s.held) > 2*redrawable {
			s.pass(len(s.held) - redrawable)
		}
	}
	return len(p), nil
}

// take acts on the start of the output, and returns how many bytes that was.
func (s *screen) take(output []byte) int {
	switch output[0] {
	case '\r':
		s.cursor = s.lineStart()
	case '\n':
		if !s.down() {
			s.held = append(s.held, '\n')
			s.cursor = len(s.held)
		}
	case '\b':
		s.left(1)
	case ansi.ESC:
		return s.sequence(output)
	default:
		text := output[:min(len(output), redrawable)]
		controls := "\r\b\x1b"
		if s.cursor < len(s.held) {
			controls += "\n"
		}
		for _, control := range []byte(controls) {
			text, _, _ = bytes.Cut(text, []byte{control})
		}
		s.held = slices.Replace(s.held, s.cursor, s.lineEnd(), text...)
		s.cursor += len(text)
		return len(text)
	}
	return 1
}

func (s *screen) sequence(output []byte) int {
	start := output[:min(len(output), longestSequence)]
	sequence, _, size, state := ansi.DecodeSequence(start, ansi.NormalState, nil)
	switch {
	case state != ansi.NormalState && len(output) < longestSequence:
		s.unfinished = slices.Clone(output)
		return len(output)
	case state != ansi.NormalState:
		return 1 // it was no sequence, and what follows is text
	case len(sequence) > 2 && sequence[1] == '[':
		count, _ := strconv.Atoi(string(sequence[2 : len(sequence)-1]))
		s.control(sequence[len(sequence)-1], min(count, redrawable))
	}
	return max(size, 1)
}

// control follows the sequences with which programs draw a line again. Clearing the screen loses nothing.
func (s *screen) control(final byte, count int) {
	switch final {
	case 'A', 'F':
		s.cursor = s.lineStart()
		for n := 0; n < max(count, 1) && s.cursor > 0; n++ {
			s.cursor--
			s.cursor = s.lineStart()
		}
	case 'B', 'E':
		for range max(count, 1) {
			s.down()
		}
	case 'D':
		s.left(max(count, 1))
	case 'G':
		if count <= 1 {
			s.cursor = s.lineStart()
		}
	case 'J':
		if count == 0 {
			s.held = s.held[:s.cursor]
		}
	case 'K':
		if count > 0 {
			s.cursor = s.lineStart()
		}
		s.held = slices.Delete(s.held, s.cursor, s.lineEnd())
	}
}

func (s *screen) lineStart() int { return bytes.LastIndexByte(s.held[:s.cursor], '\n') + 1 }

func (s *screen) lineEnd() int {
	line, _, _ := bytes.Cut(s.held[s.cursor:], []byte("\n"))
	return s.cursor + len(line)
}

// down moves to the start of the next line, if there is one.
func (s *screen) down() bool {
	end := s.lineEnd()
	if end < len(s.held) {
		s.cursor = end + 1
	}
	return end < len(s.held)
}

func (s *screen) left(columns int) {
	for ; columns > 0 && s.cursor > 0 && s.held[s.cursor-1] != '\n'; columns-- {
		_, size := utf8.DecodeLastRune(s.held[:s.cursor])
		s.cursor -= size
	}
}

func (s *screen) pass(n int) {
	_, _ = s.to.Write(s.held[:n]) // a job's output never fails
	s.held = slices.Delete(s.held, 0, n)
	s.cursor = max(s.cursor-n, 0)
}

// passLines passes on all but the line that is being drawn.
func (s *screen) passLines() { s.pass(s.lineStart()) }

// flush passes on all that is held.
func (s *screen) flush() { s.pass(len(s.held)) }

// end takes a sequence that never ended as text, and flushes.
func (s *screen) end() {
	for len(s.unfinished) > 0 {
		text := s.unfinished[1:]
		s.unfinished = nil
		_, _ = s.Write(text)
	}
	s.flush()
}

// lastLine returns the last line of some output that is not blank.
func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return strings.TrimSpace(output[strings.LastIndexByte(output, '\n')+1:])
}
