package webfetch

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// FromHTML returns a page's text, with its headings, lists, links, tables and code marked as in Markdown. It builds no
// tree, so its time and memory grow only with the page's size, however deeply it is nested.
func FromHTML(page string, base *url.URL) string {
	w := &writer{base: base}
	for z := html.NewTokenizer(strings.NewReader(page)); w.out.Len() < 2*MaxPage; {
		kind := z.Next()
		if kind == html.ErrorToken {
			break
		}
		switch t := z.Token(); {
		case w.skipping != 0:
			w.skip(t)
		case kind == html.TextToken:
			w.writeText(t.Data)
		case kind == html.StartTagToken || kind == html.SelfClosingTagToken:
			w.open(t)
		case kind == html.EndTagToken:
			w.close(t.DataAtom)
		}
	}
	return strings.TrimSpace(w.out.String())
}

var (
	unseen = []atom.Atom{
		atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe, atom.Select,
		atom.Noembed, atom.Noframes,
	}
	headings   = []atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}
	paragraphs = append([]atom.Atom{
		atom.P, atom.Title, atom.Table, atom.Blockquote, atom.Hr, atom.Section, atom.Article, atom.Main, atom.Dl,
	}, headings...)
	lines = []atom.Atom{atom.Div, atom.Li, atom.Tr, atom.Ul, atom.Ol, atom.Dt, atom.Dd, atom.Nav,
		atom.Header, atom.Footer,
		atom.Aside, atom.Form, atom.Caption, atom.Figcaption, atom.Summary, atom.Details, atom.Br}
)

type writer struct {
	base *url.URL
	out  strings.Builder
	// breaks, space and mark are owed before the next word, so that empty elements leave nothing.
	breaks int
	space  bool
	mark   string

	// skipping is the element whose content is dropped, and depth counts those open of its kind.
	skipping   atom.Atom
	depth      int
	pre, lists int
	link       string
	linkAt     int
}

func (w *writer) skip(t html.Token) {
	if t.DataAtom == w.skipping && t.Type == html.StartTagToken {
		w.depth++
	} else if t.DataAtom == w.skipping && t.Type == html.EndTagToken {
		w.depth--
		if w.depth == 0 {
			w.skipping = 0
		}
	}
}

func (w *writer) write(s string) {
	if w.breaks > 0 {
		w.out.WriteString("\n\n"[:w.breaks])
	} else if w.space {
		w.out.WriteByte(' ')
	}
	w.out.WriteString(w.mark + s)
	w.breaks = 0
	w.space = false
	w.mark = ""
}

func (w *writer) writeText(s string) {
	if w.pre > 0 {
		w.write(s)
		return
	}
	w.space = w.space || strings.TrimLeftFunc(s, unicode.IsSpace) != s
	if joined := strings.Join(strings.Fields(s), " "); joined != "" {
		w.write(joined)
		w.space = strings.TrimRightFunc(s, unicode.IsSpace) != s
	}
}

func attribute(t html.Token, name string) string {
	for _, a := range t.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func (w *writer) edge(a atom.Atom) {
	if slices.Contains(paragraphs, a) {
		w.breaks = 2
	} else if slices.Contains(lines, a) {
		w.breaks = max(w.breaks, 1)
	}
}

func (w *writer) open(t html.Token) {
	const deepest = 8
	w.edge(t.DataAtom)
	switch a := t.DataAtom; {
	case slices.Contains(unseen, a) && (t.Type == html.StartTagToken || a != atom.Svg):
		w.skipping = a
		w.depth = 1
	case slices.Contains(headings, a):
		w.mark = strings.Repeat("#", slices.Index(headings, a)+1) + " "
	case a == atom.Ul || a == atom.Ol:
		w.lists++
	case a == atom.Li:
		w.mark = strings.Repeat("  ", min(max(w.lists-1, 0), deepest)) + "- "
	case a == atom.Td || a == atom.Th:
		w.space = true
		w.write("|")
		w.space = true
	case a == atom.Pre:
		w.pre++
		if w.pre == 1 {
			w.breaks = 2
			w.write("```\n")
		}
	case a == atom.Code && w.pre == 0:
		w.write("`")
	case a == atom.Img && attribute(t, "alt") != "":
		w.writeText("[image: " + attribute(t, "alt") + "]")
	case a == atom.A && w.pre == 0:
		w.link = w.target(attribute(t, "href"))
		w.linkAt = w.out.Len()
	}
}

// target returns a link's address, unless it leads nowhere that could be fetched.
func (w *writer) target(href string) string {
	href = strings.TrimSpace(href)
	if href == "" || href[0] == '#' || w.base == nil {
		return ""
	}
	if u, err := w.base.Parse(href); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		return u.String()
	}
	return ""
}

func (w *writer) close(a atom.Atom) {
	w.edge(a)
	switch {
	case a == atom.Ul || a == atom.Ol:
		w.lists = max(w.lists-1, 0)
	case a == atom.Li || slices.Contains(headings, a):
		w.mark = ""
	case a == atom.Pre && w.pre > 0:
		w.pre--
		if w.pre == 0 {
			if !strings.HasSuffix(w.out.String(), "\n") {
				w.breaks = 1
			}
			w.write("```")
			w.breaks = 2
		}
	case a == atom.Code && w.pre == 0:
		w.out.WriteByte('`')
	case a == atom.A:
		if w.link != "" && w.out.Len() > w.linkAt {
			w.out.WriteString(" <" + w.link + ">")
		}
		w.link = ""
	}
}
