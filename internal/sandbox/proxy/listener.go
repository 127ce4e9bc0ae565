package proxy

import (
	"net"
	"sync"
)

// limited keeps a program from using up Chock's descriptors. Unlike netutil's,
// its connections can still be half closed, which a relay needs.
type limited struct {
	net.Listener
	room chan struct{}
}

func limit(l net.Listener) net.Listener { return limited{l, make(chan struct{}, 512)} }

func (l limited) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.room <- struct{}{}
	return &counted{conn.(*net.TCPConn), sync.OnceFunc(func() { <-l.room })}, nil
}

type counted struct {
	*net.TCPConn
	release func()
}

func (c *counted) Close() error {
	c.release()
	return c.TCPConn.Close()
}

// single is a listener for one connection that is open already. It ends when that does.
type single struct {
	net.Conn
	next chan net.Conn
	end  func()
}

func newSingle(conn net.Conn) net.Listener {
	s := &single{Conn: conn, next: make(chan net.Conn, 1)}
	s.end = sync.OnceFunc(func() { close(s.next) })
	s.next <- s
	return s
}

func (s *single) Addr() net.Addr { return s.LocalAddr() }

func (s *single) Accept() (net.Conn, error) {
	if conn, ok := <-s.next; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (s *single) Close() error {
	s.end()
	return s.Conn.Close()
}
