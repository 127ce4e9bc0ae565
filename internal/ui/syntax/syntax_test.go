package syntax

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestHugeCodeIsColouredOnlyAtItsStart(t *testing.T) {
	colours := Within(time.Minute).Colours("go", strings.Repeat("// "+strings.Repeat("x", 999)+"\n", 1000))
	if len(colours) > mostColoured || !slices.Contains(colours, Comment) {
		t.Fatalf("%d bytes have colours", len(colours))
	}
}

// A string that never ends makes one of the lexer's patterns backtrack until chroma gives up with a panic.
func TestCodeThatDefeatsTheLexerKeepsItsEarlierColours(t *testing.T) {
	colours := Within(time.Minute).Colours("go", `var "`+strings.Repeat(`\\`, 100))
	if !slices.Contains(colours, Keyword) || slices.Contains(colours, String) {
		t.Fatalf("got %v", colours)
	}
}
