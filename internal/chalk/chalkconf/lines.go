package chalkconf

import (
	"fmt"
	"regexp"
	"strings"

	"chock/internal/base/text"
)

// entry is a setting as it was written.
type entry struct{ name, value, place string }

var assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=(.*)$`)

// parseLines reads KEY=value lines much as a shell would, but expands and runs nothing.
func parseLines(path, content string) (entries []entry, _ error) {
	for n, line := range strings.Split(text.PlainSpaces(content), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		place := fmt.Sprintf("%s:%d", path, n+1)
		m := assignment.FindStringSubmatch(line)
		if m == nil {
			return nil, fmt.Errorf("%s: %q is not KEY=value; each setting takes one line, and a comment starts with #", place, text.Brief(line, 60))
		}
		if strings.IndexAny(strings.TrimSpace(m[2]), "“”‘’„") == 0 {
			return nil, fmt.Errorf("%s: %s starts with a curly quote; use a straight one", place, text.Brief(m[1], 60))
		}
		value, ok := unquote(m[2])
		if !ok {
			return nil, fmt.Errorf("%s: the quote in %s is not closed; each setting takes one line", place, text.Brief(m[1], 60))
		}
		entries = append(entries, entry{m[1], strings.TrimSpace(value), place})
	}
	return entries, nil
}

// unquote drops a comment, and the quotes of a value that is one shell word. Any other value keeps its own, for bash.
func unquote(raw string) (value string, closed bool) {
	var word strings.Builder
	var quote byte
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '\\' && i+1 < len(raw) && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", raw[i+1]) >= 0):
			i++
			word.WriteByte(raw[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t'):
			if rest := strings.TrimLeft(raw[i:], " \t"); strings.HasPrefix(rest, "#") {
				raw = raw[:i]
			} else if i > 0 {
				value = raw // more than one word
				i += len(raw[i:]) - len(rest) - 1
			} else {
				return unquote(rest)
			}
		default:
			word.WriteByte(c)
		}
	}
	quoted := strings.HasPrefix(raw, `"`) || strings.HasPrefix(raw, "'")
	if value != "" || !quoted {
		return raw, quote == 0 || !quoted
	}
	return word.String(), quote == 0
}
