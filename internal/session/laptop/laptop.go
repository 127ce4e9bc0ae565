// Package laptop is the person's side of a session that runs on another machine, the host.
//
// A [Client] starts or joins such a session through the person's own ssh. The [Run] that it returns is a
// protocol.Conn like any other, so the full screen and the line printer do not know where the session is. The run
// also does what only this machine can: it sends the project, lets package home decide on the work, forwards
// published ports, and keeps a copy of the log.
//
// The host can ask for nothing that the person has not offered: the ports, the uncommitted work and the provider
// come from this machine's own record of the session.
package laptop

import (
	"context"
	"sync"

	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
)

// Client reaches one host, for one project.
type Client struct {
	// SendKey is the person's consent, for this command, to send the provider's key to the host.
	SendKey bool

	options session.Options
	host    config.Host

	mu sync.Mutex
	// ready is a connection that no run has used yet.
	ready *link.SSH
}

// Dial connects while ssh still has the terminal for its own questions. Of the options, the client uses the folders,
// the operator's settings and the project.
func Dial(ctx context.Context, o session.Options, host config.Host) (*Client, error) {
	ssh, err := link.Dial(ctx, host, true)
	if err != nil {
		return nil, err
	}
	o = session.Options{Dirs: o.Dirs, Operator: o.Operator, Project: o.Project}
	return &Client{options: o, host: host, ready: ssh}, nil
}

// Close ends a connection that no run has used.
func (c *Client) Close() {
	if ssh := c.takeReady(); ssh != nil {
		_ = ssh.Close()
	}
}

func (c *Client) takeReady() *link.SSH {
	c.mu.Lock()
	defer c.mu.Unlock()
	ssh := c.ready
	c.ready = nil
	return ssh
}

func (c *Client) connect(ctx context.Context, id string) (_ *link.Link, err error) {
	ssh := c.takeReady()
	if ssh != nil && !ssh.Alive() { // a full screen's first message may come hours after its start
		_ = ssh.Close()
		ssh = nil
	}
	if ssh == nil {
		if ssh, err = link.Dial(ctx, c.host, false); err != nil {
			return nil, err
		}
	}
	return ssh.Join(id), nil
}

// Request says which session a run is for, and what this client is to it.
type Request struct {
	// Ref is where this machine keeps its copy of the log.
	Ref sessionlog.Ref
	// Flags, if set, describe a run to start. Without them, the client only joins what an earlier command started.
	Flags  *link.Flags
	Inputs []protocol.Input
	// Attends is set if a person is there to answer. With Waits, this machine's own questions stay open even if nobody
	// is, for another terminal to answer.
	Attends, Waits bool
	// Brief is set for a client that has one thing to say. It opens no port.
	Brief bool
	// Stops has the client end the run, and apply nothing.
	Stops bool
	// Shown is the id of the last event that the client has shown, or -1. It gets the later ones from the log.
	Shown int64
	// SkipsEarlier has the client get no event that is in the log already.
	SkipsEarlier bool
	// Progress, if set, gets the newest line of a command that takes a while.
	Progress func(string)
}

// Open starts or joins a run. It calls receive from its own goroutines, one at a time, and last with a
// protocol.Ended. When ctx ends, a run that this client started or resumed is stopped, unless the terminal has closed.
func (c *Client) Open(ctx context.Context, request Request, receive func(protocol.Update)) *Run {
	r := newRun(c, request, receive)
	for _, input := range request.Inputs {
		if err := r.Send(input); err != nil {
			r.screen().Fail(err.Error())
		}
	}
	go r.perform(ctx)
	return r
}
