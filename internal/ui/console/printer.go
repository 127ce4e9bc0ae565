//go:build linux || darwin

package console

import (
	"context"
	"os"
	"sync"

	"chock/internal/protocol"
)

// Printer prints a run's updates line by line, and puts its questions to the person at the terminal.
type Printer struct {
	console *Console
	ctx     context.Context
	// terminal is nil if nobody could answer.
	terminal *Terminal
	conn     protocol.Conn
	// connected closes once conn is set.
	connected chan struct{}

	// question is the ID of the one that is being asked, and withdraw ends that and waits.
	question string
	withdraw func()
}

// NewPrinter returns a printer, whose Print one goroutine at a time may call.
func NewPrinter(ctx context.Context, c *Console, stdin *os.File) *Printer {
	return &Printer{
		console:   c,
		ctx:       ctx,
		terminal:  c.Terminal(stdin),
		connected: make(chan struct{}),
		withdraw:  func() {},
	}
}

// Attended reports whether a question would reach a person.
func (p *Printer) Attended() bool { return p.terminal != nil }

// AnswerThrough says where the answers go. It is called once.
func (p *Printer) AnswerThrough(conn protocol.Conn) {
	p.conn = conn
	close(p.connected)
}

// Print shows one update.
func (p *Printer) Print(update protocol.Update) {
	switch u := update.(type) {
	case protocol.Notice:
		p.console.Notice(u)
	case protocol.Event:
		if u.Subagent == "" {
			p.console.Event(u.Event)
		} else {
			p.console.Subagent(u.Subagent, u.Event)
		}
	case protocol.ReplyText:
		p.console.Text(string(u))
	case protocol.Activity:
		if p.question == "" {
			p.console.Activity(string(u))
		}
	case protocol.Details:
		p.console.Show(u)
	case protocol.Question:
		p.ask(u)
	case protocol.QuestionClosed:
		if p.question == string(u) {
			p.close()
		}
	case protocol.Ended:
		p.close()
		p.console.Activity("")
	}
}

func (p *Printer) close() {
	p.withdraw()
	p.question = ""
}

func (p *Printer) ask(q protocol.Question) {
	p.close()
	if p.terminal == nil {
		return
	}
	ctx, cancel := context.WithCancel(p.ctx)
	var asking sync.WaitGroup
	p.question = q.ID
	p.withdraw = func() {
		cancel()
		asking.Wait()
	}
	asking.Go(func() {
		if answer, err := p.terminal.Ask(ctx, q); err == nil {
			<-p.connected
			p.conn.Answer(protocol.Reply{Question: q.ID, Answer: answer})
		}
	})
}

// Notice prints a message of Chock's own, at its level.
func (c *Console) Notice(n protocol.Notice) {
	switch n.Level {
	case protocol.Verbose:
		c.Verbose(n.Text)
	case protocol.Info:
		c.Info(n.Text)
	case protocol.Warning:
		c.Warn(n.Text)
	default:
		c.Fail(n.Text)
	}
}
