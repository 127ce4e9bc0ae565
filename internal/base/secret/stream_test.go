package secret

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzAStreamIsMaskedAsAWholeTextIs(f *testing.F) {
	const long, short = "ghp_4fT9xQ2LmZ7rB1vK8sD3wY6nE0aH5cJ", "hunter22"
	f.Add("a "+long+" b "+short+"\xff"+long[:20], 3)
	f.Add(long+long+short+short, 1)
	f.Add("é"+long[5:]+"é", 17)
	set := NewSet([]Secret{{"LONG", long}, {"SHORT", short}})
	f.Fuzz(func(t *testing.T, text string, at int) {
		at = min(max(at, 0), len(text))
		for _, from := range []io.Reader{
			iotest.OneByteReader(strings.NewReader(text)),
			io.MultiReader(strings.NewReader(text[:at]), strings.NewReader(text[at:])),
		} {
			got, err := io.ReadAll(set.MaskReader(from))
			if want := set.replace(text); err != nil || string(got) != want {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		}
	})
}

func TestAStreamsEventIsNotHeldBack(t *testing.T) {
	const event = "data: one\n\n"
	from, to := io.Pipe()
	t.Cleanup(func() { _ = from.Close() })
	go func() { _, _ = io.WriteString(to, event) }()
	got := make([]byte, 100)
	n, err := NewSet([]Secret{{"A", "one-long-secret-value"}}).MaskReader(from).Read(got)
	if err != nil || string(got[:n]) != event {
		t.Errorf("got %q and %v", got[:n], err)
	}
}
