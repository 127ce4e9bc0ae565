package fileop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"chock/internal/base/text"
	_ "chock/internal/testutil/rapidseed"
)

type failer interface{ Fatal(...any) }

func put(t failer, name, content string) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// edited returns the file that the tests change.
func edited(t failer) string {
	data, err := os.ReadFile("f")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEdit(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, c := range map[string]struct{ before, old, new, after, says string }{
		"plain":           {"a\nb\nc\n", "b", "B", "a\nB\nc\n", "Edited"},
		"CRLF file":       {"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n", ""},
		"CRLF in the ask": {"a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n", ""},
		"mixed endings":   {"a\nb\r\nc\n", "b", "x\ny", "a\nx\r\ny\r\nc\n", ""},
		"BOM, odd bytes":  {"\ufeffa\xff\nb", "a", "x", "\ufeffx\xff\nb", ""},
		"indentation": {"f() {\n\t\tif x {\n\t\t\ty\n\t\t}\n}\n", "if x {\n\ty\n}", "if x {\n\ty\n\tz\n}",
			"f() {\n\t\tif x {\n\t\t\ty\n\t\t\tz\n\t\t}\n}\n", "indent"},
		"spaces for tabs": {"\tif x {\n\t\ty\n\t}\n", "    if x {\n        y\n    }", "    if x {\n        z\n    }",
			"\tif x {\n\t\tz\n\t}\n", "indent"},
		"several":        {"x\ny\nx\n", "x", "z", "", "1, 3"},
		"overlapping":    {"aaa\n", "aa", "b", "", "not changed"},
		"none":           {"alpha\nbeta gamma\ndelta\n", "beta gama", "z", "", "2\tbeta gamma"},
		"empty old text": {"a\n", "", "b", "", "not changed"},
	} {
		put(t, "f", c.before)
		result := Request{Edit: &Edit{Path: "f", Changes: []Change{{Old: c.old, New: c.new}}}}.Do()
		want := c.after
		if want == "" {
			want = c.before
		}
		if got := edited(t); got != want || result.Failed != (c.after == "") || !strings.Contains(result.Text, c.says) {
			t.Errorf("%s: the file is %q, and the result %+v", name, got, result)
		}
	}
}

func editChangesNothingElse(t *rapid.T) {
	noise := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{
		"a", " ", "\t", "\n", "\r\n", "\r", "\xff", "é", "\ufeff",
	})),
		func(pieces []string) string { return strings.Join(pieces, "") })
	before := noise.Draw(t, "before")
	after := noise.Draw(t, "after")
	got, _, err := Change{Old: "OLD", New: "NEW"}.apply(before + "OLD" + after)
	if err != nil || got != before+"NEW"+after {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestEditChangesNothingElse(t *testing.T) { rapid.Check(t, editChangesNothingElse) }

func FuzzEdit(f *testing.F) {
	f.Add("\ufeff\ta\r\n\t\tb\n", "a\n  b", "c\n", false)
	f.Add("x\r\nx", "x", "", true)
	f.Fuzz(func(t *testing.T, content, old, with string, all bool) {
		got, _, err := Change{Old: old, New: with, All: all}.apply(content)
		if err == nil && strings.HasPrefix(content, "\ufeff") && !strings.HasPrefix(got, "\ufeff") {
			t.Fatalf("the byte order mark is lost from %q", got)
		}
	})
}

func TestWriteKeepsTheOldFilesStyle(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "f", "\ufeffa\r\nb\r\n")
	if err := os.Chmod("f", 0o750); err != nil {
		t.Fatal(err)
	}
	result := Request{Write: &Write{Path: "f", Content: "x\ny\n"}}.Do()
	info, _ := os.Stat("f")
	if entries, _ := os.ReadDir("."); edited(t) != "\ufeffx\r\ny\r\n" || info.Mode() != 0o750 || len(entries) != 1 {
		t.Fatalf("the file is %q, %v, beside %v, after %+v", edited(t), info.Mode(), entries, result)
	}
}

func TestPagesCoverAFileExactlyOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	var file, want, got strings.Builder
	for n := 1; n <= 5000; n++ {
		line := strings.Repeat("x", n%90)
		file.WriteString(line + "\r\n")
		fmt.Fprintf(&want, "%d\t%s\n", n, line)
	}
	put(t, "f", "\ufeff"+file.String())
	for offset, more := 1, true; more; {
		var page, note string
		result := Request{Read: &Read{Path: "f", Offset: offset}}.Do()
		page, note, more = strings.Cut(result.Text, "[More follows. Read on with offset=")
		_, _ = fmt.Sscanf(note, "%d", &offset)
		if len(result.Text) > MaxResult {
			t.Fatalf("a page has %d bytes", len(result.Text))
		}
		got.WriteString(page)
	}
	if got.String() != want.String() {
		t.Fatal("the pages do not add up to the file")
	}
}

func TestGrepAgreesWithAPlainSearch(t *testing.T) {
	t.Chdir(t.TempDir())
	joined := func(pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5),
			func(s []string) string { return strings.Join(s, "") })
	}
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(joined("ab", "AB", "k", "\u212a", "é", "É", " ", ""), 1, 12).Draw(t, "lines")
		g := Grep{
			Path:       "f",
			IgnoreCase: rapid.Bool().Draw(t, "fold"),
			Pattern: joined("ab", "k", "é", "(?i:B)", "(a|é)", "(ab|)", "k?", "b+", ".", "^", "$", "|", `\s`, "[^a]").
				Draw(t, "pattern"),
		}
		flags := ""
		if g.IgnoreCase {
			flags = "(?i)"
		}
		re := regexp.MustCompile(flags + g.Pattern)
		want := ""
		for i, line := range lines {
			if re.MatchString(line) {
				want += fmt.Sprintf("f:%d:%s\n", i+1, line)
			}
		}
		put(t, "f", strings.Join(lines, "\r\n")+"\n")
		if got := (Request{Grep: &g}).Do().Text; got != want && (want != "" || !strings.HasPrefix(got, "No matches")) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestGrepCountsWhatItHasNoRoomToShow(t *testing.T) {
	t.Chdir(t.TempDir())
	const groups = 40_000 // several blocks
	put(t, "big", strings.Repeat("a word word\r\nother\n\nwords\n", groups)+"last word")
	for pattern, want := range map[string]int{
		"word":            2*groups + 1,
		"word$":           groups + 1,
		"^$":              groups,
		"(?i)OTHER|words": 2 * groups,
		`^\w+$`:           2 * groups,
	} {
		for _, context := range []int{0, 2} {
			got, err := Grep{Pattern: pattern, Path: ".", Context: context}.do()
			if cut := fmt.Sprintf("[Cut: %s match in 1 file.",
				text.Count(want, "line")); err != nil || !strings.Contains(got.Text, cut) {
				t.Errorf("%s: want %s, got %v and …%s", pattern, cut, err, got.Text[max(len(got.Text)-90, 0):])
			}
		}
	}
}

func TestGrepCountsLinesAcrossBlocks(t *testing.T) {
	t.Chdir(t.TempDir())
	filler := strings.Repeat("filler\n", blockSize/7)
	put(t, "big", filler+"before\nneedle\nafter\n"+strings.Repeat("x", 3*blockSize)+"\nneedle")
	put(t, "binary", "needle\x00")
	n := blockSize / 7
	got := Request{Grep: &Grep{Path: ".", Pattern: "needle", Context: 1}}.Do().Text
	if !strings.HasPrefix(got, fmt.Sprintf("big-%d-before\nbig:%d:needle\nbig-%d-after\n", n+1, n+2, n+3)) ||
		!strings.HasSuffix(got, fmt.Sprintf("big:%d:needle\n", n+5)) {
		t.Fatalf("got %.300q", got)
	}
}

func TestIgnoringAgreesWithGit(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, name := range []string{"a.o", "b.c", "{x}", "d/a.o", "d/b.c", "d/e/a.o", "d/e/keep", "e/b.c", "x/d"} {
		put(t, name, "")
	}
	if err := exec.Command("git", "init", "-q").Run(); err != nil {
		t.Fatal(err)
	}
	rules := rapid.SliceOfN(rapid.SampledFrom([]string{"*.o", "!a.o", "/a.o", "d", "d/", "/e", "e/", "d/*",
		"d/**", "**/e", "d/**/a.o",
		"!d/e", "!keep", "?.c", "[ab].*", "[!a].c", "{x}", "#b.c", "b.c  ", "*", "!*/", ""}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		put(t, ".gitignore", strings.Join(rules.Draw(t, "top"), "\r\n"))
		put(t, "d/.gitignore", strings.Join(rules.Draw(t, "below"), "\n"))
		out, err := exec.Command("git", "ls-files", "--others", "--exclude-standard").Output()
		want := strings.Fields(string(out))
		got := Request{Glob: &Glob{Path: ".", Pattern: "**"}}.Do().Text
		if err != nil || !slices.Equal(strings.Fields(got), want) && (len(want) > 0 || !strings.HasPrefix(got, "No ")) {
			t.Fatalf("got %q, want %q, %v", got, want, err)
		}
	})
}
