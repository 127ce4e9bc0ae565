package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

var unsafeRunes = []*unicode.RangeTable{unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp}

// Escape shows control characters, bidi overrides and bytes that are not
// UTF-8 as escapes. Newlines and tabs stay.
func Escape(s string) string { return escape(s, true) }

// Line is Escape for text that must also stay on one line.
func Line(s string) string { return escape(s, false) }

func escape(s string, multiline bool) string {
	var b strings.Builder
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		switch {
		case multiline && (r == '\n' || r == '\t'):
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case n == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.In(r, unsafeRunes...):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteString(s[:n])
		}
		s = s[n:]
	}
	return b.String()
}

// EscapeJSON is Escape for encoded JSON, whose value it does not change.
func EscapeJSON(encoded string) string {
	var b strings.Builder
	for _, r := range encoded {
		if r > '~' && unicode.In(r, unsafeRunes...) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Valid replaces bytes that are not UTF-8, so that JSON carries s unchanged.
func Valid(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

// ShellWord quotes s, where needed, for a command that a person will paste.
func ShellWord(s string) string {
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./=:@,+%", r)
	}
	if s != "" && strings.TrimFunc(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// ShellWords quotes a whole command.
func ShellWords(argv []string) string {
	args := make([]string, len(argv))
	for i, arg := range argv {
		args[i] = ShellWord(arg)
	}
	return strings.Join(args, " ")
}
