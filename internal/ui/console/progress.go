package console

import (
	"fmt"
	"time"

	"golang.org/x/term"

	"chock/internal/base/text"
)

const (
	patience = time.Second
	// A file or a pipe keeps every line, so it gets them seldom.
	plainEvery = 30 * time.Second
)

// progress is the line that shows a wait once it passes a second.
type progress struct {
	activity string
	// newest is the last line that the awaited command printed.
	newest string
	since  time.Time
	timer  *time.Timer
	drawn  bool
}

// Activity names what is now being waited for. With "", nothing is.
func (c *Console) Activity(what string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.activity = what
	c.newest = ""
	c.since = time.Now()
	if c.timer == nil {
		c.timer = time.AfterFunc(patience, c.tick)
	}
	c.erase()
}

// Progress takes the newest line of the command that is being waited for.
func (c *Console) Progress(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.newest = line
}

// erase removes the line, and starts the second anew: other output is progress too.
func (c *Console) erase() {
	if c.drawn {
		c.drawn = false
		fmt.Fprint(c.err, "\r\x1b[K")
	}
	if c.timer != nil {
		c.timer.Reset(patience)
	}
}

func (c *Console) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.activity == "" {
		return
	}
	what := c.activity
	if c.newest != "" { // the command is cut to leave room for its output
		what = text.Truncate(what, 40) + ": " + text.Flatten(c.newest, 200)
	}
	line := fmt.Sprintf("… %v %s", time.Since(c.since).Round(time.Second), text.Line(what))
	c.erase()
	if c.midLine && IsTerminal(c.out.File) {
		c.interrupt()
	}
	if !Capable(c.err.File) {
		fmt.Fprintln(c.err, c.paint(faint, line))
		c.timer.Reset(plainEvery)
		return
	}
	if width, _, err := term.GetSize(int(c.err.Fd())); err == nil && width > 0 {
		line = text.Head(line, width-1) // a line that wraps cannot be erased
	}
	fmt.Fprint(c.err, c.paint(faint, line))
	c.drawn = true
}
