package laptop

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"chock/internal/session/link"
)

// listen forwards a port of this machine's loopback to the same port of the sandbox, until the connection ends.
func (r *Run) listen(port int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listeners[port] != nil || r.closed {
		return nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("port %d cannot be published: %w; stop what uses it, or choose another",
			port, errors.Unwrap(err))
	}
	r.listeners[port] = listener
	go r.accept(listener, port)
	return nil
}

func (r *Run) accept(listener net.Listener, port int) {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(10 * time.Millisecond) // it may be out of descriptors
		default:
			go r.forward(conn, port)
		}
	}
}

func (r *Run) forward(conn net.Conn, port int) {
	defer conn.Close()
	r.mu.Lock()
	l := r.link
	r.mu.Unlock()
	if l == nil {
		return
	}
	if s, err := link.ReachPort.Begin(context.Background(), l, port); err == nil {
		s.Splice(conn)
	}
}

func (r *Run) closePorts() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, listener := range r.listeners {
		_ = listener.Close()
	}
}
