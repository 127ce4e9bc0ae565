package daemon

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// Listener takes connections from this user alone.
type Listener struct {
	*net.UnixListener
	path string
	// Refused, if set, is told of each that was another's.
	Refused func(error)
}

// Listen replaces any socket of that name, so the caller must hold the lock that goes with it.
func Listen(dir, name string) (*Listener, error) {
	path := filepath.Join(dir, name+".sock")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	l, err := within(dir, name, func(at *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", at) })
	if err != nil {
		return nil, fmt.Errorf("no socket can be made in %s: %w", dir, errors.Unwrap(err))
	}
	l.SetUnlinkOnClose(false) // the path that it knows has gone
	return &Listener{UnixListener: l, path: path}, nil
}

// Accept waits for a peer with this process's uid.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if err = checkPeer(conn); err == nil {
			return conn, nil
		}
		_ = conn.Close()
		if l.Refused != nil {
			l.Refused(err)
		}
	}
}

// Remove closes the socket, and takes its name away.
func (l *Listener) Remove() {
	_ = os.Remove(l.path)
	_ = l.Close()
}

// Dial connects to a socket that this user serves.
func Dial(dir, name string) (*net.UnixConn, error) {
	conn, err := within(dir, name,
		func(at *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, at) })
	if err != nil {
		return nil, err
	}
	if err := checkPeer(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// peer is the process at the other end of a socket.
type peer struct{ pid, uid int }

// PeerPID returns the id of the process at the other end, or 0 if that is outside this process's PID namespace.
func PeerPID(conn *net.UnixConn) (int, error) {
	other, err := peerOf(conn)
	return other.pid, err
}

func peerOf(conn *net.UnixConn) (other peer, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return other, err
	}
	controlErr := raw.Control(func(fd uintptr) { other, err = askKernel(int(fd)) })
	return other, errors.Join(controlErr, err)
}

func checkPeer(conn *net.UnixConn) error {
	other, err := peerOf(conn)
	if err != nil {
		return err
	}
	if other.uid != os.Geteuid() {
		return fmt.Errorf("refused a peer with uid %d, as the socket is for uid %d", other.uid, os.Geteuid())
	}
	return nil
}
