package text

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Head returns at most the first n bytes of s, ending on a whole character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 0; n > 0 && back < utf8.UTFMax && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, starting on a whole character.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	s = s[len(s)-n:]
	for skip := 0; s != "" && skip < utf8.UTFMax && !utf8.RuneStart(s[0]); skip++ {
		s = s[1:]
	}
	return s
}

// Cut keeps the head and tail of s within limit bytes, and notes how much it left out.
func Cut(s string, limit int) string {
	const markerRoom = 48
	if len(s) <= max(limit, markerRoom) {
		return s
	}
	half := max(limit-markerRoom, 0) / 2
	head := Head(s, half)
	tail := Tail(s, half)
	return fmt.Sprintf("%s\n[… %d bytes cut …]\n%s", head, len(s)-len(head)-len(tail), tail)
}

// Truncate returns the first line of s in about n bytes, marking what it drops.
func Truncate(s string, n int) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(s), "\n")
	if head := Head(line, n); head != line || rest != "" {
		return head + "…"
	}
	return line
}

// Flatten puts all of s on one line, of about n bytes at most.
func Flatten(s string, n int) string { return Truncate(strings.Join(strings.Fields(Valid(s)), " "), n) }

// Blank reports whether s holds nothing but white space.
func Blank(s string) bool { return strings.TrimSpace(s) == "" }

// Size describes a number of bytes.
func Size(n int64) string {
	value := float64(n)
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for value >= 1024 && len(units) > 1 {
		value /= 1024
		units = units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + units[0]
}

// Count describes a number of things, such as "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// ListSome lists the first few names and counts the rest.
func ListSome(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Nearest returns the candidate that is the fewest edits away from word.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(Head(word, 100))
	best := ""
	fewest := 0
	for _, c := range candidates {
		d := levenshtein.ComputeDistance(word, c)
		if len(word) > 2 && strings.Contains(c, word) {
			d = min(d, 1)
		}
		if best == "" || d < fewest {
			best = c
			fewest = d
		}
	}
	return best
}

// Only reports whether s holds nothing but ASCII letters, digits and the characters in more.
func Only(s, more string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool {
		return (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') && !strings.ContainsRune(more, r)
	})
}
