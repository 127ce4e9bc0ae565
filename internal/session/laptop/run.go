package laptop

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"

	"chock/internal/base/broadcast"
	"chock/internal/base/exit"
	"chock/internal/protocol"
	"chock/internal/session/home"
	"chock/internal/session/host"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
)

// ErrNotRunning is the end of a client that only joins, and found no run under way. The log has been copied.
var ErrNotRunning = errors.New("the session is not running")

// errLeft is the cause of a connection that this end closed, with the session still running.
var errLeft = errors.New("left the session running")

// leftRunningCode is the exit code of a command whose session goes on elsewhere, as after a handover.
const leftRunningCode = 8

// Run is this machine's side of one run on a host. It implements protocol.Conn.
type Run struct {
	client  *Client
	request Request
	ref     sessionlog.Ref
	// ctx lasts until hangUp ends the run at this end. A signal does not end it, since the host must be told of that.
	ctx    context.Context
	hangUp context.CancelCauseFunc
	// home is opened on first use, from the record.
	home func() (*home.Home, error)
	// serving counts the host's calls that must finish before this process may end.
	serving sync.WaitGroup
	changed broadcast.Signal
	// wantsCopy has room for one request to copy the log.
	wantsCopy chan struct{}
	done      chan struct{}

	// copying is held while the log is copied.
	copying sync.Mutex
	// telling is held while the client is given an update.
	telling sync.Mutex
	receive func(protocol.Update)
	shown   int64

	mu sync.Mutex
	// link is nil until the host has been reached.
	link *link.Link
	// underWay is set once the host may be running the session.
	underWay, converses, caughtUp, applying, closed bool
	// deciding counts the host's requests that this machine is answering.
	deciding int

	// orders wait to be written. Inputs holds those that the host has not taken yet, and taken counts the rest.
	orders   []link.Order
	inputs   []protocol.Input
	taken    int
	standing link.Standing
	// recordHasUnsent is set if the record lists inputs that are still to be taken, and syncWanted after a /sync.
	recordHasUnsent, syncWanted bool
	// questions holds a channel for each open question of this machine's own.
	questions map[string]chan protocol.Answer
	listeners map[int]net.Listener

	answer string
	err    error
}

func newRun(c *Client, request Request, receive func(protocol.Update)) *Run {
	r := &Run{
		client:    c,
		request:   request,
		ref:       request.Ref,
		receive:   receive,
		shown:     request.Shown,
		wantsCopy: make(chan struct{}, 1),
		done:      make(chan struct{}),
		questions: map[string]chan protocol.Answer{},
		listeners: map[int]net.Listener{},
	}
	r.ctx, r.hangUp = context.WithCancelCause(context.Background())
	r.home = sync.OnceValues(r.openHome)
	return r
}

// Wait waits for the end. It returns the message with which the agent finished, and why the run did not begin or was
// not followed to its end, if that is so.
func (r *Run) Wait() (answer string, _ error) {
	<-r.done
	return r.answer, r.err
}

func (r *Run) update(change func()) {
	r.mu.Lock()
	change()
	r.mu.Unlock()
	r.changed.Notify()
}

// await waits until holds, which is called under the lock, reports true.
func (r *Run) await(ctx context.Context, holds func() bool) error {
	for {
		changed := r.changed.Next()
		r.mu.Lock()
		ok := holds()
		r.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tell gives the client an update. It drops an event that the client has had from the log.
func (r *Run) tell(update protocol.Update) {
	r.telling.Lock()
	defer r.telling.Unlock()
	if e, ok := update.(protocol.Event); ok && e.Subagent == "" {
		if e.ID <= r.shown {
			return
		}
		r.shown = e.ID
	}
	if r.receive == nil {
		return
	}
	r.receive(update)
	if _, last := update.(protocol.Ended); last {
		r.receive = nil
	}
}

func (r *Run) screen() host.Screen { return host.Updates(r.tell) }

// perform takes the run from the connection to its last update.
func (r *Run) perform(person context.Context) {
	defer close(r.done)
	ctx := r.ctx
	defer r.hangUp(nil)
	defer context.AfterFunc(person, func() { r.interrupted(context.Cause(person)) })()
	end, err := r.follow(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	r.update(func() { r.closed = true })
	r.closePorts()
	if r.link != nil {
		r.link.Close()
	}
	r.serving.Wait()
	if err != nil {
		end = r.endShort(err)
	}
	r.tell(end)
}

// interrupted passes a signal on to a run that is this client's. A closed terminal, like a closed lid, stops nothing.
func (r *Run) interrupted(cause error) {
	signal, ok := errors.AsType[exit.Signal](cause)
	if !ok {
		signal = exit.Signal(syscall.SIGTERM)
	}
	r.update(func() {
		switch {
		case r.request.Flags == nil || !r.underWay:
			r.hangUp(cause)
		case signal == exit.Signal(syscall.SIGHUP):
			r.hangUp(errLeft)
		default:
			r.orders = append(r.orders, link.Order{Signal: int(signal)})
		}
	})
}

// endShort describes a run that was not followed to its end.
func (r *Run) endShort(err error) protocol.Ended {
	name := r.client.host
	isLost := errors.Is(err, link.ErrLost)
	if !r.underWay || !isLost && !errors.Is(err, errLeft) {
		if isLost {
			err = fmt.Errorf("the connection to %s was lost before anything began there; try again", name)
		}
		r.err = err
		return protocol.Ended{Outcome: protocol.Outcome{Code: exit.CodeOf(err), Detail: err.Error()}, NeverBegan: true}
	}
	detail := fmt.Sprintf("session %s is still running on %s\nto follow it, and to take its work: chock attach %[1]s",
		r.ref.ID, name)
	if isLost {
		detail = fmt.Sprintf("the connection to %s was lost; %s", name, detail)
	}
	if r.converses {
		detail += "\nto go on with the conversation: chock --session " + r.ref.ID
	}
	if err := r.keepUnsent(); err != nil {
		detail += "\n" + err.Error()
	}
	r.err = LeftRunning(detail)
	outcome := protocol.Outcome{Reason: sessionlog.HandedOver, Code: leftRunningCode, Detail: detail}
	return protocol.Ended{Outcome: outcome}
}

// LeftRunning says that the connection has ended and the session has not, and how to find it again.
type LeftRunning string

func (l LeftRunning) Error() string { return string(l) }

// Code is the exit code for it.
func (LeftRunning) Code() exit.Code { return leftRunningCode }
