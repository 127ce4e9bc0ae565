package fileop

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// dfa says whether a line holds a match, with one table lookup for each byte.
// Go's regexp has no such engine, and is many times slower on lines that fail.
// States are made as they are first reached, so one goroutine owns a dfa.
type dfa struct {
	program *syntax.Prog
	states  map[string]*state
	start   *state
	// size counts states and wide transitions, and bounds memory.
	size int
}

const largestDFA = 4000

type state struct {
	// waiting are the instructions that come next, and before stands for the character that led here.
	waiting []uint32
	before  rune
	ascii   [utf8.RuneSelf]*state
	wide    map[rune]*state
	end     *state
}

const endOfLine = -1

// matched is where a match leads.
var matched = &state{}

func newDFA(program *syntax.Prog) *dfa {
	d := &dfa{program: program, states: map[string]*state{}}
	d.start = d.state(nil, endOfLine)
	return d
}

// match gives no answer if the pattern needs too many states.
func (d *dfa) match(line []byte) (found, answered bool) {
	s := d.start
	for i := 0; i < len(line); i++ {
		var next *state
		if c := line[i]; c < utf8.RuneSelf {
			next = s.ascii[c]
			if next == nil {
				next = d.step(s, rune(c))
				s.ascii[c] = next
			}
		} else {
			r, width := utf8.DecodeRune(line[i:])
			next = d.stepWide(s, r)
			i = i + width - 1
		}
		s = next
		if s == nil || s == matched {
			return s == matched, s != nil
		}
	}
	if s.end == nil {
		s.end = d.step(s, endOfLine)
	}
	return s.end == matched, s.end != nil
}

func (d *dfa) stepWide(s *state, r rune) *state {
	next := s.wide[r]
	if next == nil {
		next = d.step(s, r)
		if next != nil {
			if s.wide == nil {
				s.wide = map[rune]*state{}
			}
			s.wide[r] = next
			d.size++
		}
	}
	return next
}

func (d *dfa) step(s *state, r rune) *state {
	if d.size > largestDFA {
		return nil
	}
	holds := syntax.EmptyOpContext(s.before, r)
	seen := map[uint32]bool{}
	var next []uint32
	// A match may begin at any character, so the start is always among those waiting.
	for todo := append(slices.Clone(s.waiting), uint32(d.program.Start)); len(todo) > 0; todo = todo[1:] {
		if seen[todo[0]] {
			continue
		}
		seen[todo[0]] = true
		switch inst := &d.program.Inst[todo[0]]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstFail:
		default:
			if r != endOfLine && inst.MatchRune(r) {
				next = append(next, inst.Out)
			}
		}
	}
	slices.Sort(next)
	if syntax.IsWordChar(r) {
		return d.state(slices.Compact(next), 'a')
	}
	return d.state(slices.Compact(next), ' ')
}

func (d *dfa) state(waiting []uint32, before rune) *state {
	key := fmt.Sprint(waiting, before)
	if d.states[key] == nil {
		d.states[key] = &state{waiting: waiting, before: before}
		d.size++
	}
	return d.states[key]
}
