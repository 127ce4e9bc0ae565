package fileop

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func agreesWithRegexp(t interface{ Fatalf(string, ...any) }, pattern string, lines ...string) {
	m, err := newMatcher(pattern, false)
	if err != nil {
		return
	}
	d := newDFA(m.program)
	for _, line := range lines {
		line = strings.ReplaceAll(line, "\n", "")
		if found, answered := d.match([]byte(line)); answered && found != m.re.MatchString(line) {
			t.Fatalf("%q on %q gives %v", pattern, line, found)
		}
	}
}

func TestTheDFAAgreesWithRegexp(t *testing.T) {
	join := func(pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8),
			func(s []string) string { return strings.Join(s, "") })
	}
	pattern := join("a", "k", "é", " ", ".", "^", "$", `\b`, `\B`, `\w`, `\z`, "[^a]", "*", "+?", "?", "{2}", "|",
		"(a|k )", "(?i)", "(?s)", "(?m)")
	line := join("a", "k", "K", "\u212a", "é", "É", " ", "\xff")
	rapid.Check(t, func(t *rapid.T) {
		agreesWithRegexp(t, pattern.Draw(t, "pattern"), rapid.SliceOfN(line, 20, 20).Draw(t, "lines")...)
	})
}

func FuzzDFA(f *testing.F) {
	f.Add(`(?i)^\w+\b.é$`, "ab É")
	f.Fuzz(func(t *testing.T, pattern, line string) { agreesWithRegexp(t, pattern, line, line) })
}
