package tui

import (
	"fmt"
	"strings"
)

// diffLines colours a patch, names each file once, and numbers the lines where a hunk says how.
func diffLines(patch string, width int) (lines []string) {
	var old, now int
	inHunk := false
	numbered := false
	add := func(s style, number int, sign, message string) {
		gutter := ""
		if numbered {
			gutter = fmt.Sprintf("%4d ", number)
		}
		blank := pad("", len(gutter))
		lines = append(lines,
			hang(verbatim(s, message, width-len(gutter)-2), faint.of(gutter)+s.of(sign)+" ", blank+"  ")...)
	}
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		switch sign, rest := line[:min(len(line), 1)], line[min(len(line), 1):]; {
		case strings.HasPrefix(line, "@@"):
			if inHunk {
				lines = append(lines, faint.of("   ⋮"))
			}
			old, now, numbered = hunkStart(line)
			inHunk = true
		case strings.HasPrefix(line, "diff --git "):
			inHunk = false
			if len(lines) > 0 {
				lines = append(lines, "")
			}
			lines = append(lines, verbatim(bold, fileOf(line), width)...)
		case inHunk && sign == "+":
			add(green, now, sign, rest)
			now++
		case inHunk && sign == "-":
			add(red, old, sign, rest)
			old++
		case inHunk && (sign == " " || sign == ""):
			add(plain, now, " ", rest)
			old++
			now++
		case !inHunk &&
			(strings.HasPrefix(line, "index ") || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
		default:
			lines = append(lines,
				verbatim(faint, strings.TrimSuffix(strings.TrimPrefix(line, `\ `), " mode 100644"), width)...)
		}
	}
	return lines
}

func hunkStart(header string) (old, now int, ok bool) {
	fields := strings.Fields(header)
	if len(fields) < 3 {
		return 0, 0, false
	}
	_, oldErr := fmt.Sscanf(fields[1], "-%d", &old)
	_, nowErr := fmt.Sscanf(fields[2], "+%d", &now)
	return old, now, oldErr == nil && nowErr == nil
}

// fileOf reads a header's two names as one, where they are the same.
func fileOf(header string) string {
	names := strings.TrimPrefix(header, "diff --git ")
	if half := len(names) / 2; half > 2 && names == "a/"+names[2:half]+" b/"+names[2:half] {
		return names[2:half]
	}
	return names
}
