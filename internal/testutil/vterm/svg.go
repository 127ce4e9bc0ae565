package vterm

import (
	"fmt"
	"html"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// The picture's theme and grid.
const (
	background, foreground = "#1b1e26", "#d8dce6"
	cellWidth, cellHeight  = 9, 18
	margin                 = 12
)

var palette = [8]string{"#1b1e26", "#ef7a85", "#8fcf8a", "#e6c079", "#7fb0f0", "#c9a0f0", "#6cc7d4", "#d8dce6"}

// SVG draws the screen.
func (t *Terminal) SVG() string {
	var b strings.Builder
	t.Look(func(screen *vt.Emulator) {
		beginSVG(&b, screen.Width(), screen.Height())
		for y := range screen.Height() {
			for x := 0; x < screen.Width(); {
				x += drawRun(&b, screen, x, y, y)
			}
		}
	})
	return b.String() + "</svg>\n"
}

// beginSVG writes the start of a picture of a screen, and returns its height.
func beginSVG(b *strings.Builder, columns, lines int) (height int) {
	width := columns*cellWidth + 2*margin
	height = lines*cellHeight + 2*margin
	fmt.Fprintf(b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-size="14.95" font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace">`+"\n"+
		`<rect width="%[1]d" height="%[2]d" rx="8" fill="%s"/>`+"\n", width, height, background)
	return height
}

// drawRun draws a word in one style, stretched to its cells so that any font keeps the grid.
// It puts the word on the given line of the picture, and returns how many cells it has.
func drawRun(b *strings.Builder, screen *vt.Emulator, x, y, line int) (cells int) {
	style := screen.CellAt(x, y).Style
	message := ""
	for x+cells < screen.Width() {
		cell := screen.CellAt(x+cells, y)
		if !cell.Style.Equal(&style) || cell.Content == " " && style.Attrs&uv.AttrReverse == 0 {
			break
		}
		message += cell.Content
		cells += max(cell.Width, 1)
	}
	if cells == 0 {
		return 1
	}
	left := margin + x*cellWidth
	top := margin + line*cellHeight
	fill := foreground
	more := ""
	if basic, ok := style.Fg.(ansi.BasicColor); ok {
		fill = palette[basic%8]
	}
	if style.Attrs&uv.AttrReverse != 0 {
		fmt.Fprintf(b, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, left, top,
			cells*cellWidth, cellHeight, fill)
		fill = background
	}
	for i, attribute := range []string{` font-weight="bold"`, ` opacity=".55"`, ` font-style="italic"`} {
		if style.Attrs&[]uint8{uv.AttrBold, uv.AttrFaint, uv.AttrItalic}[i] != 0 {
			more += attribute
		}
	}
	fmt.Fprintf(b, `<text x="%d" y="%d" textLength="%d" xml:space="preserve" fill="%s"%s>%s</text>`+"\n",
		left, top+14, cells*cellWidth, fill, more, html.EscapeString(message))
	return cells
}
