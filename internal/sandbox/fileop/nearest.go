package fileop

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// compared is how much of a file is compared with old_text line by line.
const compared = 512 << 10

// nearest shows the lines of the file that are most like old.
func nearest(flat, old string) string {
	const shown = 20
	var wanted []string
	for line := range strings.Lines(strings.TrimSpace(old)) {
		wanted = append(wanted, strings.TrimSpace(line))
	}
	start, end := likelyPart(flat, wanted)
	lines := strings.Split(strings.TrimSuffix(flat[start:end], "\n"), "\n")
	best, found := mostAlike(lines, wanted)
	if !found {
		return " Nothing in the file is like it; read the file again."
	}
	first := 1 + strings.Count(flat[:start], "\n")
	var b strings.Builder
	b.WriteString(unseenDifference(lines[best:], first+best, old))
	b.WriteString(" The nearest lines are:")
	for i := max(best-1, 0); i < min(best+min(len(wanted), shown)+1, len(lines)); i++ {
		fmt.Fprintf(&b, "\n%d\t%s", first+i, clip([]byte(lines[i])))
	}
	return b.String()
}

// likelyPart picks the part of a large file in which a piece of old_text stands.
// A few searches cost far less than comparing every line.
func likelyPart(flat string, wanted []string) (start, end int) {
	if len(flat) <= compared || len(wanted) == 0 {
		return 0, min(len(flat), compared)
	}
	longest := slices.MaxFunc(wanted, byLength)
	third := len(longest) / 3
	pieces := []string{longest[:third], longest[len(longest)-third:], wanted[0], wanted[len(wanted)-1]}
	slices.SortStableFunc(pieces, func(a, b string) int { return byLength(b, a) })
	at := 0
	for _, piece := range slices.Compact(pieces) {
		if found := strings.Index(flat, piece); found >= 0 {
			at = found
			break
		}
	}
	start = max(at-compared/2, 0)
	if lineEnd := strings.IndexByte(flat[start:at], '\n'); start > 0 && lineEnd >= 0 {
		start += lineEnd + 1
	}
	return start, min(start+compared, len(flat))
}

// mostAlike returns the line at which the run that is most like wanted starts.
func mostAlike(lines, wanted []string) (best int, found bool) {
	const probes = 8
	bestScore := 0
	for at := range lines {
		score := 0
		for i, want := range wanted[:min(len(wanted), probes, len(lines)-at)] {
			score += likeness(strings.TrimSpace(lines[at+i]), want)
		}
		if score > bestScore {
			best = at
			bestScore = score
		}
	}
	return best, bestScore > 0
}

// likeness counts the bytes that two lines share at their starts and ends.
// If b is only a part of a line, half of it counts.
func likeness(a, b string) int {
	limit := min(len(a), len(b))
	head := 0
	tail := 0
	for head < limit && a[head] == b[head] {
		head++
	}
	for head+tail < limit && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	half := len(b) / 2
	if half >= 3 && head+tail < half && (strings.Contains(a, b[:half]) || strings.Contains(a, b[half:])) {
		return half
	}
	return head + tail
}

// unseenDifference names the first character in which old differs from some lines, if a reader could miss it.
func unseenDifference(lines []string, number int, old string) string {
	for i, want := range strings.Split(strings.TrimLeft(old, " \t\n"), "\n") {
		if i == len(lines) {
			break
		}
		has, given := firstDifference(lines[i], want)
		if has == given || i > 0 && want == "" {
			continue
		}
		if !isEasilyMissed(has) && !isEasilyMissed(given) && (has != ' ' || given != lineEnds) &&
			(given != ' ' || has != lineEnds) {
			break
		}
		return fmt.Sprintf(" Line %d has %s where old_text has %s.", number+i, nameOf(has), nameOf(given))
	}
	return ""
}

// lineEnds stands for the character after a line's last.
const lineEnds rune = -1

// firstDifference compares two lines from where want seems to start, since it may be a part of the line.
func firstDifference(line, want string) (has, given rune) {
	line = strings.TrimLeft(line, " \t")
	want = strings.TrimLeft(want, " \t")
	for size := min(len(want), 16); size >= 3; size-- {
		if at := strings.Index(line, want[:size]); at >= 0 {
			line = line[at:]
			break
		}
	}
	a := append([]rune(line), lineEnds)
	b := append([]rune(want), lineEnds)
	for i := 0; ; i++ {
		if a[i] != b[i] || a[i] == lineEnds {
			return a[i], b[i]
		}
	}
}

func isEasilyMissed(r rune) bool { return r >= utf8.RuneSelf || r != lineEnds && unicode.IsControl(r) }

func nameOf(r rune) string {
	switch {
	case r == lineEnds:
		return "the line's end"
	case r == ' ':
		return "a space"
	case r == '\t':
		return "a tab"
	case r == utf8.RuneError:
		return "a byte that is not UTF-8"
	case unicode.IsSpace(r) && !unicode.IsControl(r):
		return fmt.Sprintf("a special space (%U)", r)
	case unicode.Is(unicode.Mn, r):
		return fmt.Sprintf("a combining mark (%U)", r)
	case !unicode.IsPrint(r):
		return fmt.Sprintf("an invisible character (%U)", r)
	}
	return fmt.Sprintf("%c (%[1]U)", r)
}
