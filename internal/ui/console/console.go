// Package console prints a session line by line, and asks its questions at a terminal.
//
// The agent's replies go to stdout, and Chock's own messages go to stderr. All text is escaped, so nothing from a
// model or a file can control the terminal.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/term"

	"chock/internal/base/text"
)

// Options are the flags that shape output.
type Options struct {
	// Color is "auto", "always" or "never".
	Color       string
	ShowVerbose bool
	// JSON puts log events on stdout, in place of the agent's replies.
	JSON bool
	// AnswerOnly keeps the replies off stdout, but for the one that is given to Answer.
	AnswerOnly bool
}

// Console writes to a pair of streams. Its methods are safe to call together.
type Console struct {
	Options
	// Broken, if set, is told that stdout can no longer be written.
	Broken func(error)

	// Divert, if it holds a function, gets the warnings while another client has the screen.
	Divert atomic.Pointer[func(string)]

	program  string
	out, err *stream
	stopping chan struct{}
	stopOnce sync.Once

	mu sync.Mutex
	// prefix starts every line of a message, and copy, if set, gets each message too, without colour.
	prefix string
	copy   io.Writer
	// midLine is set if the agent's text has not ended its line.
	midLine bool
	progress
	// calls are those that are running, by the agent's label and the call's id.
	calls sync.Map
	// held are subagents' lines, kept back while a question is open.
	asking bool
	held   []func()
}

// New returns a console on stdout and stderr.
func New(program string, out, err *os.File) *Console {
	c := &Console{program: program, stopping: make(chan struct{})}
	c.out = &stream{File: out, stopping: c.stopping}
	c.err = &stream{File: err, stopping: c.stopping}
	return c
}

// SetPrefix makes every later message start with the prefix.
func (c *Console) SetPrefix(prefix string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prefix = prefix
}

// CopyTo makes every later message go to w too, without colour. Nil ends that.
func (c *Console) CopyTo(w io.Writer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copy = w
}

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Capable reports whether f is a terminal that takes escape codes.
func Capable(f *os.File) bool { return IsTerminal(f) && os.Getenv("TERM") != "dumb" }

// A style says how important a line is.
type style string

const (
	plain   style = ""
	faint   style = "2"
	strong  style = "1"
	warning style = "33"
	failure style = "1;31"
)

func (c *Console) paint(s style, message string) string {
	if s == plain || c.Color == "never" ||
		c.Color != "always" && (!Capable(c.err.File) || os.Getenv("NO_COLOR") != "") {
		return message
	}
	return "\x1b[" + string(s) + "m" + message + "\x1b[0m"
}

// writeMessage writes one message. Its further lines are indented, so none can pass for a message of its own.
func (c *Console) writeMessage(s style, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt()
	message = c.prefix + strings.ReplaceAll(text.Escape(message), "\n", "\n"+c.prefix+"  ")
	fmt.Fprintln(c.err, c.paint(s, message))
	if c.copy != nil {
		fmt.Fprintln(c.copy, message)
	}
}

// interrupt leaves the cursor at the start of an empty line.
func (c *Console) interrupt() {
	c.erase()
	if c.midLine {
		c.midLine = false
		c.write("\n")
	}
}

func (c *Console) write(s string) {
	if _, err := io.WriteString(c.out, s); err != nil && c.Broken != nil {
		c.Broken(err)
	}
}

// Info writes an ordinary message.
func (c *Console) Info(message string) { c.writeMessage(plain, message) }

// Verbose writes a message that only --verbose shows.
func (c *Console) Verbose(message string) {
	if c.ShowVerbose {
		c.writeMessage(faint, message)
	}
}

// Warn writes about something that the person may not expect.
func (c *Console) Warn(message string) {
	if elsewhere := c.Divert.Load(); elsewhere != nil {
		(*elsewhere)(message)
	} else {
		c.writeMessage(warning, "warning: "+message)
	}
}

// Fail writes why a command did not do its job.
func (c *Console) Fail(message string) { c.writeMessage(failure, c.program+": "+message) }

// Alert writes the line that the person came back to read.
func (c *Console) Alert(message string) { c.writeMessage(strong, message) }

// Paste writes commands without the prefix, so that they can be copied whole.
func (c *Console) Paste(commands ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt()
	for _, command := range commands {
		line := "    " + text.Line(command)
		fmt.Fprintln(c.err, line)
		if c.copy != nil {
			fmt.Fprintln(c.copy, line)
		}
	}
}

// Picture writes lines of blocks, black on white whatever the terminal's theme.
func (c *Console) Picture(lines []string) {
	for _, line := range lines {
		c.writeMessage("30;107", line)
	}
}

// Show writes a heading and its details, each kept to one line.
func (c *Console) Show(lines []string) {
	for i, line := range lines {
		line = text.Line(line)
		if i == 0 {
			c.writeMessage(strong, line)
		} else {
			c.writeMessage(plain, "  "+line)
		}
	}
}

// Text writes the agent's reply as it streams in.
func (c *Console) Text(message string) {
	if message != "" && !c.JSON && !c.AnswerOnly {
		c.writeText(message)
	}
}

// Answer prints the agent's last message, if that is all that stdout is to have.
func (c *Console) Answer(message string) {
	if message != "" && !c.JSON && c.AnswerOnly {
		c.writeText(message + "\n")
	}
}

func (c *Console) writeText(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.write(text.Escape(strings.ReplaceAll(message, "\r\n", "\n")))
	c.midLine = !strings.HasSuffix(message, "\n")
}

func (c *Console) prompt(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt()
	fmt.Fprint(c.err, c.paint(strong, text.Line(message)))
}
