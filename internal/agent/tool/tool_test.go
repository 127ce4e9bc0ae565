package tool

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"chock/internal/chat"
	_ "chock/internal/testutil/rapidseed"
)

func TestCaptureKeepsBothEndsHoweverTheOutputIsSplit(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		spool := Spool(t.TempDir())
		c := spool.capture()
		all := ""
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 999, shownHead, shownTail, 40_000}), 1, 6).
			Draw(rt, "writes") {
			piece := strings.Repeat(string(rune('a'+i)), size)
			_, _ = c.Write([]byte(piece))
			all += piece
		}
		got := c.finish()
		if len(all) <= shownHead+shownTail && got == all {
			return
		}
		files, _ := filepath.Glob(string(spool) + "/*.txt")
		spooled, _ := os.ReadFile(strings.Join(files, ""))
		if !strings.Contains(got, "\n"+all[:shownHead]+"\n") || !strings.HasSuffix(got,
			"\n"+all[len(all)-shownTail:]) || string(spooled) != all {
			rt.Fatalf("%d bytes gave %d, with %d spooled", len(all), len(got), len(spooled))
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, args := range []string{
		"", "null", `{"path":1}`, `{"argv":[null,"x"],"timeout_s":1e400}`, `{"pattern":"x","context":1.5}`,
	} {
		f.Add(args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		for _, name := range All().Names() {
			_, err := All().parse(chat.Call{Name: name, Args: args})
			if _, ok := errors.AsType[callError](err); err != nil &&
				(!ok || strings.Contains(err.Error(), "must be ,")) {
				t.Fatalf("%s: %v would end the session, or help nobody", name, err)
			}
		}
	})
}
