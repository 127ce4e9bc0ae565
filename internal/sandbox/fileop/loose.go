package fileop

import (
	"iter"
	"strings"

	"chock/internal/base/text"
)

func splitIndent(line string) (indent, rest string) {
	rest = strings.TrimLeft(line, " \t")
	return line[:len(line)-len(rest)], rest
}

// mostTried keeps a miss quick in a large file.
const mostTried = 500_000

// looseMatches finds runs of whole lines that equal old except for indentation.
func looseMatches(flat, old, with string) []span {
	if text.Blank(old) {
		return nil
	}
	body, endsLine := strings.CutSuffix(old, "\n")
	wanted := strings.Split(body, "\n")
	var spans []span
	tried := 0
	for start := range possibleStarts(flat, wanted) {
		tried++
		if tried > mostTried {
			return nil // a match among so many like lines could not be shown to be the only one
		}
		end, indents, ok := matchLines(flat, start, wanted)
		if !ok {
			continue
		}
		s := span{start, end, indents.apply(with)}
		if endsLine && end < len(flat) {
			s.end++
		} else if endsLine {
			s.with = strings.TrimSuffix(s.with, "\n") // the file has no final newline
		}
		spans = append(spans, s)
		if len(spans) > 20 {
			break
		}
	}
	return spans
}

// possibleStarts yields each place where the lines could start, judged by the longest of them.
// Searching for that one is far quicker than comparing every line of the file.
func possibleStarts(flat string, wanted []string) iter.Seq[int] {
	anchor := ""
	above := 0
	for i, line := range wanted {
		if _, rest := splitIndent(line); len(rest) > len(anchor) {
			anchor = rest
			above = i
		}
	}
	return func(yield func(int) bool) {
		for pos := 0; pos < len(flat); {
			at := strings.Index(flat[pos:], anchor)
			if at < 0 {
				return
			}
			at += pos
			start := pos + strings.LastIndexByte(flat[pos:at], '\n') + 1
			lines := 0
			for ; lines < above && start > 0; lines++ {
				start = strings.LastIndexByte(flat[:start-1], '\n') + 1
			}
			if lines == above && !yield(start) {
				return
			}
			rest, _, _ := strings.Cut(flat[at:], "\n")
			pos = at + len(rest) + 1
		}
	}
}

// reindent pairs each indentation in old_text with the one that the file has.
type reindent [][2]string

func matchLines(flat string, start int, wanted []string) (end int, indents reindent, ok bool) {
	for _, want := range wanted {
		if start > len(flat) {
			return 0, nil, false
		}
		line, _, _ := strings.Cut(flat[start:], "\n")
		has, rest := splitIndent(line)
		given, wantRest := splitIndent(want)
		if rest != wantRest {
			return 0, nil, false
		}
		if rest != "" {
			indents = append(indents, [2]string{given, has})
		}
		start += len(line) + 1
	}
	return start - 1, indents, true
}

func (r reindent) apply(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		if indent, rest := splitIndent(line); rest != "" {
			lines[i] = r.translate(indent) + rest
		}
	}
	return strings.Join(lines, "\n")
}

// translate starts from the closest indentation it knows, and steps in or out from there.
func (r reindent) translate(indent string) string {
	closest := r[0]
	distance := func(pair [2]string) int { return max(len(pair[0])-len(indent), len(indent)-len(pair[0])) }
	for _, pair := range r {
		if distance(pair) < distance(closest) {
			closest = pair
		}
	}
	givenStep, fileStep := r.steps()
	if deeper := len(indent) - len(closest[0]); deeper < 0 {
		return closest[1][:max(len(closest[1])+deeper/givenStep*len(fileStep), 0)]
	} else if fileStep == " " && givenStep == 1 {
		return closest[1] + indent[len(closest[0]):]
	} else {
		return closest[1] + strings.Repeat(fileStep, deeper/givenStep) + strings.Repeat(" ", deeper%givenStep)
	}
}

// steps returns how many characters of old_text stand for one level, and that level in the file.
func (r reindent) steps() (given int, file string) {
	for _, a := range r {
		for _, b := range r {
			if d := len(b[0]) - len(a[0]); d > 0 && len(b[1]) > len(a[1]) && (given == 0 || d < given) {
				given = d
				file = b[1][len(a[1]):]
			}
		}
	}
	from := r[0][0]
	to := r[0][1]
	switch {
	case given > 0:
		return given, file
	case strings.HasPrefix(to, "\t") && strings.HasPrefix(from, " "):
		return max(len(from)/len(to), 2), "\t"
	case strings.HasPrefix(to, " ") && strings.HasPrefix(from, "\t"):
		return 1, to[:max(len(to)/len(from), 1)]
	}
	return 1, " "
}
