package chalkconf

import (
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"fmt"
	"regexp"
	"strings"

	"chock/internal/base/text"
)

// entry is a setting as it was written.
type entry struct{ name, value, place string }

var assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=(.*)$`)

// parseLines reads KEY=value lines much as a shell would, but expands and runs nothing.
func parseLines(path, content string) (entries []entry, _ error) {
	for n, line := range strings.Split(text.PlainSpaces(content), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		place := fmt.Sprintf("%s:%d", path, n+1)
		m := assignment.FindStringSubmatch(line)
		if m == nil {
			return nil, fmt.Errorf("%s: %q is not KEY=value; each setting takes one line, and a comment starts with #",
				place, text.Truncate(line, 60))
		}
		if strings.IndexAny(strings.TrimSpace(m[2]), "“”‘’„") == 0 {
			return nil, fmt.Errorf("%s: %s starts with a curly quote; use a straight one",
				place, text.Truncate(m[1], 60))
		}
		value, err := unquote(strings.TrimSpace(dropComment(m[2])))
		if err != nil {
			return nil, fmt.Errorf("%s: a quote or a bracket in %s is not closed; each setting takes one line",
				place, text.Truncate(m[1], 60))
		}
		entries = append(entries, entry{m[1], strings.TrimSpace(value), place})
	}
	return entries, nil
}

// dropComment cuts a value where the shell would start a comment. A value that is not valid shell stays whole.
func dropComment(value string) string {
	const prefix = "KEY=" // after it, a # with no space before it is part of the value
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(prefix+value), "")
	if err != nil {
		return value
	}
	for node := range syntax.Preorder(file) {
		if comment, ok := node.(*syntax.Comment); ok {
			return value[:int(comment.Hash.Offset())-len(prefix)]
		}
	}
	return value
}

// unquote removes the quotes of a value that is one quoted word. Any other value keeps its own, for bash.
func unquote(value string) (string, error) {
	if !strings.HasPrefix(value, `"`) && !strings.HasPrefix(value, "'") {
		return value, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(value), "")
	if err != nil {
		return "", err
	}
	call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || int(call.Args[0].End().Offset()) < len(value) {
		return value, nil
	}
	word := call.Args[0]
	keepExpansions(value, word.Parts)
	return expand.Literal(nil, word)
}

// keepExpansions turns each $VARIABLE and $(command) back into the text that it was written as.
func keepExpansions(source string, parts []syntax.WordPart) {
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			keepExpansions(source, part.Parts)
		default:
			parts[i] = &syntax.Lit{Value: source[part.Pos().Offset():part.End().Offset()]}
		}
	}
}
