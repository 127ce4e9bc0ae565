package text

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "chock/internal/testutil/rapidseed"
)

func FuzzEscape(f *testing.F) {
	f.Add("a\x1b[2J\r\n\t\u202e\u009b\x7f\xff\u2028")
	f.Fuzz(func(t *testing.T, s string) {
		unsafe := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
		if line := Line(s); strings.ContainsFunc(line, unsafe) || !utf8.ValidString(line) {
			t.Errorf("Line gave %q", line)
		}
		var back string
		encoded, _ := json.Marshal(Valid(s))
		shown := EscapeJSON(string(encoded))
		if err := json.Unmarshal([]byte(shown), &back); err != nil || back != Valid(s) ||
			strings.ContainsFunc(shown, unsafe) {
			t.Errorf("EscapeJSON gave %q", shown)
		}
	})
}

func TestCleanReadsFilesAsPeopleSaveThem(t *testing.T) {
	for _, saved := range []string{
		"é\nb", "é\r\nb", BOM + "é\r\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b",
	} {
		if got := Clean([]byte(saved)); got != "é\nb" {
			t.Errorf("%q: got %q", saved, got)
		}
	}
}

func TestCutKeepsWithinItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.StringN(0, 400, -1).Draw(t, "text")
		limit := rapid.IntRange(48, 300).Draw(t, "limit")
		if got := Cut(s, limit); len(got) > limit || !utf8.ValidString(got) || len(s) <= limit && got != s {
			t.Fatalf("got %q", got)
		}
	})
}

func TestShellWordsSurviveAShell(t *testing.T) {
	args := []string{"", "plain", "a b", "it's", "$(x)", "a;b", "a\nb", "*", "~", "-", `\`, "a$b"}
	out, err := exec.Command("sh", "-c", `printf '%s|' `+ShellWords(args)).Output()
	if want := strings.Join(args, "|") + "|"; err != nil || string(out) != want {
		t.Fatalf("got %q, %v", out, err)
	}
}
