package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"chock/internal/base/text"
	"chock/internal/session/daemon"
)

// How long an owner may take to answer a request, and to end its run once it has agreed to.
const (
	answerLimit = 5 * time.Second
	stopLimit   = 30 * time.Second
)

// ErrUnresponsive means that the session's process is there, and did not do what it was asked in time.
var ErrUnresponsive = errors.New("the session does not respond")

// Stop ends the run in order, as SIGTERM would, and waits for that. It wakes a suspended session first.
// It never kills, because the session may be writing to the person's checkout.
func (c *Client) Stop(ctx context.Context) error {
	pid, err := c.ownerPID()
	if err != nil {
		return err
	}
	if suspended(pid) {
		wake(pid)
	}
	asking, cancel := context.WithTimeoutCause(ctx, c.answerLimit, ErrUnresponsive)
	defer cancel()
	_, err = post(asking, c, "stop", struct{}{})
	if errors.Is(err, ErrUnresponsive) {
		return stuck(pid, "it took no request for "+c.answerLimit.String())
	}
	if err != nil && !errors.Is(err, io.EOF) { // it may be quicker than its answer
		return err
	}
	for start := time.Now(); c.ref.Running(); time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if suspended(pid) || time.Since(start) > c.stopLimit {
			return stuck(pid, c.whyStillRunning(ctx, pid))
		}
	}
	return nil
}

func (c *Client) whyStillRunning(ctx context.Context, pid int) string {
	why := "it was told to stop, and has not ended yet"
	if suspended(pid) {
		return why
	}
	if state, err := c.State(ctx); err == nil && state.Activity != "" {
		why += " (" + text.Line(state.Activity) + ")"
	}
	return why + "; whatever reads its output may be stuck"
}

func stuck(pid int, why string) error {
	switch {
	case suspended(pid): // a job in the background is suspended again when it touches its terminal
		return fmt.Errorf("%w: process %d is suspended, and does not stay awake; run `fg` in its terminal",
			ErrUnresponsive, pid)
	case pid > 0:
		return fmt.Errorf("%w: %s; `kill -KILL %d` ends it at once, and keeps its workspace", ErrUnresponsive, why, pid)
	}
	return fmt.Errorf("%w: %s", ErrUnresponsive, why)
}

// ownerPID is 0 for an owner in another pid namespace. The kernel answers even while the owner cannot.
func (c *Client) ownerPID() (int, error) {
	conn, err := c.dial()
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return daemon.PeerPID(conn)
}

func suspended(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return false
	}
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(afterName, []byte(" T "))
}

// wake continues the owner's whole job, since Ctrl-Z also suspended the programs that it waits for.
func wake(pid int) {
	if group, err := syscall.Getpgid(pid); err == nil && group > 1 {
		pid = -group
	}
	_ = syscall.Kill(pid, syscall.SIGCONT) // Stop reports a session that stays suspended
}
