package tool

import (
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func shown(output string, atATime int) string {
	var left strings.Builder
	s := screen{to: &left}
	for piece := range slices.Chunk([]byte(output), atATime) {
		_, _ = s.Write(piece)
	}
	s.end()
	return left.String()
}

func TestOutputIsWhatATerminalWouldLeave(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b[0m é\n":                           "FAIL é\n",
		"a\n 10%\r 50%\r100%\nb":                              "a\n100%\nb",
		"a\r\nb\r\r\nlast\r":                                  "a\nb\nlast",
		"working…\r\x1b[Kok\n":                                "ok\n",
		"spin |\b/\b-\bdone":                                  "spin done",
		"a 0%\nb 0%\n\x1b[2A\x1b[2Ka 9%\n\x1b[2Kb 9%\nend":    "a 9%\nb 9%\nend",
		"a\nb\n\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[Gc\n":  "c\n\n",
		"\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\": "link",
		"kept\n\x1b[2J\x1b[H\x1b[?25lnew":                     "kept\nnew",
		"\x1b]0;a title with no end\nerror: x\n":              "]0;a title with no end\nerror: x\n",
		"odd \xff\x9b bytes\t\x00":                            "odd \xff\x9b bytes\t\x00",
	} {
		for _, atATime := range []int{1, 3, 1000} {
			if got := shown(output, atATime); got != want {
				t.Errorf("%q, %d bytes at a time: got %q, want %q", output, atATime, got, want)
			}
		}
	}
}

func TestOnlyControlsAreTakenFromOutput(t *testing.T) {
	pieces := []string{"a", "\n", "é", "\xff", "\x1b[32m", strings.Repeat("long", 5000)}
	rapid.Check(t, func(t *rapid.T) {
		output := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(t, "pieces"), "")
		if shown(output, rapid.IntRange(1, 40_000).Draw(t, "at a time")) != strings.ReplaceAll(output, "\x1b[32m", "") {
			t.Fatal("text was lost or moved")
		}
	})
}

func FuzzScreen(f *testing.F) {
	f.Add("a\r\x1b[99A\x1b[Jb\x1b[-1D\x1b\x1b[9999999999999999999B", 2)
	f.Fuzz(func(t *testing.T, output string, atATime int) {
		if got := shown(output, max(atATime%100, 1)); strings.ContainsAny(got, "\x1b\r\b") || len(got) > len(output) {
			t.Fatalf("%q gives %q", output, got)
		}
	})
}

func BenchmarkScreen(b *testing.B) {
	for name, line := range map[string]string{
		"plain":    "ok 1 - a test\n",
		"coloured": "\x1b[32mok\x1b[0m 1 - a test\r\n",
	} {
		b.Run(name, func(b *testing.B) {
			s := screen{to: io.Discard}
			output := []byte(strings.Repeat(line, 4000))
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				_, _ = s.Write(output)
			}
		})
	}
}
