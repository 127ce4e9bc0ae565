package checklist

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
)

// Markdown knows only "- [ ]" and "- [x]". People type many other boxes, and one that is not counted would let the
// gate pass with work undone. So whatever looks like a box is one, and only an x ticks it.

var (
	// boxLine matches a line that starts with what may be a box. Its groups are a bullet that Markdown did not take
	// for one, emphasis, the whole box, and the mark between its brackets.
	boxLine = regexp.MustCompile(`^((?:(?:[-+*>–—−•◦▪‣·]|\(?(?:\d+(?:\.\d+)*|[a-zA-Z]|[ivx]+)[.)])\s*)*?)` +
		`\p{Cf}*(\*\*|__|~~|_|)(\\?[\[［【]([^\[\]［］【】]{0,20}?)\\?[\]］】]|\([ xX]\)|[☐□◻⬜☑☒]\x{FE0F}?)`)
	linkDefinition = regexp.MustCompile(`(?m)^ {0,3}\[([^\]\n]{1,20})\]:`)
)

// statusWords are marks that tell how a step stands. Any other word in brackets is a label, such as [API].
var statusWords = strings.Fields(`todo tbd wip doing inprogress started partial pending open blocked onhold later
	skip skipped deferred cancelled canceled n/a na no yes ok done xx &nbsp;`)

// noText is the placeholder for a checkpoint that has no text, so that the gate can list it.
const noText = "(a box with no text)"

// boxFinder collects the checkpoints of one spec.
type boxFinder struct {
	source []byte
	// links has the labels, in lower case, that the spec defines an address for.
	links map[string]bool
	found []Checkpoint
}

func newBoxFinder(source []byte) *boxFinder {
	f := &boxFinder{source: source, links: map[string]bool{}}
	for _, match := range linkDefinition.FindAllSubmatch(source, -1) {
		f.links[strings.ToLower(string(match[1]))] = true
	}
	return f
}

// search adds the boxes of a block, and of the blocks within it.
func (f *boxFinder) search(node ast.Node) {
	if holdsProse(node) {
		f.searchLines(node)
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		f.search(child)
	}
}

func holdsProse(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
		return true
	case *ast.HTMLBlock: // the other types are comments, scripts and <pre>
		return node.HTMLBlockType == ast.HTMLBlockType6 || node.HTMLBlockType == ast.HTMLBlockType7
	case *ast.CodeBlock: // with no text to introduce it, this is a list that is indented too far, and no example
		before := node.PreviousSibling()
		return before == nil || before.Kind() == ast.KindHeading
	}
	return false
}

// searchLines adds a checkpoint for each line that has a box. The lines up to the next box continue its text.
func (f *boxFinder) searchLines(node ast.Node) {
	var boxes []Checkpoint
	var texts [][]string
	startsItem := node.Parent().Kind() == ast.KindListItem && node.PreviousSibling() == nil
	for i := range node.Lines().Len() {
		segment := node.Lines().At(i)
		line := strings.Join(strings.Fields(string(segment.Value(f.source))), " ")
		box, isBox := f.boxIn(line, startsItem && i == 0)
		wrapped := i > 0 && len(boxes) > 0 && f.source[segment.Start-1] != '\n'
		if wrapped && strings.HasPrefix(line, "[]") { // wrapped text may speak of an empty list
			isBox = false
		}
		switch {
		case isBox:
			boxes = append(boxes, box)
			texts = append(texts, []string{box.Text})
		case len(boxes) > 0 && node.Kind() != ast.KindHTMLBlock:
			texts[len(texts)-1] = append(texts[len(texts)-1], line)
		}
	}
	for i, box := range boxes {
		box.Text = cmp.Or(strings.TrimSpace(strings.Join(texts[i], " ")), noText)
		f.found = append(f.found, box)
	}
}

// boxIn reads a line that starts with a box. Bulleted says that the line starts an item of a list.
func (f *boxFinder) boxIn(line string, bulleted bool) (Checkpoint, bool) {
	if strings.HasPrefix(line, "|") {
		return boxInTableRow(line)
	}
	match := boxLine.FindStringSubmatch(line)
	if match == nil {
		return Checkpoint{}, false
	}
	emphasis := match[2]
	box := match[3]
	mark := match[4]
	rest := line[len(match[0]):]
	if !f.isBox(box, mark, rest, bulleted || match[1] != "") {
		return Checkpoint{}, false
	}
	rest, closed := strings.CutPrefix(rest, emphasis)
	rest = strings.TrimSpace(rest)
	if !closed {
		rest = emphasis + rest
	}
	ticked := strings.EqualFold(mark, "x") || strings.EqualFold(box, "(x)") || strings.ContainsAny(box, "☑☒")
	return Checkpoint{Text: rest, Done: ticked}, true
}

// isBox tells a box from a link, a label, a citation or code. Rest is what follows it on the line.
func (f *boxFinder) isBox(box, mark, rest string, bulleted bool) bool {
	visible := strings.ToLower(strings.Map(dropInvisible, mark))
	wordless := !strings.ContainsFunc(visible, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	switch {
	case mark != "" && visible == "":
		return true
	case strings.HasPrefix(rest, "("):
		return false
	case bulleted && visible == "x":
		return true
	case strings.HasPrefix(rest, "["), f.links[strings.ToLower(mark)]:
		return false
	case bulleted:
		return wordless || utf8.RuneCountInString(visible) == 1 || slices.Contains(statusWords, visible)
	}
	return (wordless || visible == "x") && strings.HasPrefix(rest, " ") && !strings.HasPrefix(box, "(")
}

func dropInvisible(r rune) rune {
	if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

// boxInTableRow takes only Markdown's own boxes, since a table of examples may well have [] in a cell.
func boxInTableRow(row string) (Checkpoint, bool) {
	cells := strings.Split(strings.Trim(row, "|"), "|")
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	at := slices.IndexFunc(cells, func(cell string) bool { return cell == "[ ]" || strings.EqualFold(cell, "[x]") })
	if at < 0 {
		return Checkpoint{}, false
	}
	ticked := cells[at] != "[ ]"
	return Checkpoint{Text: strings.Join(slices.Delete(cells, at, at+1), " | "), Done: ticked}, true
}
