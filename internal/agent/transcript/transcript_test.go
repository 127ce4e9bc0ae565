package transcript

import (
	"os"
	"strings"
	"testing"

	"chock/internal/chat"
)

// The samples were saved by Claude Code 2.1 and Codex CLI 0.169, against a scripted model.
// The agents' own prompts are taken out.
func FuzzParse(f *testing.F) {
	for _, from := range []string{"claude-code", "codex"} {
		data, _ := os.ReadFile("testdata/" + from + ".jsonl")
		for _, saved := range []string{
			string(data), "\ufeff" + strings.ReplaceAll(strings.TrimSpace(string(data)), "\n", "\r\n"),
			string(data) + `{"type":"us`,
		} {
			t, err := Parse([]byte(saved))
			if m := t.Messages; err != nil || t.From != from || len(m) != 4 || m[0].Text != "What does a.txt say?" ||
				len(m[1].Parts) != 2 || !strings.Contains(m[2].Text, "hello") {
				f.Fatalf("%s: %+v, %v", from, t, err)
			}
		}
		f.Add(data)
	}
	f.Add([]byte(`{"type":"user","uuid":"a","parentUuid":"a","message":{"content":"a circle"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := Parse(data); err == nil && len(chat.Normalize(got.Messages, chat.Origin{})) == 0 {
			t.Fatal("no request can be made of it")
		}
	})
}

func TestALongTranscriptKeepsItsNewestTurns(t *testing.T) {
	turn := func(message string) string {
		return `{"type":"response_item","payload":{"role":"user","content":"` + message + `"}}` + "\n"
	}
	got, err := Parse([]byte(strings.Repeat(turn(strings.Repeat("a", 20_000)), 500) + turn("the newest")))
	if n := len(got.Messages); err != nil || got.LeftOut == 0 || got.LeftOut+n != 501 || n < 400 ||
		got.Messages[n-1].Text != "the newest" {
		t.Fatal(n, got.LeftOut, err)
	}
	if _, err := Parse([]byte(strings.Repeat("{}\n", mostLines+1))); err == nil ||
		!strings.Contains(err.Error(), "million lines") {
		t.Fatal(err)
	}
}
