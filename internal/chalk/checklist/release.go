package checklist

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	asksToPass = regexp.MustCompile(
		`(?i)\b(pass|passes|passing|green|fix|fixed|succeeds?|works?|checks?|covers?|shows?|fails?|failing|keep|never|not)\b|n't\b`)
	asksToGo = regexp.MustCompile(
		`(?i)\b(remov|delet|drop|skip|renam|replac|retir|obsolete|merg|split|disabl|rewrit)`)
	forbids = regexp.MustCompile(`(?i)(\b(never|not|without)|n't) (be |to )?(remov|delet|drop|skip|renam|disabl)`)
)

// Releases reports whether the spec lets a test go, by naming it. A line that only asks for it to pass does not.
func (s Spec) Releases(test string) bool {
	// A test is also named by its last part, or for a subtest or a case, by what it belongs to.
	plain, _, _ := strings.Cut(test, "[")
	names := []string{test, plain, plain[strings.LastIndexByte(plain, ':')+1:]}
	if strings.HasPrefix(plain, "Test") {
		names = append(names, strings.FieldsFunc(plain, func(r rune) bool { return r == '/' || r == ':' })[0])
	}
	for line := range strings.Lines(s.Source) {
		for _, name := range names {
			rest, named := without(line, name)
			common := strings.TrimFunc(name, unicode.IsLower) == "" // a word that any sentence may have
			if named && !forbids.MatchString(rest) &&
				(asksToGo.MatchString(rest) || !common && !asksToPass.MatchString(rest)) {
				return true
			}
		}
	}
	return false
}

// without cuts a whole word or phrase out of a line.
func without(line, name string) (rest string, found bool) {
	inWord := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; name != ""; from++ {
		i := strings.Index(line[from:], name)
		if i < 0 {
			break
		}
		from += i
		before, _ := utf8.DecodeLastRuneInString(line[:from])
		if after, _ := utf8.DecodeRuneInString(line[from+len(name):]); !inWord(before) && !inWord(after) {
			return line[:from] + line[from+len(name):], true
		}
	}
	return line, false
}
