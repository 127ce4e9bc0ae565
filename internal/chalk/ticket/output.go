package ticket

import (
	"io"

	"chock/internal/sessionlog"
)

// Output is where a ticket reports its progress. Package console implements it for a terminal.
type Output interface {
	Info(string)
	Verbose(string)
	Warn(string)
	// Alert writes the line that the user came back to read.
	Alert(string)
	// Paste writes commands so that they can be copied whole.
	Paste(commands ...string)
	// Activity shows what is being waited for. The empty string clears it.
	Activity(string)
	Event(sessionlog.Event)
	Subagent(label string, e sessionlog.Event)

	// SetPrefix makes every later line start with the prefix.
	SetPrefix(string)
	// CopyTo makes every later line go to the writer too. Nil ends that.
	CopyTo(io.Writer)
}

// Discard is an Output that writes nothing.
type Discard struct{}

func (Discard) Info(string)                       {}
func (Discard) Verbose(string)                    {}
func (Discard) Warn(string)                       {}
func (Discard) Alert(string)                      {}
func (Discard) Paste(...string)                   {}
func (Discard) Activity(string)                   {}
func (Discard) Event(sessionlog.Event)            {}
func (Discard) Subagent(string, sessionlog.Event) {}
func (Discard) SetPrefix(string)                  {}
func (Discard) CopyTo(io.Writer)                  {}
