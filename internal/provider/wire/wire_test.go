package wire

import (
	"fmt"
	"testing"
)

func FuzzStrings(f *testing.F) {
	for _, s := range []string{"", "a\"b\\c\n\td<&>\x7f", "é\u2028\xff\x00\r"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if got, want := string(With(Strings("a", s, s, "b"), "c", "1")), fmt.Sprintf(`{"a":%s,%[1]s:"b","c":1}`, Marshal(s)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
