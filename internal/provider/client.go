// Package provider asks a model server for replies: one HTTP client with
// retries, for three wire formats, and what is known of prices and windows.
//
// The formats are written on net/http rather than the vendors' SDKs. Chock must
// return fields it does not know, accept sloppy servers and keep every request a
// prefix of the next, and the SDKs' typed models stand in the way of each.
package provider

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/config/trust"
	"chock/internal/provider/anthropic"
	"chock/internal/provider/completions"
	"chock/internal/provider/responses"
	"chock/internal/provider/wire"
	"chock/internal/text"
)

// MaxReply bounds one reply, in bytes.
const MaxReply = 16 << 20

// Formats are the wire formats, by kind.
var Formats = map[config.Kind]wire.Format{
	config.Anthropic: anthropic.Format{}, config.OpenAI: responses.Format{}, config.OpenAICompat: completions.Format{},
}

// Client talks to one provider.
type Client struct {
	provider   config.Provider
	credential config.Credential
	http       *http.Client
	sleep      func(context.Context, time.Duration) error
	// pause is shared by every agent of a session, as the provider limits the key.
	pause pause
}

// NewClient makes no request yet.
func NewClient(p config.Provider, credential config.Credential) *Client {
	return &Client{provider: p, credential: credential, sleep: sleep, http: &http.Client{
		Transport: trust.Transport,
		// A redirect would carry the key to a host that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c *Client) do(ctx context.Context, method, url string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "chock")
	req.Header.Set("Content-Type", "application/json")
	if c.provider.Kind == config.Anthropic {
		req.Header.Set("Anthropic-Version", anthropic.Version)
	}
	c.sign(req)
	return c.http.Do(req)
}

func (c *Client) sign(req *http.Request) {
	if key := c.credential.Secret; key != "" && c.provider.Kind == config.Anthropic && !c.credential.Bearer {
		req.Header.Set("X-Api-Key", key)
	} else if key != "" {
		req.Header.Set("Authorization", "Bearer "+key)
	}
}

func (c *Client) readError(resp *http.Response) *wire.Error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status says enough without it
	return wire.ParseError(resp.StatusCode, body)
}

// words returns what a server said, fit to show: short, and without the key, which some echo.
func (c *Client) words(said string) string {
	if key := c.credential.Secret; len(key) > 4 {
		said = strings.ReplaceAll(said, key, "[key]")
	}
	return text.Brief(said, 600)
}

var errStalled = errors.New("the server sent nothing")

// attempt makes one request. On a failure, the reply may still hold usage.
func (c *Client) attempt(ctx context.Context, body []byte, onText func(string)) (chat.Reply, *failure) {
	format := Formats[c.provider.Kind]
	const year = 365 * 24 * 3600 // more would overflow
	patience := time.Duration(min(cmp.Or(c.provider.StallSeconds, 600), year)) * time.Second
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(patience, func() { cancel(fmt.Errorf("%w for %v (.stall_timeout_s)", errStalled, patience)) })
	defer stall.Stop()

	resp, err := c.do(ctx, http.MethodPost, c.provider.URL()+format.Path(), body)
	if err != nil {
		return chat.Reply{}, connectionFailure(cmp.Or(context.Cause(ctx), err))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return chat.Reply{}, refusedWith(c.readError(resp), resp.Header)
	}
	stream := &watched{r: resp.Body, progress: func() { stall.Reset(patience) }}
	reply, f := readReply(stream, format.NewDecoder(onText))
	if f != nil && f.class == broken {
		f.err = cmp.Or(context.Cause(ctx), f.err)
	} else if f == nil {
		// Reading to the end keeps the connection for the next turn.
		stall.Reset(100 * time.Millisecond)
		_, _ = io.CopyN(io.Discard, resp.Body, 4096)
	}
	return reply, f
}

func readReply(stream io.Reader, decoder wire.Decoder) (chat.Reply, *failure) {
	var err error
	events, last := 0, false
	for data, readErr := range wire.Events(stream) {
		if err = readErr; err == nil {
			events++
			last, err = decoder.Event(data)
		}
		if last || err != nil {
			break
		}
	}
	reply, finished := decoder.Reply()
	said, isServers := errors.AsType[*wire.Error](err)
	switch {
	case isServers:
		f := serverFailure(said)
		if len(reply.Parts)+len(reply.Extra) > 0 && f.class != refused && f.class != tooLong {
			f.class = broken
		}
		return reply, f
	case err != nil:
		return reply, &failure{class: broken, err: err}
	case events == 0:
		return reply, &failure{class: wrongAddress, err: errors.New("the answer is not an event stream")}
	case !finished:
		return reply, &failure{class: broken, err: io.ErrUnexpectedEOF}
	}
	if n := len(reply.Parts); reply.Stop == chat.StopLength && n > 0 && reply.Parts[n-1].Call != nil {
		reply.Parts[n-1].Call.Cut = true
	}
	return reply, nil
}

// watched reports each read, and refuses a reply past the limit.
type watched struct {
	r        io.Reader
	progress func()
	total    int
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.progress()
	if w.total += n; w.total > MaxReply {
		return 0, fmt.Errorf("it is larger than the limit of %s", text.Size(MaxReply))
	}
	return n, err
}
