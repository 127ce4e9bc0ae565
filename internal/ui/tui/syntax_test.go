package tui

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestColoursNeverChangeTheText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\n", "\n+", "\n-", "\n ", "\n@@ -1 +1 @@\n", "\r", "\t", `"`, "/*", "#", "if ", "12", "日本", "\xff", "\x1b[2J",
		"<a>", "\ndiff --git a/b.py b/b.py\n", strings.Repeat("long ", 9),
	})
	rapid.Check(t, func(t *rapid.T) {
		code := strings.Join(rapid.SliceOf(pieces).Draw(t, "code"), "")
		name := rapid.SampledFrom([]string{"go", "sh", "html", "text"}).Draw(t, "language")
		for _, b := range []block{
			{kind: reply, text: "```" + name + "\n" + code},
			{kind: patch, text: "diff --git a/f." + name + " b/f." + name + "\n@@ -1 +1 @@\n+" + code},
		} {
			if bare, coloured := b.render(30, &highlighter{}), b.render(30, newHighlighter()); unstyled(bare) !=
				unstyled(coloured) {
				t.Fatalf("%q became %q", bare, coloured)
			}
		}
	})
}

func TestTheScreensOwnLayoutRunsNoLexer(t *testing.T) {
	b := &block{kind: reply, text: "```go\nfunc a()\nfunc b"}
	if lines := b.layout(40); !b.unpainted || strings.Contains(lines[0], magenta.on) {
		t.Fatalf("got %q", lines)
	}
	b.painting = painting{b.bare, b.render(40, newHighlighter())}
	b.text += "()"
	b.width = 0
	if lines := b.layout(40); !strings.Contains(lines[0], magenta.on) || lines[1] != b.bare[1] {
		t.Fatalf("only the line that has not changed should have colours: %q", lines)
	}
}
