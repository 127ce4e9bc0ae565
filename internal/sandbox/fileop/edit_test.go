package fileop

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func edit(changes ...Change) Result { return Request{Edit: &Edit{Path: "f", Changes: changes}}.Do() }

func TestSeveralEditsApplyAllOrNone(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "f", "a\r\nb\r\nb\r\n")
	result := edit(Change{Old: "a", New: "x"}, Change{Old: "b", New: "y"})
	if !result.Failed || !strings.Contains(result.Text, "edit 2 of 2") || edited(t) != "a\r\nb\r\nb\r\n" {
		t.Fatalf("the file is %q after %+v", edited(t), result)
	}
	result = edit(Change{Old: "a", New: "x\nz"}, Change{Old: "b", New: "y", All: true}, Change{Old: "z\ny", New: "w"})
	if result.Failed || edited(t) != "x\r\nw\r\ny\r\n" {
		t.Fatalf("the file is %q after %+v", edited(t), result)
	}
}

func TestAMissNamesWhatOnlyLooksTheSame(t *testing.T) {
	t.Chdir(t.TempDir())
	far := strings.Repeat("some other line\n", 100_000)
	for _, c := range []struct{ content, old, says string }{
		{"a\nsay(\"it’s here\")\n", `say("it's here")`, "Line 2 has ’ (U+2019) where old_text has ' (U+0027)"},
		{"x = total\u00a0+ 1;\n", "total + 1", "Line 1 has a special space (U+00A0) where old_text has a space"},
		{"one\ntw\u200bo\n", "one\ntwo\n", "Line 2 has an invisible character (U+200B)"},
		{"one \ntwo\n", "one\ntwo", "Line 1 has a space where old_text has the line's end"},
		{"a - b\n", "a – b", "has - (U+002D) where old_text has – (U+2013)"},
		{far + "let pаssword = 1\n" + far, "let password = 1", "Line 100001 has а (U+0430)"},
		{"alpha beta\n", "alpha bets", "was not found. The nearest lines"},
	} {
		put(t, "f", c.content)
		if result := edit(Change{Old: c.old, New: "new"}); !result.Failed || !strings.Contains(result.Text, c.says) {
			t.Errorf("%q: %s", c.old, result.Text)
		}
	}
}

func TestAUTF16FileStaysUTF16(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encoded := func(s string) string {
			out, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return out
		}
		put(t, "f", encoded("größe\r\n😀\r\n"))
		if read := (Request{Read: &Read{Path: "f"}}).Do(); read.Text != "1\tgröße\n2\t😀\n" {
			t.Errorf("read: %q", read.Text)
		}
		if found := (Request{Grep: &Grep{Path: ".", Pattern: "^gr"}}).Do(); found.Text != "f:1:größe\n" {
			t.Errorf("grep: %q", found.Text)
		}
		if result := edit(Change{Old: "größe", New: "a\nb"}); edited(t) != encoded("a\r\nb\r\n😀\r\n") {
			t.Errorf("the file is %q after %+v", edited(t), result)
		}
		if result := (Request{Write: &Write{Path: "f", Content: "new\n"}}).Do(); edited(t) != encoded("new\r\n") {
			t.Errorf("the file is %q after %+v", edited(t), result)
		}
		damaged := encoded("a\n") + "\xd8\xd8"
		put(t, "f", damaged)
		if !edit(Change{Old: "a", New: "b"}).Failed || edited(t) != damaged {
			t.Errorf("half a surrogate pair became %q", edited(t))
		}
	}
}
