package workspace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func patchOfFile(name string, lines int) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -0,0 +1,%d @@\n", name, lines) +
		strings.Repeat("+a line of "+name+"\n", lines)
}

func throughPatch(whole string, pieceSize int) string {
	p := &Patch{}
	for piece := range slices.Chunk([]byte(whole), pieceSize) {
		_, _ = p.Write(piece)
	}
	return p.String()
}

func TestAPatchThatFitsIsKeptExactly(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", "diff --git ", "--- a/", "+x", "\r", patchOfFile("a", 2)})
	rapid.Check(t, func(t *rapid.T) {
		whole := strings.Join(rapid.SliceOf(pieces).Draw(t, "patch"), "")
		if got := throughPatch(whole, rapid.IntRange(1, 40).Draw(t, "size")); got != whole {
			t.Fatalf("%q became %q", whole, got)
		}
	})
}

func TestLargeFilesHideNoSmallOne(t *testing.T) {
	small := patchOfFile("main.go", 30)
	got := throughPatch(patchOfFile("a.lock", 300_000)+small+patchOfFile("n.lock", 200_000)+small, 4096)
	if strings.Count(got, small) != 2 || strings.Count(got, "\n\\ ") != 2 || len(got) > mostPatch+200 {
		t.Fatalf("got %d bytes, with %d small files", len(got), strings.Count(got, small))
	}
}

func TestAPatchOfCountlessFilesIsBounded(t *testing.T) {
	got := throughPatch(strings.Repeat(patchOfFile("a", 10), 40_000), 4096)
	lines := strings.Split(strings.TrimSpace(got), "\n")
	if len(got) > 2*mostPatch+1000 || !strings.HasPrefix(lines[len(lines)-1], "\\ ") {
		t.Fatalf("got %d bytes, which end in %q", len(got), lines[len(lines)-1])
	}
}
