package fileop

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// matcher tests single lines, and only those that hold a literal which every match must contain.
type matcher struct {
	re      *regexp.Regexp
	program *syntax.Prog
	// literals, if any, are in lower case when fold is set. A match holds one of them.
	literals [][]byte
	fold     bool
}

func newMatcher(pattern string, ignoreCase bool) (matcher, error) {
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		return matcher{}, err
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return matcher{}, err
	}
	var m matcher
	for _, literal := range m.required(tree) {
		if m.fold {
			m.literals = append(m.literals, lowerASCII(nil, []byte(literal)))
		} else {
			m.literals = append(m.literals, []byte(literal))
		}
	}
	if m.re, err = regexp.Compile(pattern); err == nil {
		m.program, err = syntax.Compile(tree.Simplify())
	}
	return m, err
}

// required returns strings of which every match of re holds at least one, or nil.
func (m *matcher) required(re *syntax.Regexp) []string {
	switch re.Op {
	case syntax.OpLiteral:
		fold := re.Flags&syntax.FoldCase != 0
		m.fold = m.fold || fold
		// U+FFFD also matches bad bytes, and only ASCII is folded here.
		runs := strings.FieldsFunc(string(re.Rune),
			func(r rune) bool { return r == utf8.RuneError || fold && r >= utf8.RuneSelf })
		if len(runs) == 0 {
			return nil
		}
		return []string{slices.MaxFunc(runs, byLength)}
	case syntax.OpCapture, syntax.OpPlus:
		return m.required(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return m.required(re.Sub[0])
		}
	case syntax.OpConcat:
		var best []string
		for _, sub := range re.Sub {
			if set := m.required(sub); set != nil && (best == nil || shortest(set) > shortest(best)) {
				best = set
			}
		}
		return best
	case syntax.OpAlternate:
		var all []string
		for _, sub := range re.Sub {
			set := m.required(sub)
			all = append(all, set...)
			if set == nil || len(all) > 16 {
				return nil
			}
		}
		return all
	default:
	}
	return nil
}

func byLength(a, b string) int { return len(a) - len(b) }

func shortest(set []string) int { return len(slices.MinFunc(set, byLength)) }

func lowerASCII(buf, src []byte) []byte {
	buf = append(buf[:0], src...)
	for i, c := range buf {
		if c-'A' < 26 {
			buf[i] = c | 0x20
		}
	}
	return buf
}

// candidates finds the places in one block of text that may be matches.
type candidates struct {
	haystack []byte
	literals [][]byte
	next     []int // each literal's next place, once known
}

func (c *candidates) reset(m matcher, block []byte, scratch *[]byte) {
	c.haystack = block
	c.literals = m.literals
	c.next = c.next[:0]
	if m.fold && len(m.literals) > 0 {
		*scratch = lowerASCII(*scratch, block)
		c.haystack = *scratch
		if bytes.Contains(block, []byte("\u017f")) || bytes.Contains(block, []byte("\u212a")) {
			c.literals = nil // these two fold to s and k
		}
	}
	for range c.literals {
		c.next = append(c.next, -1)
	}
}

// from returns the first candidate at or after pos, or the length of the block.
func (c *candidates) from(pos int) int {
	if len(c.literals) == 0 {
		return pos
	}
	for i, literal := range c.literals {
		if c.next[i] >= pos {
			continue
		}
		c.next[i] = len(c.haystack)
		if at := bytes.Index(c.haystack[pos:], literal); at >= 0 {
			c.next[i] = pos + at
		}
	}
	return slices.Min(c.next)
}
