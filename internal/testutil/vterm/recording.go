package vterm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/vt"
)

// Recording is the screens that a terminal has shown, to be drawn as an animated SVG that needs no script.
type Recording struct {
	columns, lines int
	// rows holds each distinct row once, which keeps the picture small when the screen scrolls.
	rows   []string
	frames []frame
}

type frame struct {
	// rows has an index into Recording.rows for each line of the screen.
	rows  []int
	lasts time.Duration
}

// Add has the recording show the terminal's present screen for a while.
func (r *Recording) Add(t *Terminal, lasts time.Duration) {
	next := frame{lasts: lasts}
	t.Look(func(screen *vt.Emulator) {
		r.columns = screen.Width()
		r.lines = screen.Height()
		for y := range r.lines {
			var b strings.Builder
			for x := 0; x < r.columns; {
				x += drawRun(&b, screen, x, y, 0)
			}
			if !slices.Contains(r.rows, b.String()) {
				r.rows = append(r.rows, b.String())
			}
			next.rows = append(next.rows, slices.Index(r.rows, b.String()))
		}
	})
	if last := len(r.frames) - 1; last >= 0 && slices.Equal(r.frames[last].rows, next.rows) {
		r.frames[last].lasts += lasts
		return
	}
	r.frames = append(r.frames, next)
}

// SVG lays the frames one below another, and moves that strip. A viewer who wants no motion gets the last frame.
func (r *Recording) SVG() string {
	var b strings.Builder
	height := beginSVG(&b, r.columns, r.lines)
	var total, passed time.Duration
	for _, f := range r.frames {
		total += f.lasts
	}
	b.WriteString("<style>@keyframes play{")
	for i, f := range r.frames {
		fmt.Fprintf(&b, "%.2f%%{transform:translateY(%dpx)}", 100*passed.Seconds()/total.Seconds(), -i*height)
		passed += f.lasts
	}
	fmt.Fprintf(&b, "}\n#strip{transform:translateY(%dpx)}\n@media (prefers-reduced-motion:no-preference)"+
		"{#strip{animation:play %.1fs step-end infinite}}</style>\n<defs>\n",
		-(len(r.frames)-1)*height, total.Seconds())
	for i, row := range r.rows {
		fmt.Fprintf(&b, `<g id="r%d">%s</g>`+"\n", i, strings.ReplaceAll(row, "\n", ""))
	}
	b.WriteString(`</defs><g id="strip">` + "\n")
	for i, f := range r.frames {
		for y, row := range f.rows {
			if r.rows[row] != "" {
				fmt.Fprintf(&b, `<use href="#r%d" y="%d"/>`, row, i*height+y*cellHeight)
			}
		}
		b.WriteByte('\n')
	}
	return b.String() + "</g></svg>\n"
}
