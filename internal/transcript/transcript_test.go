package transcript

import (
	"os"
	"strings"
	"testing"

	"chock/internal/chat"
)

// The samples were saved by Claude Code 2.1 and Codex CLI 0.169, against a scripted model. The agents' own prompts are taken out.
func FuzzParse(f *testing.F) {
	for _, from := range []string{"claude-code", "codex"} {
		data, _ := os.ReadFile("testdata/" + from + ".jsonl")
		for _, saved := range []string{string(data), "\ufeff" + strings.ReplaceAll(strings.TrimSpace(string(data)), "\n", "\r\n"), string(data) + `{"type":"us`} {
			t, err := Parse([]byte(saved))
			if m := t.Messages; err != nil || t.From != from || len(m) != 4 || m[0].Text != "What does a.txt say?" || len(m[1].Parts) != 2 || !strings.Contains(m[2].Text, "hello") {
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
