package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"chock/internal/policy"
	"chock/internal/policy/approval"
)

// These are the requests that Chock makes itself, for a tool.

// transportFor returns a transport that reaches only the addresses that were checked.
func (p *Proxy) transportFor(r route, u *url.URL) *http.Transport {
	transport := p.mirror().newTransport()
	transport.DisableKeepAlives = true
	if upstream, _ := p.upstream(&http.Request{URL: u}); upstream == nil {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return p.dialer().direct(ctx, r)
		}
	}
	return transport
}

// Fetcher decides one hop of a fetch, and returns the way there.
func (p *Proxy) Fetcher(ctx context.Context, u *url.URL) (http.RoundTripper, error) {
	t, err := targetOf(u)
	if err != nil {
		return nil, err
	}
	q := t.under(policy.Fetch, "the agent wants to fetch "+u.String())
	q.Tool = "fetch_url"
	q.Logged = true
	r, err := p.route(ctx, t, q, p.Gate.PermitAmong)
	if err != nil {
		return nil, err
	}
	transport := p.transportFor(r, u)
	transport.DisableCompression = false
	return transport, nil
}

// Server decides q, the connection to a server that the project names, and returns the way there.
// It opens nothing to commands. A rule that closes the host to them closes it here too.
func (p *Proxy) Server(ctx context.Context, u *url.URL, q approval.Question) (http.RoundTripper, error) {
	t, err := targetOf(u)
	if err != nil {
		return nil, err
	}
	host := t.question()
	if v := p.Gate.Decide(host); v.Decision == policy.Deny && !v.Unnamed() {
		return nil, p.Gate.Refuse(q, fmt.Sprintf("the rule %s in %s denies its host", v.Rule, v.Layer))
	}
	if most := p.Gate.Cap(host); most.Capped {
		if err := p.Gate.PermitAmong(ctx,
			approval.Question{Action: host.Action, Host: host.Host, Detail: q.Detail}); err != nil {
			return nil, err
		}
	}
	if err := p.Gate.PermitAmong(ctx, q); err != nil {
		return nil, err
	}
	r, err := p.resolve(ctx, t)
	return p.transportFor(r, u), err
}
