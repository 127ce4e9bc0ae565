package zon

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return c == '_' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

func (p *parser) takeWord(word string) bool {
	end := p.pos + len(word)
	return p.has(word) && (end == len(p.src) || !isWordByte(p.src[end])) && p.take(word)
}

func (p *parser) identifier() (string, error) {
	if p.take(`@"`) {
		return p.quoted('"')
	}
	start := p.pos
	for p.pos < len(p.src) && isWordByte(p.src[p.pos]) {
		p.pos++
	}
	if p.pos == start || isDigit(p.src[start]) {
		p.pos = start
		return "", p.expected("a name or { after the dot")
	}
	return p.src[start:p.pos], nil
}

// quoted reads up to the closing quote; the opening one is already taken.
func (p *parser) quoted(quote byte) (string, error) {
	start := p.pos - 1
	var b strings.Builder
	for p.pos < len(p.src) && p.src[p.pos] != '\n' {
		c := p.src[p.pos]
		p.pos++
		switch c {
		case quote:
			return b.String(), nil
		case '\\':
			if !p.escape(&b) {
				return "", p.errorAt(p.pos-1, `unknown escape; use \n \r \t \\ \' \" \xNN or \u{N}`)
			}
		default:
			b.WriteByte(c)
		}
	}
	return "", p.errorAt(start, "this %c is not closed on its line", quote)
}

func (p *parser) escape(b *strings.Builder) bool {
	rest := p.src[p.pos:]
	switch {
	case strings.HasPrefix(rest, "x") && len(rest) >= 3:
		n, err := strconv.ParseUint(rest[1:3], 16, 8)
		if err != nil {
			return false
		}
		b.WriteByte(byte(n))
		p.pos += 3
	case strings.HasPrefix(rest, "u{"):
		digits, _, closed := strings.Cut(rest[2:], "}")
		n, err := strconv.ParseUint(digits, 16, 21)
		if !closed || err != nil || !utf8.ValidRune(rune(n)) {
			return false
		}
		b.WriteRune(rune(n))
		p.pos += len(digits) + 3
	case rest != "" && strings.IndexByte(`nrt\'"`, rest[0]) >= 0:
		b.WriteByte("\n\r\t\\'\""[strings.IndexByte(`nrt\'"`, rest[0])])
		p.pos++
	default:
		return false
	}
	return true
}

func (p *parser) multiline() string {
	var lines []string
	for p.take(`\\`) {
		lines = append(lines, p.restOfLine())
		p.skipSpace()
	}
	return strings.Join(lines, "\n")
}

func (p *parser) number(n *node) error {
	negative := p.take("-")
	var err error
	p.skipSpace()
	switch {
	case p.takeWord("inf"):
		n.float = math.Inf(1)
	case !negative && p.takeWord("nan"):
		n.float = math.NaN()
	case p.take("'"):
		err = p.character(n)
	case p.pos < len(p.src) && isDigit(p.src[p.pos]):
		err = p.digits(n)
	default:
		return p.expected(`a value such as .{ }, "text", .name or 1`)
	}
	if err != nil {
		return err
	}
	if n.integer != nil {
		n.float, _ = n.integer.Float64()
	}
	if negative {
		n.float = -n.float
		if n.integer != nil {
			n.integer.Neg(n.integer)
		}
	}
	return nil
}

func (p *parser) character(n *node) error {
	s, err := p.quoted('\'')
	if err != nil {
		return err
	}
	r, size := utf8.DecodeRuneInString(s)
	if s == "" || size != len(s) {
		return p.errorAt(n.at, "single quotes hold one character; write text in double quotes")
	}
	if size == 1 {
		r = rune(s[0])
	}
	n.integer = big.NewInt(int64(r))
	return nil
}

// digits reads a number. Go's syntax is Zig's, less the forms refused here.
func (p *parser) digits(n *node) error {
	const maxLength = 1000 // big.Int parses in quadratic time
	start := p.pos
	hex := p.has("0x")
	exponent := "eE"
	if hex {
		exponent = "pP"
	}
	for ; p.pos < len(p.src); p.pos++ {
		c := p.src[p.pos]
		sign := (c == '+' || c == '-') && strings.IndexByte(exponent, p.src[p.pos-1]) >= 0
		if !isWordByte(c) && c != '.' && !sign {
			break
		}
	}
	s := p.src[start:p.pos]
	bad := len(s) > maxLength || strings.HasSuffix(s, ".") ||
		len(s) > 1 && s[0] == '0' && strings.IndexByte("xob.eE", s[1]) < 0 ||
		len(s) > 2 && s[0] == '0' && s[2] == '_'
	switch {
	case bad:
	case strings.ContainsAny(s, "."+exponent):
		if hex && !strings.ContainsAny(s, exponent) {
			s += "p0"
		}
		var err error
		n.float, err = strconv.ParseFloat(s, 64)
		bad = err != nil
	default:
		n.integer, _ = new(big.Int).SetString(s, 0)
		bad = n.integer == nil
	}
	if bad {
		return p.errorAt(start, "not a valid number; write it as in 42, 1_000, 0xff or 2.5")
	}
	return nil
}

// Quote writes s as a ZON string.
func Quote(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, c := range []byte(s) {
		switch {
		case c == '"' || c == '\\':
			b.Write([]byte{'\\', c})
		case c < ' ' || c > '~':
			fmt.Fprintf(&b, `\x%02x`, c)
		default:
			b.WriteByte(c)
		}
	}
	return b.String() + `"`
}
