package fileop

import (
	"fmt"
	"strings"

	"chock/internal/text"
)

func splitIndent(line string) (indent, rest string) {
	rest = strings.TrimLeft(line, " \t")
	return line[:len(line)-len(rest)], rest
}

// looseMatches finds runs of whole lines that equal old but for indentation.
func looseMatches(flat, old, with string) []span {
	if text.Blank(old) {
		return nil
	}
	body, endsLine := strings.CutSuffix(old, "\n")
	wanted := strings.Split(body, "\n")
	var spans []span
	start := 0
	for line := range strings.Lines(flat) {
		if end, indents, ok := matchLines(flat, start, wanted); ok {
			s := span{start, end, indents.apply(with)}
			if endsLine && end < len(flat) {
				s.end++
			} else if endsLine {
				s.with = strings.TrimSuffix(s.with, "\n") // the file has no final newline
			}
			if spans = append(spans, s); len(spans) > 20 {
				break
			}
		}
		start += len(line)
	}
	return spans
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
				given, file = d, b[1][len(a[1]):]
			}
		}
	}
	from, to := r[0][0], r[0][1]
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

// nearest shows the lines of the file that are most like old.
func nearest(flat, old string) string {
	const probes, shown = 8, 20
	var wanted []string
	for line := range strings.Lines(strings.TrimSpace(old)) {
		wanted = append(wanted, strings.TrimSpace(line))
	}
	// scores[i%probes] adds up the likeness of the run that starts at line i.
	var scores [probes]int
	best, bestScore, n := 0, 0, 0
	for line := range strings.Lines(flat) {
		line, scores[n%probes] = strings.TrimSpace(line), 0
		for i, want := range wanted[:min(len(wanted), probes, n+1)] {
			score := &scores[(n-i)%probes]
			if *score += likeness(line, want); *score > bestScore {
				best, bestScore = n-i, *score
			}
		}
		n++
	}
	if bestScore == 0 {
		return " Nothing in the file is like it; read the file again."
	}
	var b strings.Builder
	n = 0
	for line := range strings.Lines(flat) {
		if n++; n >= best && n <= best+min(len(wanted), shown)+1 {
			fmt.Fprintf(&b, "\n%d\t%s", n, clip([]byte(strings.TrimSuffix(line, "\n"))))
		}
	}
	return " The nearest lines are:" + b.String()
}

// likeness counts the bytes that two lines share at their starts and ends.
func likeness(a, b string) int {
	limit, head, tail := min(len(a), len(b)), 0, 0
	for head < limit && a[head] == b[head] {
		head++
	}
	for head+tail < limit && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head + tail
}
