package ticket

import (
	"regexp"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	mdtext "github.com/yuin/goldmark/text"
)

// shown is what a source asks for, as the person who approved it saw it. A forge's page hides parts of an issue,
// which a maintainer therefore never read.
func (s Source) shown() string {
	if s.Issue == 0 {
		return s.Title + "\n\n" + s.Text
	}
	// Unicode's tag characters spell out ASCII for a model, and draw nothing.
	tags := regexp.MustCompile(`[\x{E0000}-\x{E007F}]`)
	return tags.ReplaceAllString(s.Title+"\n\n"+withoutComments(s.Text), "")
}

// withoutComments drops Markdown's two kinds of comment: HTML's, and definitions of links. Code keeps its text.
func withoutComments(markdown string) string {
	comment := regexp.MustCompile(`(?s)<!--.*?(-->|$)`)
	source := []byte(markdown)
	var kept []byte
	done := 0
	// replace takes the places in the order of the text.
	replace := func(start, stop int, with []byte) {
		kept = append(append(kept, source[done:start]...), with...)
		done = stop
	}
	root := goldmark.DefaultParser().Parse(mdtext.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the walk returns no error
		start, stop := hidingSpan(node)
		switch {
		case !entering || start < done || start == stop:
		case node.Kind() == ast.KindLinkReferenceDefinition:
			replace(start, stop, nil)
		default:
			replace(start, stop, comment.ReplaceAll(source[start:stop], nil))
		}
		return ast.WalkContinue, nil
	})
	return string(kept) + markdown[done:]
}

// hidingSpan returns where a node that can hide text lies in its source. For any other node, the span is empty.
func hidingSpan(node ast.Node) (start, stop int) {
	lines := mdtext.NewSegments()
	switch node := node.(type) {
	case *ast.RawHTML:
		lines = node.Segments
	case *ast.LinkReferenceDefinition:
		lines = node.Lines()
	case *ast.HTMLBlock:
		lines = node.Lines()
		if node.HasClosure() {
			stop = node.ClosureLine.Stop
		}
	}
	if lines.Len() == 0 {
		return 0, 0
	}
	return lines.At(0).Start, max(stop, lines.At(lines.Len()-1).Stop)
}
