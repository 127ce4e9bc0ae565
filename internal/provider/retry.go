package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"chock/internal/chat"
	"chock/internal/provider/anthropic"
	"chock/internal/provider/wire"
)

const (
	attempts    = 6
	firstWait   = 2 * time.Second
	longestWait = 5 * time.Minute
)

func (c *Client) encode(req chat.Request) (http.Header, []byte) {
	req.Messages = chat.Normalize(req.Messages, req.Origin)
	for i := 0; !req.Images && i < len(req.Messages); i++ {
		req.Messages[i] = req.Messages[i].WithoutImage()
	}
	header := http.Header{}
	if req.Notes {
		header.Set(anthropic.BetaHeader, anthropic.NotesBeta)
	}
	return header, Formats[c.provider.Kind].Encode(req)
}

// Reply asks the model, and tries again for as long as that may help.
func (c *Client) Reply(ctx context.Context, req chat.Request, stream chat.Stream) (chat.Reply, error) {
	header, body := c.encode(req)
	var satOut time.Time
	for attempt := 1; ; attempt++ {
		if err := c.awaitPause(ctx, &satOut, stream); err != nil {
			return chat.Reply{}, err
		}
		reply, f := c.attempt(ctx, header, body, stream.Text)
		switch {
		case f == nil && req.Notes:
			return anthropic.WithNotes(reply), nil
		case f == nil:
			return reply, nil
		case ctx.Err() != nil:
			return reply, context.Cause(ctx)
		case f.class == refused:
			e, _ := errors.AsType[*wire.Error](f.err)
			reply.Refuse(c.cleanMessage(cmp.Or(e.Code, e.Type, "refusal")), c.cleanMessage(e.Message))
			return reply, nil
		case f.class != passing && f.class != rateLimited && f.class != broken:
			return reply, c.explain(f)
		}
		if stream.Broke != nil && (reply.Usage != nil || len(reply.Parts)+len(reply.Extra) > 0) {
			if err := stream.Broke(reply); err != nil {
				return chat.Reply{}, err
			}
		}
		wait, err := c.backOff(f, attempt)
		if err == nil && f.class == rateLimited {
			satOut = c.pause.extend(wait)
		}
		if err == nil {
			err = stream.Retry(attempt, attempts, wait, c.cleanMessage(f.err.Error()))
		}
		if err == nil {
			err = c.sleep(ctx, wait)
		}
		if err != nil {
			return chat.Reply{}, err
		}
	}
}

// pause is the time before which a rate limit keeps every request back.
type pause struct{ until atomic.Pointer[time.Time] }

func (p *pause) extend(wait time.Duration) time.Time {
	for until := time.Now().Add(wait); ; {
		if old := p.until.Load(); old != nil && old.After(until) || p.until.CompareAndSwap(old, &until) {
			return until
		}
	}
}

// awaitPause waits out the waits that other agents' requests were given.
func (c *Client) awaitPause(ctx context.Context, satOut *time.Time, stream chat.Stream) error {
	for {
		until := c.pause.until.Load()
		if until == nil || !until.After(*satOut) || time.Until(*until) <= 0 {
			return nil
		}
		*satOut = *until
		wait := time.Until(*until)
		if err := stream.Retry(0, attempts, wait, "a request with this key was rate limited"); err != nil {
			return err
		}
		if err := c.sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// backOff returns how long to wait after a failed attempt, or why not to.
func (c *Client) backOff(f *failure, attempt int) (time.Duration, error) {
	var kind error
	if f.class == rateLimited {
		kind = chat.ErrRateLimited
	}
	name := c.provider.Name
	said := c.cleanMessage(f.err.Error())
	switch {
	case attempt == attempts:
		return 0, &chat.ProviderError{
			Class: f.faultClass(),
			Kind:  kind,
			Cause: fmt.Sprintf("provider %s failed %d attempts; its last words: %s", name, attempts, said),
		}
	case f.wait == nil:
		return time.Duration(float64(firstWait<<(attempt-1)) * (0.8 + 0.4*rand.Float64())), nil
	case *f.wait > longestWait:
		return 0, &chat.ProviderError{
			Class:  f.faultClass(),
			Kind:   kind,
			Until:  f.reset(),
			Remedy: "continue after that",
			Cause: fmt.Sprintf("provider %s asks for a wait until %s (%s)",
				name, f.reset().Format("2006-01-02 15:04 MST"), said),
		}
	}
	return *f.wait, nil
}

func retryAfter(h http.Header, now time.Time) *time.Duration {
	const year = 365 * 24 * 3600
	value := h.Get("Retry-After")
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return new(time.Duration(min(ms, year*1000) * float64(time.Millisecond)))
	}
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return new(time.Duration(min(seconds, year) * float64(time.Second)))
	}
	if at, err := http.ParseTime(value); err == nil {
		return new(max(at.Sub(now), 0))
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
