package wire

import (
	"encoding/json"
	"testing"
)

func FuzzStrings(f *testing.F) {
	for _, s := range []string{"", "a\"b\\c\n\td<&>\x7f", "é\u2028\xff\x00\r"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		encoded := With(Strings("a", s), "b", "1")
		var object struct{ A string }
		if err := json.Unmarshal(encoded, &object); err != nil {
			t.Fatalf("%s: %v", encoded, err)
		}
		if want := string([]rune(s)); object.A != want {
			t.Fatalf("%s holds %q, want %q", encoded, object.A, want)
		}
	})
}
