// Package keeper is the host's side of a session that a person starts from another machine.
//
// Each ssh connection runs a [Relay], which only copies bytes to the session's keeper. The keeper is a process of
// its own, so it outlives any connection. It holds the key in memory, runs the session as package host would at a
// terminal, and waits for a laptop whenever it needs one. It listens only on a unix socket that checks the peer's uid.
package keeper

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/oklog/ulid/v2"

	"chock/internal/base/fsutil"
	"chock/internal/config"
	"chock/internal/session/daemon"
	"chock/internal/session/link"
)

// KeepFlag has the link command be a session's keeper, with its listener as descriptor 3.
const KeepFlag = "keep"

// patience bounds the wait for a keeper to take a connection.
const patience = 30 * time.Second

func socketName(id string) string { return id + ".link" }

// lockDoor keeps a keeper from starting or ending while a relay finds out whether there is one.
func lockDoor(ctx context.Context, dirs config.Dirs) (unlock func(), _ error) {
	if err := os.MkdirAll(dirs.Sockets(), 0o700); err != nil {
		return nil, err
	}
	lock, err := fsutil.LockForChildren(ctx, filepath.Join(dirs.Sockets(), "links.lock"), os.O_RDONLY|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	return func() { fsutil.Unlock(lock) }, nil
}

// Relay reads a session's id, and then joins in and out to that session's keeper, which it starts if there is none.
func Relay(ctx context.Context, dirs config.Dirs, in io.Reader, out io.Writer) error {
	if _, err := fmt.Fprintln(out, link.Ready); err != nil {
		return err
	}
	reader := bufio.NewReader(in)
	line, err := reader.ReadSlice('\n')
	if errors.Is(err, io.EOF) { // the person left without starting a session
		return nil
	}
	id := strings.TrimSpace(string(line))
	if _, err := ulid.ParseStrict(id); err != nil {
		return errors.New("this command serves `chock --on`, and is not for typing")
	}
	conn, err := reach(ctx, dirs, id)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	go func() {
		_, _ = io.Copy(conn, reader) // either way, the laptop has gone
		_ = conn.CloseWrite()
	}()
	_, _ = io.Copy(out, conn) // the laptop notices for itself
	return nil
}

func reach(ctx context.Context, dirs config.Dirs, id string) (*net.UnixConn, error) {
	unlock, err := lockDoor(ctx, dirs)
	if err != nil {
		return nil, err
	}
	defer unlock()
	conn, err := daemon.Dial(dirs.Sockets(), socketName(id))
	if err != nil {
		if err := spawn(dirs, id); err != nil {
			return nil, fmt.Errorf("the session's process cannot be started: %w", err)
		}
		if conn, err = daemon.Dial(dirs.Sockets(), socketName(id)); err != nil {
			return nil, err
		}
	}
	// The keeper sends one byte once it has counted this connection.
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the session's process does not respond (%w); see %s", err, daemon.LogFile(dirs))
	}
	return conn, conn.SetReadDeadline(time.Time{})
}

func spawn(dirs config.Dirs, id string) error {
	listener, err := daemon.Listen(dirs.Sockets(), socketName(id))
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	log, err := os.OpenFile(daemon.LogFile(dirs), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{"chock", link.Command, "--" + KeepFlag, id},
		Dir:         "/",
		Stderr:      log,
		ExtraFiles:  []*os.File{socket},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}
