package daemon

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/sessionlog"
)

// A handover is two requests from the session's owner to the daemon's child, each with an answer:
//
//	Plan      the child checks all that it can; the owner goes on meanwhile
//	the log   with its lock, once the owner's run has ended; the child answers when its own has begun

// version changes with the messages, since a daemon may be older than the program that calls it.
const version = 2

// Plan is how the next run is to be made. It holds keys, so it is never stored.
type Plan struct {
	Version int
	Env     []string
	// Dir is the one that the paths are from, and Root the project's.
	Dir, Root, Subdir string
	Ref               sessionlog.Ref
	Choice            provider.Choice
	Bundles           []string
	// New is set if Ref names a session that is yet to begin.
	New bool
	// Task is a message to begin with.
	Task string

	Instructions            []string
	Rules                   []policy.Rule
	Servers                 []config.MCPServer
	Publish                 []int
	Secrets                 []config.Secret
	Variables               []config.EnvName
	DevShell                config.NixName
	ExportDir, ExportSyslog string
	NoNotices               bool
	MaxTurns                int
	// These are as in a session.Delivery.
	Branch  string
	Apply   config.ApplyMode
	Request bool
}

// start is the second request. The log's descriptor, if any, comes just before it.
type start struct{ Granted []string }

// Conn is one end of a handover.
type Conn struct {
	conn *net.UnixConn
	in   *gob.Decoder
	out  *gob.Encoder
}

// byteWise keeps a decoder from reading ahead, past the byte that carries a descriptor.
type byteWise struct{ *net.UnixConn }

func (b byteWise) ReadByte() (byte, error) {
	var one [1]byte
	_, err := io.ReadFull(b, one[:])
	return one[0], err
}

func newConn(conn *net.UnixConn) *Conn {
	return &Conn{conn, gob.NewDecoder(byteWise{conn}), gob.NewEncoder(conn)}
}

// Close hangs up. A child that has not been given the log then ends.
func (l *Conn) Close() { _ = l.conn.Close() }

// Offer has a child of the daemon get ready for a session.
func Offer(ctx context.Context, dirs config.Dirs, plan Plan) (*Conn, error) {
	conn, err := connect(ctx, dirs)
	if err != nil {
		return nil, err
	}
	l := newConn(conn)
	defer context.AfterFunc(ctx, l.Close)()
	plan.Version = version
	plan.Env = os.Environ()
	if err := l.request(plan); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Conn) request(message any) error {
	var failure string
	err := l.out.Encode(message)
	if err == nil {
		err = l.in.Decode(&failure)
	}
	if err != nil {
		return fmt.Errorf("the daemon's child went away: %w", err)
	} else if failure != "" {
		return errors.New(failure)
	}
	return nil
}

// Give passes the session on, and returns once the child runs it. With no handover, the child takes the lock itself.
func (l *Conn) Give(h *session.Handover) error {
	var rights []byte
	var next start
	if h != nil {
		rights = unix.UnixRights(int(h.Log.Fd()))
		next.Granted = h.Granted
	}
	if _, _, err := l.conn.WriteMsgUnix([]byte{0}, rights, nil); err != nil {
		return fmt.Errorf("the daemon's child went away: %w", err)
	}
	return l.request(next)
}

// Accept is the child's first step. It takes on the environment and the folder of the process that calls.
func Accept() (*Conn, Plan, error) {
	var plan Plan
	socket := os.NewFile(3, "handover")
	conn, err := net.FileConn(socket)
	unixConn, ok := conn.(*net.UnixConn)
	_ = socket.Close()
	if !ok {
		return nil, plan, fmt.Errorf("only the daemon starts its children: %w", err)
	}
	l := newConn(unixConn)
	if err := l.in.Decode(&plan); err != nil || plan.Version != version {
		return l, plan, errors.New("the daemon is another version of Chock; stop it, and try again")
	}
	os.Clearenv()
	for _, entry := range plan.Env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // one with no name is of no use
	}
	return l, plan, os.Chdir(plan.Dir)
}

// Answer tells the owner how a step went.
func (l *Conn) Answer(failure error) {
	message := ""
	if failure != nil {
		message = failure.Error()
	}
	_ = l.out.Encode(message) // an owner that has gone wants no answer
}

// Take waits for the session.
func (l *Conn) Take(path string) (*session.Handover, error) {
	rights := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := l.conn.ReadMsgUnix(make([]byte, 1), rights)
	var next start
	if err == nil {
		err = l.in.Decode(&next)
	}
	if err != nil || size == 0 {
		return &session.Handover{}, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return &session.Handover{Log: os.NewFile(uintptr(fds[0]), path), Granted: next.Granted}, nil
}
