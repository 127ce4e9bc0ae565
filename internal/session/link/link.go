// Package link is the connection between a person's laptop and the host that runs their session.
//
// The laptop starts the person's own ssh, which starts `chock link` on the host. The standard input and output of
// those two programs carry any number of streams, and either end may begin one. Each stream is one [Call].
// Package laptop is one end, and package keeper is the other. The laptop trusts nothing that it reads here.
package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/yamux"
)

// ErrLost means that the connection ended before a call did.
var ErrLost = errors.New("the connection was lost")

// Link is one end of a connection. Any goroutine may use it.
type Link struct {
	mux *yamux.Session
}

func muxConfig() *yamux.Config {
	c := yamux.DefaultConfig()
	c.LogOutput = io.Discard
	c.MaxStreamWindowSize = 1 << 20
	// A network that drops bytes without a word is noticed once a ping has gone unanswered.
	c.KeepAliveInterval = 5 * time.Second
	c.ConnectionWriteTimeout = 25 * time.Second
	return c
}

// AtLaptop makes the laptop's end.
func AtLaptop(conn io.ReadWriteCloser) *Link {
	mux, _ := yamux.Client(conn, muxConfig()) // only a bad configuration fails
	return &Link{mux}
}

// AtHost makes the host's end.
func AtHost(conn io.ReadWriteCloser) *Link {
	mux, _ := yamux.Server(conn, muxConfig()) // only a bad configuration fails
	return &Link{mux}
}

// Close hangs up.
func (l *Link) Close() { _ = l.mux.Close() }

// Done closes when the connection has ended.
func (l *Link) Done() <-chan struct{} { return l.mux.CloseChan() }

// Routes holds the calls that one end answers, by name.
type Routes map[string]func(*Stream) error

// mostCalls bounds the calls that the other end can have open at once.
const mostCalls = 256

// Serve answers calls until the connection ends.
func (l *Link) Serve(routes Routes) {
	open := make(chan struct{}, mostCalls)
	for {
		conn, err := l.mux.AcceptStream()
		if err != nil {
			return
		}
		open <- struct{}{}
		go func() {
			defer func() { <-open }()
			s := newStream(context.Background(), conn)
			defer s.Close()
			if err := routes.answer(s); err != nil {
				s.fail(err)
			}
		}()
	}
}

func (r Routes) answer(s *Stream) error {
	var name string
	if err := s.Receive(&name); err != nil {
		return err
	}
	route, known := r[name]
	if !known {
		return fmt.Errorf("there is no call %.40q", name)
	}
	return route(s)
}

// Call names a request of type Q, whose answer is an A. Bytes and other values may pass between the two.
type Call[Q, A any] string

// None is the request or the answer of a call that needs none.
type None struct{}

// Begin sends a request. The caller closes the stream, which cancels the other end's work.
func (c Call[Q, A]) Begin(ctx context.Context, l *Link, request Q) (*Stream, error) {
	conn, err := l.mux.OpenStream()
	if err != nil {
		return nil, ErrLost
	}
	s := newStream(ctx, conn)
	if err = s.Send(string(c)); err == nil {
		err = s.Send(request)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Do sends a request, and waits for its answer.
func (c Call[Q, A]) Do(ctx context.Context, l *Link, request Q) (A, error) {
	return c.Exchange(ctx, l, request, func(*Stream) error { return nil })
}

// Exchange is Do for a call that has more to send or to read before its answer.
func (c Call[Q, A]) Exchange(ctx context.Context, l *Link, request Q, between func(*Stream) error) (A, error) {
	var answer A
	s, err := c.Begin(ctx, l, request)
	if err != nil {
		return answer, err
	}
	defer s.Close()
	if err = between(s); err == nil {
		err = s.Receive(&answer)
	}
	return answer, err
}

// Download is Do for a call that sends bytes before its answer.
func (c Call[Q, A]) Download(ctx context.Context, l *Link, request Q, to io.Writer) (A, error) {
	return c.Exchange(ctx, l, request, func(s *Stream) error {
		_, err := io.Copy(to, s)
		return err
	})
}

// Handle adds the call to an end's routes. The stream's context ends if the caller goes away.
func (c Call[Q, A]) Handle(routes Routes, serve func(*Stream, Q) (A, error)) {
	routes[string(c)] = func(s *Stream) error {
		var request Q
		if err := s.Receive(&request); err != nil {
			return err
		}
		answer, err := serve(s, request)
		if err != nil {
			return err
		}
		return s.Send(answer)
	}
}
