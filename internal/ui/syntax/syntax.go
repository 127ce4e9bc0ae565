// Package syntax finds the colours of source code, for the full screen and the page.
//
// It returns a colour for each byte and never the text itself, so a lexer cannot change what a diff says.
package syntax

import (
	"strings"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"
)

// Colour is a kind of token. Each client chooses how it looks.
type Colour uint8

// The colours.
const (
	Plain Colour = iota
	Keyword
	String
	Literal
	Name
	Comment
)

func colourOf(t chroma.TokenType) Colour {
	switch {
	case t == chroma.KeywordType, t == chroma.KeywordConstant, t.InSubCategory(chroma.LiteralNumber):
		return Literal
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord, t.InSubCategory(chroma.CommentPreproc):
		return Keyword
	case t.InSubCategory(chroma.LiteralString):
		return String
	case t.InCategory(chroma.Comment):
		return Comment
	case t.InSubCategory(chroma.NameFunction), t.InSubCategory(chroma.NameBuiltin), t == chroma.NameClass,
		t == chroma.NameTag, t == chroma.NameDecorator, t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return Name
	}
	return Plain
}

// Highlighter colours code until its time is up. The zero value has no time, and finds no colours.
type Highlighter struct {
	deadline time.Time
	// found holds the lexer for each name, or nil. Finding one by an extension tries every lexer's patterns.
	found map[string]chroma.Lexer
}

// Within returns a highlighter that leaves code plain once that much time has passed.
func Within(limit time.Duration) Highlighter {
	return Highlighter{deadline: time.Now().Add(limit), found: map[string]chroma.Lexer{}}
}

// mostColoured is how many bytes of one code block or hunk get colours.
const mostColoured = 64 << 10

// Colours returns the colour of each byte of the code, as far as it gets. Language may be a file's name or extension.
func (h Highlighter) Colours(language, code string) (colours []Colour) {
	const longestName = 255
	if language == "" || len(language) > longestName || time.Now().After(h.deadline) {
		return nil
	}
	lexer, known := h.found[language]
	if !known {
		lexer = lexers.Get(language)
		h.found[language] = lexer
	}
	if lexer == nil {
		return nil
	}
	// Chroma panics when a pattern runs out of time. What was coloured until then stands.
	defer func() { _ = recover() }()
	rest := code[:min(len(code), mostColoured)]
	tokens, err := lexer.Tokenise(nil, rest)
	if err != nil {
		return nil
	}
	for token := range tokens {
		var fits bool
		rest, fits = strings.CutPrefix(rest, token.Value)
		if !fits || time.Now().After(h.deadline) {
			break
		}
		for range len(token.Value) {
			colours = append(colours, colourOf(token.Type))
		}
	}
	return colours
}
