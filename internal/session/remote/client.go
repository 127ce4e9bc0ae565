// Package remote is the client of a running session's socket. Package host is the server.
//
// The socket carries only what is not in the log: what the session is doing, its open question, and the user's
// input. A [Feed] reads the events from the log itself, so no client can slow a session down.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session/daemon"
	"chock/internal/sessionlog"
)

// Client talks to the owner of one session.
type Client struct {
	ref  sessionlog.Ref
	dirs config.Dirs
	http *http.Client

	answerLimit, stopLimit time.Duration
}

// ErrNotRunning means that no process answers for the session.
var ErrNotRunning = errors.New("the session is not running, or is a ticket's or a subagent's, which take no clients")

// NewClient makes no connection yet.
func NewClient(dirs config.Dirs, ref sessionlog.Ref) *Client {
	c := &Client{ref: ref, dirs: dirs, answerLimit: answerLimit, stopLimit: stopLimit}
	c.http = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			conn, err := c.dial()
			if err != nil {
				return nil, err
			}
			return conn, nil
		},
	}}
	return c
}

func (c *Client) dial() (*net.UnixConn, error) {
	conn, err := daemon.Dial(c.dirs.Sockets(), c.ref.ID)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNotRunning
	}
	return conn, err
}

func (c *Client) open(ctx context.Context, route string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://session/"+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	resp, err := c.http.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = cmp.Or(context.Cause(ctx), failed.Err)
	}
	return resp, err
}

func post[T any](ctx context.Context, c *Client, route string, body T) (string, error) {
	data, _ := json.Marshal(body) // plain values cannot fail
	resp, err := c.open(ctx, route, data)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	args, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		return "", errors.New(strings.TrimSpace(string(args)))
	}
	return string(args), err
}

// State is what the session is doing now.
func (c *Client) State(ctx context.Context) (s protocol.State, _ error) {
	silence := fmt.Errorf("%w; if it is suspended, run `fg` in its terminal, or `chock stop`", ErrUnresponsive)
	ctx, cancel := context.WithTimeoutCause(ctx, c.answerLimit, silence)
	defer cancel()
	data, err := post(ctx, c, "state", struct{}{})
	if err != nil {
		return s, err
	}
	err = json.Unmarshal([]byte(data), &s)
	return s, err
}

// Answer decides a question, unless another answer came first.
func (c *Client) Answer(ctx context.Context, r protocol.Reply) error {
	_, err := post(ctx, c, "answer", r)
	return err
}

// Diff returns the change that an open question is about.
func (c *Client) Diff(ctx context.Context, question string) (string, error) {
	return post(ctx, c, "diff", protocol.Reply{Question: question})
}

// Send queues a message for the agent's next turn.
func (c *Client) Send(ctx context.Context, m protocol.Message) error {
	_, err := post(ctx, c, "message", m)
	return err
}

// Detach moves the session to the daemon, and returns what to tell the person. If ctx ends first, the session stays.
func (c *Client) Detach(ctx context.Context) (string, error) {
	return post(ctx, c, "detach", struct{}{})
}

// watch passes on each state until the owner hangs up.
func (c *Client) watch(ctx context.Context, role Role, visit func(protocol.State)) {
	resp, err := c.open(ctx, "watch?"+string(role), nil)
	if err != nil {
		return
	}
	defer resp.Body.Close()
	for in := json.NewDecoder(resp.Body); ; {
		var s protocol.State
		if in.Decode(&s) != nil {
			return
		}
		visit(s)
	}
}
