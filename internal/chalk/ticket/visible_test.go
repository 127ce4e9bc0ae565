package ticket

import (
	"strings"
	"testing"
)

var hidingIssues = []string{
	"seen <!-- HIDDEN --> too",
	"seen\n\n<!-- HIDDEN\n\nHIDDEN\n-->\ntoo",
	"seen\n\n> <!--\n> HIDDEN -->\n\ntoo",
	"<div>seen<!-- HIDDEN -->too</div>",
	"seen too\n\n<!-- HIDDEN\n\nHIDDEN",
	"seen\n\n[//]: # (HIDDEN)\n[x]: <>\n  'HIDDEN'\n\ntoo",
	"seen `<!-- too -->`",
	"```html\n<!-- seen -->\n[too]: #\n```",
	"seen\U000E0048\U000E0049 too",
}

func TestAnIssueIsReadAsItsPageShowsIt(t *testing.T) {
	for _, body := range hidingIssues {
		shown := Source{Issue: 1, Text: body}.shown()
		if strings.Contains(shown, "HIDDEN") || strings.Contains(shown, "\U000E0048") ||
			!strings.Contains(shown, "seen") || !strings.Contains(shown, "too") {
			t.Errorf("%q is read as %q", body, shown)
		}
		if own := (Source{Text: body}).shown(); !strings.HasSuffix(own, body) {
			t.Errorf("a person's own file %q is read as %q", body, own)
		}
	}
}

func FuzzWithoutComments(f *testing.F) {
	for _, body := range hidingIssues {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		kept := withoutComments(body)
		if len(kept) > len(body) || !strings.ContainsAny(body, "<[") && kept != body {
			t.Errorf("%q became %q", body, kept)
		}
	})
}
