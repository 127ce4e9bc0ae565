package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"chock/internal/agent/tool"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// InputKind is a kind of thing that the person asks of a conversation. Most are named as they are typed.
type InputKind string

// The wants.
const (
	MessageInput InputKind = "message"
	ShellInput   InputKind = "!"
	Diff         InputKind = "/diff"
	Apply        InputKind = "/apply"
	Sync         InputKind = "/sync"
	Undo         InputKind = "/undo"
	Plan         InputKind = "/plan"
	Publish      InputKind = "/publish"
	SwitchModel  InputKind = "/model"
	Compact      InputKind = "/compact"
	Clear        InputKind = "/clear"
	Quit         InputKind = "/quit"
)

// Command is a want that any front end offers as it is typed.
type Command struct {
	Kind          InputKind
	Args, Summary string
}

// Commands lists them.
var Commands = []Command{
	{Diff, "", "show all that the agent changed since the last apply"},
	{Apply, "[MESSAGE]", "bring its work into your branch, and go on"},
	{Sync, "", "give it your new commits and edits"},
	{Undo, "", "take the conversation and its files back one message"},
	{Plan, "[TASK]", "let it only read, until you accept its plan"},
	{Publish, "PORT", "open a port of the sandbox on 127.0.0.1"},
	{Compact, "", "summarise the conversation, to make room"},
	{Clear, "", "start the conversation afresh, on the same files"},
}

// Input is one thing that the person asks.
type Input struct {
	Kind InputKind
	// Text is the message, or what follows the command.
	Text   string
	Images []chat.Image
	// Offer has any new commits put to the person, once the message is answered.
	Offer bool
	// Model is the one to switch to.
	Model Model
	// Key tells a wish from every other. Send fills it in, unless the sender has.
	Key string

	logged bool
}

func (w Input) String() string {
	switch w.Kind {
	case MessageInput:
		return w.Text
	case ShellInput:
		return "!" + w.Text
	default:
		return strings.TrimSpace(string(w.Kind) + " " + w.Text)
	}
}

// betweenTurns reports whether the wish is granted between two of the agent's turns. The others wait until it has stopped.
func (w Input) betweenTurns() bool {
	return w.Kind == MessageInput || w.Kind == Diff || w.Kind == Publish || w.Kind == Plan
}

// Inbox carries a front end's input to a conversation. Any goroutine may use it.
type Inbox struct {
	arrived  chan struct{}
	controls chan tool.Control

	// logging is held from the check of a message until it is in the queue. It is taken before mu,
	// which cannot be held while the log is written, since screens hear of events and then read the queue.
	logging sync.Mutex
	// log is nil while no run has one open, and accepted says that it has been given a message.
	log      *sessionlog.Writer
	accepted bool

	mu        sync.Mutex
	queue     []Input
	interrupt context.CancelCauseFunc
	closed    bool
	// handoverWanted says that a handover is wanted, and handoverFinal that it can no longer be called off.
	handoverWanted, handoverFinal bool
	// cancelForHandover, if set, ends a wait that a handover need not sit out.
	cancelForHandover context.CancelCauseFunc
}

// NewInbox returns an empty one.
func NewInbox() *Inbox {
	return &Inbox{arrived: make(chan struct{}, 1), controls: make(chan tool.Control)}
}

// ErrClosed is the answer to a wish that comes too late.
var ErrClosed = errors.New("the session is ending, and takes nothing more; try again in a moment")

// Send queues a wish, and logs it first if it is a message. One to quit goes first, interrupts,
// and drops the commands that are waiting.
func (in *Inbox) Send(w Input) error {
	if w.Kind == Quit {
		return in.quit(w)
	}
	in.logging.Lock()
	defer in.logging.Unlock()
	if in.isClosed() {
		return ErrClosed
	}
	if w.Key == "" {
		w.Key = NewKey()
	}
	if w.IsMessage() && in.log != nil {
		if err := in.log.Append(w.queuedEvent()); err != nil {
			return err
		}
		w.logged = true
		in.accepted = true
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.queue = append(in.queue, w)
	in.wake()
	return nil
}

func (in *Inbox) quit(w Input) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return ErrClosed
	}
	messages := slices.DeleteFunc(in.queue, func(w Input) bool { return !w.IsMessage() })
	in.queue = slices.Insert(messages, 0, w)
	in.stop()
	in.wake()
	return nil
}

func (in *Inbox) isClosed() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.closed
}

// close returns once the inbox can write nothing more to the log.
func (in *Inbox) close() {
	in.logging.Lock()
	defer in.logging.Unlock()
	in.log = nil
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
}

func (in *Inbox) closeIfEmpty() bool {
	in.logging.Lock()
	defer in.logging.Unlock()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = len(in.queue) == 0
	return in.closed
}

func (in *Inbox) wake() {
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

var errInterrupted = errors.New("interrupted")

func (in *Inbox) stop() {
	if in.interrupt != nil {
		in.interrupt(errInterrupted)
	}
}

// Interrupt stops what is going on, and keeps the session.
func (in *Inbox) Interrupt() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stop()
}

// Control acts on the command that is running, and reports whether there is one.
func (in *Inbox) Control(order tool.Control) bool {
	select {
	case in.controls <- order:
		return true
	case <-time.After(200 * time.Millisecond): // it may be about to start
		return false
	}
}

// Queued returns the wishes that are waiting, and whether another is in hand.
func (in *Inbox) Queued() (waiting []Input, busy bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.queue), in.interrupt != nil
}

// Withdraw takes back the wish with that key, and reports whether it was still waiting.
func (in *Inbox) Withdraw(key string) (bool, error) {
	in.logging.Lock()
	defer in.logging.Unlock()
	w, found := in.remove(key)
	if !found || !w.logged {
		return found, nil
	}
	return true, in.log.Append(sessionlog.MessageWithdrawn{Key: key})
}

// remove leaves a logged message alone once the log is closed, since the next run will deliver it.
func (in *Inbox) remove(key string) (Input, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	i := slices.IndexFunc(in.queue, func(w Input) bool { return w.Key == key })
	if i < 0 || in.queue[i].logged && in.log == nil {
		return Input{}, false
	}
	w := in.queue[i]
	in.queue = slices.Delete(in.queue, i, i+1)
	return w, true
}

// take returns the oldest wish. With an interrupt, it takes it in hand; without, it takes only an urgent one.
func (in *Inbox) take(interrupt context.CancelCauseFunc) (first Input, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.queue) == 0 || interrupt == nil && !in.queue[0].betweenTurns() {
		return first, false
	}
	first = in.queue[0]
	in.queue = in.queue[1:]
	if interrupt != nil {
		in.interrupt = interrupt
	}
	return first, true
}

// setInterruptHandler has an interrupt reach something other than a wish, or with nil, nothing.
func (in *Inbox) setInterruptHandler(interrupt context.CancelCauseFunc) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.interrupt = interrupt
}
