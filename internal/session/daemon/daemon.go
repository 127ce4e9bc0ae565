// Package daemon runs sessions in the background, away from any terminal.
//
// The daemon only starts one child process for each session, and hands it the connection. The session's old process
// then passes the log's lock to that child over a [Conn]. The daemon keeps no state and relays nothing, so killing it
// harms no session.
package daemon

import (
	"github.com/gofrs/flock"

	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"chock/internal/config"
)

const (
	name = "daemon"
	// ChildFlag has `chock daemon` take one session, over descriptor 3.
	ChildFlag = "child"
)

// ErrRunning means that this user has a daemon already.
var ErrRunning = errors.New("a daemon is running already")

// Serve starts a child for each connection, until ctx ends. The children then go on by themselves.
func Serve(ctx context.Context, dirs config.Dirs, say func(string)) error {
	if err := os.MkdirAll(dirs.Sockets(), 0o700); err != nil {
		return err
	}
	lock := flock.New(dirs.Sockets(), flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return ErrRunning
	}
	defer lock.Close()
	l, err := Listen(dirs.Sockets(), name)
	if err != nil {
		return err
	}
	defer l.Remove()
	defer context.AfterFunc(ctx, l.Remove)()
	l.Refused = func(err error) { say(err.Error()) }
	say(fmt.Sprintf("the daemon is process %d, and listens on %s", os.Getpid(), l.path))
	for ctx.Err() == nil {
		conn, err := l.Accept()
		if err == nil {
			err = spawn(conn.(*net.UnixConn), say)
		}
		if err != nil && ctx.Err() == nil {
			say("a session could not be taken: " + err.Error())
			time.Sleep(100 * time.Millisecond) // it may be out of descriptors
		}
	}
	return nil
}

// reexecCommand runs this binary apart from any terminal.
func reexecCommand(args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        append([]string{"chock", name}, args...),
		Dir:         "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

func spawn(conn *net.UnixConn, say func(string)) error {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	child := reexecCommand("--" + ChildFlag)
	child.ExtraFiles = []*os.File{socket}
	child.Stderr = os.Stderr
	if err := child.Start(); err != nil {
		return err
	}
	go func() {
		_ = child.Wait() // the log says how a session ended
		say(fmt.Sprintf("child %d ended with %s", child.Process.Pid, child.ProcessState))
	}()
	return nil
}

// LogFile returns the file that gets the output of a daemon which a session started.
func LogFile(dirs config.Dirs) string { return filepath.Join(dirs.State, "daemon.log") }

// connect reaches the daemon, and starts one if there is none.
func connect(ctx context.Context, dirs config.Dirs) (*net.UnixConn, error) {
	conn, err := Dial(dirs.Sockets(), name)
	if err == nil {
		return conn, nil
	}
	log, err := os.OpenFile(LogFile(dirs), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("the daemon cannot be started: %w", err)
	}
	defer log.Close()
	cmd := reexecCommand()
	// It outlives this session, so it gets none of its keys.
	cmd.Stderr = log
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !strings.HasPrefix(entry, "HOME=") && !strings.HasPrefix(entry, "XDG_")
	})
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("the daemon cannot be started: %w", err)
	}
	go cmd.Wait() //nolint:errcheck // another may have won the race to be the daemon
	for deadline := time.Now().Add(10 * time.Second); ctx.Err() == nil && time.Now().
		Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err = Dial(dirs.Sockets(), name); err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf("the daemon did not start (%w); see %s", cmp.Or(context.Cause(ctx), err), LogFile(dirs))
}
