package webui

import (
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	source "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"chock/internal/base/text"
)

// node is a piece of a reply. The page makes an element for each kind that it knows, and text nodes for all text.
type node struct {
	// Kind is "" for plain text.
	Kind     string `json:"kind,omitempty"`
	Text     string `json:"text,omitempty"`
	Children []node `json:"children,omitempty"`
	// Address is a link's, and is always http or https.
	Address  string `json:"address,omitempty"`
	Language string `json:"language,omitempty"`
	Align    string `json:"align,omitempty"`
	// Number is a heading's level, or the number of a list's first item.
	Number int `json:"number,omitempty"`
}

var markdownParser = sync.OnceValue(func() parser.Parser {
	return goldmark.New(goldmark.WithExtensions(
		extension.Table, extension.Strikethrough, extension.TaskList, extension.Linkify)).Parser()
})

// parseMarkdown lays a reply out. One that would take too long is left as the text that it is.
func parseMarkdown(reply string) []node {
	const most = 256 << 10
	if text.Blank(reply) {
		return nil
	}
	if len(reply) > most || mayBeHugeTable(reply) {
		return []node{{Kind: "paragraph", Text: reply}}
	}
	m := markdown(strings.ReplaceAll(reply, "\r\n", "\n"))
	return m.children(markdownParser().Parse(source.NewReader(m)), 0)
}

// mayBeHugeTable guards against the parser, which gives every row of a table as many cells as its heading has.
func mayBeHugeTable(reply string) bool {
	const mostCells = 200_000
	columns := 0
	cells := 0
	for line := range strings.Lines(reply) {
		if text.Blank(line) {
			columns = 0
		}
		columns = max(columns, strings.Count(line, "|"))
		cells += columns
	}
	return cells > mostCells
}

// markdown is the source of a reply.
type markdown []byte

func (m markdown) children(parent ast.Node, depth int) (nodes []node) {
	// Past this depth, what is nested joins its parent, so that the page's recursion and layout have a bound.
	const deepest = 24
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		if leaf, isLeaf := m.leaf(child); isLeaf {
			nodes = append(nodes, leaf)
		} else if depth < deepest {
			nodes = append(nodes, m.container(child, m.children(child, depth+1)))
		} else {
			nodes = append(nodes, m.children(child, depth)...)
		}
	}
	return nodes
}

func (m markdown) leaf(of ast.Node) (_ node, isLeaf bool) {
	switch n := of.(type) {
	case *ast.Text:
		words := string(n.Value(m))
		if !n.IsRaw() {
			words = unescape(n.Value(m))
		}
		if n.HardLineBreak() || n.SoftLineBreak() {
			words += "\n"
		}
		return node{Text: words}, true
	case *ast.String:
		return node{Text: string(n.Value)}, true
	case *ast.RawHTML:
		return node{Text: string(n.Segments.Value(m))}, true
	case *ast.HTMLBlock:
		raw := string(n.Lines().Value(m))
		if n.HasClosure() {
			raw += string(n.ClosureLine.Value(m))
		}
		return node{Kind: "paragraph", Text: strings.TrimSuffix(raw, "\n")}, true
	case *ast.FencedCodeBlock:
		return node{Kind: "block", Text: string(n.Lines().Value(m)), Language: string(n.Language(m))}, true
	case *ast.CodeBlock:
		return node{Kind: "block", Text: string(n.Lines().Value(m))}, true
	case *ast.AutoLink:
		label := node{Text: string(n.Label(m))}
		if address := string(n.URL(m)); isWebAddress(address) {
			return node{Kind: "link", Address: address, Children: []node{label}}, true
		}
		return label, true
	case *gfm.TaskCheckBox:
		if n.IsChecked {
			return node{Text: "☑ "}, true
		}
		return node{Text: "☐ "}, true
	}
	return node{}, false
}

// kinds names the containers that have nothing but their children.
var kinds = sync.OnceValue(func() map[ast.NodeKind]string {
	return map[ast.NodeKind]string{
		ast.KindParagraph:     "paragraph",
		ast.KindBlockquote:    "quote",
		ast.KindListItem:      "item",
		ast.KindThematicBreak: "rule",
		ast.KindCodeSpan:      "code",
		gfm.KindStrikethrough: "struck",
		gfm.KindTable:         "table",
		gfm.KindTableHeader:   "row",
		gfm.KindTableRow:      "row",
	}
})

func (m markdown) container(of ast.Node, children []node) node {
	made := node{Kind: kinds()[of.Kind()], Children: children}
	switch n := of.(type) {
	case *ast.Heading:
		made.Kind = "heading"
		made.Number = n.Level
	case *ast.List:
		made.Kind = "bullets"
		if n.IsOrdered() {
			made.Kind = "numbers"
			made.Number = n.Start
		}
	case *ast.Emphasis:
		made.Kind = "emphasis"
		if n.Level > 1 {
			made.Kind = "strong"
		}
	case *gfm.TableCell:
		made.Kind = "cell"
		made.Align = n.Alignment.String()
		if n.Parent().Kind() == gfm.KindTableHeader {
			made.Kind = "headcell"
		}
	case *ast.Link:
		return link(unescape(n.Destination), children)
	case *ast.Image: // loading one would tell its host what the model chose to put in the address
		return link(unescape(n.Destination), append([]node{{Text: "image: "}}, children...))
	}
	return made
}

// link shows any address that is not the web's as text.
func link(address string, label []node) node {
	if isWebAddress(address) {
		return node{Kind: "link", Address: address, Children: label}
	}
	return node{Children: append(label, node{Text: " (" + address + ")"})}
}

func isWebAddress(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil {
		return false
	}
	return parsed.Scheme == "http" || parsed.Scheme == "https"
}

func unescape(written []byte) string {
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(written))))
}
