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
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/config/trust"
	"chock/internal/provider/anthropic"
	"chock/internal/provider/auth"
	"chock/internal/provider/completions"
	"chock/internal/provider/responses"
	"chock/internal/provider/wire"
)

// MaxReply bounds one reply, in bytes.
const MaxReply = 16 << 20

// Formats are the wire formats, by kind.
var Formats = map[config.Kind]wire.Format{
	config.Anthropic: anthropic.Format{}, config.OpenAI: responses.Format{}, config.OpenAICompat: completions.Format{},
}

// transport carries every request. Tests replace it to serve the vendors' addresses on loopback.
var transport = trust.Transport

// Client talks to one provider.
type Client struct {
	provider   config.Provider
	credential config.Credential
	signer     auth.Signer
	allowance  Allowance
	http       *http.Client
	sleep      func(context.Context, time.Duration) error
	// pause is shared by every agent of a session, as the provider limits the key.
	pause pause
	// lacksInvoke marks a gateway to Bedrock that speaks only the Messages API.
	lacksInvoke atomic.Bool
}

// NewClient makes no request yet. The client sends only what the operator's bundles and rules allow.
func NewClient(o config.Operator, p config.Provider, credential config.Credential) *Client {
	if p.Cloud.IsAWS() {
		p.Region = auth.AWSRegion(context.Background(), p)
	}
	client := &http.Client{
		Transport: transportFor(p),
		// A redirect would carry the key to a host that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Client{
		provider:   p,
		credential: credential,
		allowance:  AllowanceOf(o),
		signer:     auth.New(p, credential, client),
		http:       client,
		sleep:      sleep,
	}
}

// do sends one request, and sends it again if it is refused and the credentials can be renewed.
func (c *Client) do(ctx context.Context, method, url string, header http.Header, body []byte) (*http.Response, error) {
	resp, err := c.send(ctx, method, url, header, body)
	if err != nil {
		return nil, err
	}
	// AWS answers an expired session with 403.
	expired := resp.StatusCode == http.StatusUnauthorized ||
		resp.StatusCode == http.StatusForbidden && c.provider.Cloud.IsAWS()
	if !expired || !c.signer.Expire(resp.Request) {
		return resp, nil
	}
	_ = resp.Body.Close()
	return c.send(ctx, method, url, header, body)
}

// signingError is a failure to get credentials, before anything was sent.
type signingError struct{ error }

// send is the only way by which a request of Chock's own reaches a provider.
func (c *Client) send(
	ctx context.Context, method, url string, header http.Header, body []byte,
) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if err := c.allowance.permitRequest(method, req.URL, body); err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "chock")
	req.Header.Set("Content-Type", "application/json")
	if c.provider.Kind == config.Anthropic {
		req.Header.Set("Anthropic-Version", anthropic.Version)
	}
	maps.Copy(req.Header, header)
	own, err := c.provider.Header()
	if err != nil {
		return nil, signingError{err}
	}
	for name, values := range own {
		if name == anthropic.BetaHeader { // the person's betas add to the request's
			values = []string{strings.Join(slices.Concat(req.Header[name], values), ",")}
		}
		req.Header[name] = values
	}
	if own.Get("Authorization") == "" {
		if err := c.signer.Sign(req, body); err != nil {
			return nil, signingError{err}
		}
	}
	return c.http.Do(req)
}

func (c *Client) readError(resp *http.Response) *wire.Error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status says enough without it
	return wire.ParseError(resp.StatusCode, body)
}

// cleanMessage returns what a server said, fit to show: short, and without a key or a header's value, which some echo.
func (c *Client) cleanMessage(said string) string {
	secrets := c.signer.Secrets()
	own, _ := c.provider.Header() // sending reports a header that cannot be made
	for name := range own {
		if name != anthropic.BetaHeader {
			secrets = append(secrets, strings.TrimPrefix(own.Get(name), "Bearer "))
		}
	}
	for _, secret := range secrets {
		if len(secret) > 4 {
			said = strings.ReplaceAll(said, secret, "[key]")
		}
	}
	return text.Truncate(said, 600)
}

var (
	errStalled   = errors.New("the server sent nothing")
	errOversized = errors.New("it is larger than the limit of " + text.Size(MaxReply))
)

// attempt makes one request. On a failure, the reply may still hold usage.
func (c *Client) attempt(
	ctx context.Context, header http.Header, body []byte, onText func(string),
) (chat.Reply, *failure) {
	format := Formats[c.provider.Kind]
	const year = 365 * 24 * 3600 // more would overflow
	patience := time.Duration(min(cmp.Or(c.provider.StallSeconds, 600), year)) * time.Second
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(patience,
		func() { cancel(fmt.Errorf("%w for %v (.stall_timeout_s)", errStalled, patience)) })
	defer stall.Stop()

	resp, err := c.post(ctx, header, body)
	if err != nil {
		return chat.Reply{}, connectionFailure(cmp.Or(context.Cause(ctx), err))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return chat.Reply{}, refusedWith(c.readError(resp), resp.Header)
	}
	stream := &watched{r: resp.Body, progress: func() { stall.Reset(patience) }}
	reply, f := readReply(stream, sendsEvents(resp), format.NewDecoder(onText))
	if f != nil && f.class == broken {
		f.err = cmp.Or(context.Cause(ctx), f.err)
	} else if f == nil {
		// Reading to the end keeps the connection for the next turn.
		stall.Reset(100 * time.Millisecond)
		_, _ = io.CopyN(io.Discard, resp.Body, 4096)
	}
	return reply, f
}

func readReply(stream io.Reader, isStream bool, decoder wire.Decoder) (chat.Reply, *failure) {
	var err error
	events := 0
	last := false
	for data, readErr := range wire.Events(stream) {
		err = readErr
		if err == nil {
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
		if len(reply.Parts)+len(reply.Extra) > 0 && f.class == passing {
			f.class = broken
		}
		return reply, f
	case errors.Is(err, errOversized):
		return reply, &failure{class: oversized, err: err}
	case err != nil:
		return reply, &failure{class: broken, err: err}
	case events == 0 && !isStream:
		return reply, &failure{class: wrongAddress, err: errors.New("the answer is not an event stream")}
	case !finished:
		return reply, &failure{class: broken, err: io.ErrUnexpectedEOF}
	}
	if n := len(reply.Parts); reply.Stop == chat.StopLength && n > 0 && reply.Parts[n-1].Call != nil {
		reply.Parts[n-1].Call.Cut = true
	}
	return reply, nil
}

func sendsEvents(resp *http.Response) bool {
	return strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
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
	w.total += n
	if w.total > MaxReply {
		return 0, errOversized
	}
	return n, err
}
