package skills

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"chock/internal/base/text"
	"chock/internal/protocol"
)

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\\$|\$(\$|ARGUMENTS|[1-9])`) })

// Expand fills in a command's text, in one pass, up to limit bytes.
func Expand(body, arguments string, limit int) (string, error) {
	args := strings.Fields(arguments)
	takes := false
	size := len(body)
	out := placeholder().ReplaceAllStringFunc(body, func(mark string) (value string) {
		switch n := int(mark[1] - '1'); {
		case mark[1] == '$':
			return "$"
		case mark[1] == 'A':
			value = arguments
		case n < len(args):
			value = args[n]
		default:
			value = mark
		}
		takes = true
		size += len(value)
		if size > limit {
			return ""
		}
		return value
	})
	if !takes && arguments != "" {
		out += "\n\n" + arguments
	}
	if max(size, len(out)) > limit {
		return "", fmt.Errorf("with its arguments, the command is larger than the limit of %s", text.Size(int64(limit)))
	}
	return out, nil
}

// doubtful notes what another reader of the file may not expect.
func doubtful(body string) (notes []string) {
	fenced := false
	for line := range strings.Lines(body) {
		if start := strings.TrimSpace(line); strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			fenced = !fenced
		}
		if strings.Contains(line, "!`") {
			notes = append(notes, "a !`command` is sent as text, and is not run")
		}
		for _, at := range placeholder().FindAllStringIndex(line, -1) {
			mark := line[at[0]:at[1]]
			before := line[:at[0]]
			after := line[at[1]:]
			digits := strings.TrimLeft(after, ".,")
			switch {
			case mark[1] == '$' || mark[1] == 'A':
			case digits != "" && unicode.IsDigit(rune(digits[0])):
				notes = append(notes, fmt.Sprintf("%s looks like a price, and will be replaced by an argument; "+
					"write $%[1]s to keep it", mark))
			case fenced || strings.Count(before, "`")%2 == 1 || strings.Contains(before, "{") ||
				strings.HasSuffix(before, `"`):
				notes = append(notes, fmt.Sprintf("%s looks like code, and will be replaced by an argument; "+
					"write $%[1]s to keep it", mark))
			}
		}
	}
	return slices.Compact(notes)
}

// Describe lists a library of commands for a client.
func (s Library) Describe() protocol.StoredCommands {
	described := protocol.StoredCommands{Problems: s.LeftOut}
	for _, item := range s.Items {
		described.Items = append(described.Items, protocol.StoredCommand{
			Name: item.Name, Layer: item.Layer, Description: item.Description, ArgumentHint: item.Hint,
		})
	}
	for _, item := range s.shadowed {
		described.Hidden = append(described.Hidden, item.Layer+":"+item.Name)
	}
	return described
}
