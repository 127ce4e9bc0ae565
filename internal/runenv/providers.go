package runenv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"chock/internal/agent"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/sandbox/proxy"
)

// Meter counts the requests that a sandbox's programs make of models.
type Meter interface {
	// Admit refuses a countable request, or returns the function to call once with its reply. That gets nil if the
	// request cost nothing.
	Admit(context.Context, provider.Outgoing) (done func(*chat.Reply), _ error)
}

// mostRequest is twice what the vendors take.
const mostRequest = 64 << 20

// providerInspector holds a sandbox's own requests to providers to the same allowance as Chock's, and has them counted.
type providerInspector struct {
	allowance provider.Allowance
	// meter is nil if nothing is counted. With budgetedBy, what cannot be counted is refused.
	meter      Meter
	budgetedBy *config.Bundle
	// servers are inspected, and with everywhere so are the vendors' hosts.
	servers    []*url.URL
	everywhere bool
}

// inspector returns nil if no rule limits the providers, and there is nothing to count.
func (e *Env) inspector() proxy.Inspector {
	in := &providerInspector{meter: e.Meter, servers: e.Metered}
	in.allowance = provider.Allowance{
		Bundles: e.Operator.Bundles, Policy: e.Gate.Policy, AgentKind: cmp.Or(e.Gate.Kind, "main"),
	}
	if e.Meter != nil {
		in.budgetedBy = e.Operator.BudgetedBy()
	}
	in.everywhere = in.allowance.IsLimited() || in.budgetedBy != nil
	if in.everywhere {
		in.servers = slices.Concat(in.servers, provider.Servers(e.Operator))
	}
	if in.servers == nil {
		return nil
	}
	return in
}

// Scheme implements proxy.Inspector.
func (in *providerInspector) Scheme(host string, port int) string {
	for _, server := range in.servers {
		if proxy.SameServer(server, host, port) {
			return server.Scheme
		}
	}
	switch {
	case !in.everywhere || !provider.IsVendorHost(host):
		return ""
	case port == 80:
		return "http"
	}
	return "https"
}

// Send implements proxy.Inspector.
func (in *providerInspector) Send(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	r = r.Clone(r.Context())
	out, unreadable := readRequest(r)
	refuse := func(why string) error {
		return provider.NotAllowed(text.Flatten(r.Method+" "+r.URL.EscapedPath(), 200), why, "")
	}
	if err := in.allowance.Permit(out); err != nil {
		return nil, err
	}
	switch {
	case unreadable != nil && in.everywhere:
		return nil, refuse("it cannot be checked, since " + unreadable.Error())
	case unreadable != nil || in.meter == nil || out.IsFree():
	case out.IsCountable():
		return in.sendCounted(r, out, next)
	case in.budgetedBy != nil:
		return nil, refuse("its cost cannot be counted against the budget of " + in.budgetedBy.String())
	}
	return next.RoundTrip(r)
}

// readRequest leaves the request's body as it was, to be sent on.
func readRequest(r *http.Request) (provider.Outgoing, error) {
	var body []byte
	var err error
	if r.Body != nil {
		body, err = io.ReadAll(io.LimitReader(r.Body, mostRequest+1))
		r.Body = readCloser{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}
	}
	switch encoding := r.Header.Values("Content-Encoding"); {
	case err != nil:
	case r.Header.Get("Upgrade") != "":
		err = errors.New("it asks for a WebSocket")
	case len(body) > mostRequest:
		err = errors.New("it is larger than " + text.Size(mostRequest))
	case slices.Equal(encoding, []string{"zstd"}): // as Codex sends it
		body, err = unpack(body)
	case encoding != nil:
		err = fmt.Errorf("its body is encoded as %q", text.Truncate(encoding[0], 20))
	}
	if err != nil {
		return provider.Outgoing{Method: r.Method, URL: r.URL, Size: len(body)}, err
	}
	return provider.ReadOutgoing(r.Method, r.URL, body)
}

func unpack(body []byte) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(mostRequest), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(body, nil)
}

func (in *providerInspector) sendCounted(
	r *http.Request, out provider.Outgoing, next http.RoundTripper,
) (*http.Response, error) {
	done, err := in.meter.Admit(r.Context(), out)
	if errors.Is(err, agent.ErrBudget) {
		return nil, provider.NotAllowed("the request", err.Error(), "")
	} else if err != nil {
		return nil, err
	}
	r.Header.Del("Accept-Encoding") // the answer must be readable here
	resp, err := next.RoundTrip(r)
	switch {
	case err != nil && r.Context().Err() != nil: // the program hung up, and the provider may have read the prompt
		done(&chat.Reply{})
	case err != nil || resp.StatusCode >= http.StatusMultipleChoices:
		done(nil)
	default:
		resp.Body = counting(resp.Body, func(body io.Reader) { done(new(out.ReadAnswer(body))) })
	}
	return resp, err
}

type readCloser struct {
	io.Reader
	io.Closer
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

// counting returns a body whose bytes also go to count, which has returned by the time that the body is closed.
func counting(body io.ReadCloser, count func(io.Reader)) io.ReadCloser {
	copied, feed := io.Pipe()
	var counted sync.WaitGroup
	counted.Go(func() { count(copied) })
	return readCloser{io.TeeReader(body, feed), closerFunc(func() error {
		_ = feed.Close()
		counted.Wait()
		return body.Close()
	})}
}
