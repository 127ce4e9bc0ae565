// Package zon reads Zig Object Notation into Go values. Every error names the
// file, line and column, and none quotes a string, which may be a credential.
//
// Fields are matched by their `zon` struct tags. An unknown field is an error, which suggests the nearest known name.
package zon

import (
	"fmt"
	"math/big"
	"strings"
	"unicode/utf8"
)

// Limits on one file.
const (
	MaxSize  = 1 << 20
	MaxDepth = 64
)

// Error is an error at a place in a file.
type Error struct {
	File         string
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// kind is the type of a node, as error messages name it.
type kind string

const (
	kindNull   kind = "null"
	kindBool   kind = "true or false"
	kindNumber kind = "a number"
	kindString kind = "a string"
	kindEnum   kind = "a name such as .example"
	kindStruct kind = "fields, as in .{ .name = value }"
	kindList   kind = "a list, as in .{ a, b }"
	kindEmpty  kind = ".{}"
)

type node struct {
	kind    kind
	at      int // byte offset of the value
	end     int // where a container's item ends
	open    int // where a container's items start
	nameAt  int
	name    string // set on the fields of a struct
	text    string
	truth   bool
	integer *big.Int // nil for a float
	float   float64
	items   []node
}

type parser struct {
	file string
	src  string
	pos  int
}

func (p *parser) errorAt(at int, format string, args ...any) error {
	before := p.src[:min(at, len(p.src))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return &Error{
		File:    p.file,
		Line:    strings.Count(before, "\n") + 1,
		Column:  utf8.RuneCountInString(before[lineStart:]) + 1,
		Message: fmt.Sprintf(format, args...),
	}
}

func (p *parser) expected(what string) error {
	if p.pos >= len(p.src) {
		return p.errorAt(p.pos, "expected %s, but the file ends here", what)
	}
	if p.has("#") || p.has("/*") {
		return p.errorAt(p.pos, "expected %s; a comment starts with //", what)
	}
	r, _ := utf8.DecodeRuneInString(p.src[p.pos:])
	return p.errorAt(p.pos, "expected %s, found %q", what, r)
}

func (p *parser) has(prefix string) bool { return strings.HasPrefix(p.src[p.pos:], prefix) }

func (p *parser) take(prefix string) bool {
	if !p.has(prefix) {
		return false
	}
	p.pos += len(prefix)
	return true
}

func (p *parser) restOfLine() string {
	line, _, _ := strings.Cut(p.src[p.pos:], "\n")
	p.pos += len(line)
	return line
}

func (p *parser) skipSpace() {
	for {
		switch {
		case p.take(" "), p.take("\n"), p.take("\t"), p.take("\u00a0"):
		case p.take("//"):
			p.restOfLine()
		default:
			return
		}
	}
}

func (p *parser) document() (node, error) {
	n, err := p.value(1)
	if err != nil {
		return n, err
	}
	p.skipSpace()
	if p.pos < len(p.src) {
		return n, p.expected("the end of the file")
	}
	return n, nil
}

func (p *parser) value(depth int) (n node, err error) {
	p.skipSpace()
	n.at = p.pos
	switch {
	case p.take("."):
		p.skipSpace()
		if p.take("{") {
			return p.container(n, depth)
		}
		n.kind = kindEnum
		n.text, err = p.identifier()
	case p.take(`"`):
		n.kind = kindString
		n.text, err = p.quoted('"')
	case p.has(`\\`):
		n.kind = kindString
		n.text = p.multiline()
	case p.takeWord("true"):
		n.kind = kindBool
		n.truth = true
	case p.takeWord("false"):
		n.kind = kindBool
	case p.takeWord("null"):
		n.kind = kindNull
	default:
		n.kind = kindNumber
		err = p.number(&n)
	}
	return n, err
}

// container reads what follows ".{".
func (p *parser) container(n node, depth int) (node, error) {
	if depth > MaxDepth {
		return n, p.errorAt(n.at, "nested deeper than the limit of %d", MaxDepth)
	}
	n.kind = kindEmpty
	n.open = p.pos
	seen := map[string]bool{}
	for p.skipSpace(); !p.take("}"); p.skipSpace() {
		nameAt := p.pos
		name, named := p.fieldName()
		switch {
		case named && n.kind == kindList:
			return n, p.errorAt(nameAt, "a list cannot hold the field .%s; wrap it in .{ }", name)
		case !named && n.kind == kindStruct:
			return n, p.expected("a field such as .name = value, or }")
		case named && seen[name]:
			return n, p.errorAt(nameAt, "the field .%s is repeated; keep one", name)
		case named:
			n.kind = kindStruct
			seen[name] = true
		default:
			n.kind = kindList
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return n, err
		}
		item.name = name
		item.nameAt = nameAt
		item.end = p.pos
		n.items = append(n.items, item)
		p.skipSpace()
		if !p.take(",") && !p.has("}") {
			return n, p.expected(", or }")
		}
	}
	return n, nil
}

// fieldName takes ".name =" if that comes next.
func (p *parser) fieldName() (string, bool) {
	start := p.pos
	if p.take(".") {
		// A failed look ahead must stay cheap: errors count lines.
		p.skipSpace()
		if !p.has("{") {
			name, err := p.identifier()
			p.skipSpace()
			if err == nil && p.take("=") {
				return name, true
			}
		}
	}
	p.pos = start
	return "", false
}
