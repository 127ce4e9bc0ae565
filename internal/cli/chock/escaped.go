package chock

import (
	"os"
	"strings"

	"chock/internal/base/text"
)

// escaped is stdout for text that the agent may have written.
type escaped struct{ pending []byte }

func (e *escaped) Write(p []byte) (int, error) {
	e.pending = append(e.pending, p...)
	whole := strings.LastIndexByte(string(p), '\n') + 1 // so that no character is split
	if whole == 0 {
		return len(p), nil
	}
	whole += len(e.pending) - len(p)
	_, err := os.Stdout.WriteString(text.Escape(string(e.pending[:whole])))
	e.pending = e.pending[whole:]
	return len(p), err
}
