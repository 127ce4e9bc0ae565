package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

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

// Server decides q, the connection to an MCP server, and returns the way there.
// It opens nothing to commands. A rule that closes the host to them closes it here too.
// If settled is set, the person has chosen the address themselves, and q is not put to them.
func (p *Proxy) Server(ctx context.Context, u *url.URL, q approval.Question, settled bool) (http.RoundTripper, error) {
	t, err := p.checkHost(ctx, u, q)
	if err == nil && !settled {
		err = p.Gate.PermitAmong(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	r, err := p.resolve(ctx, t)
	return p.transportFor(r, u), err
}

// checkHost applies the rules that deny or cap a host to q, a connection of Chock's own.
func (p *Proxy) checkHost(ctx context.Context, u *url.URL, q approval.Question) (target, error) {
	t, err := targetOf(u)
	if err != nil {
		return t, err
	}
	host := t.question()
	if v := p.Gate.Decide(host); v.Decision == policy.Deny && !v.Unnamed() {
		return t, p.Gate.Refuse(q, v.Source()+" denies its host")
	}
	if most := p.Gate.Cap(host); most.Capped {
		return t, p.Gate.PermitAmong(ctx, approval.Question{Action: host.Action, Host: host.Host, Detail: q.Detail})
	}
	return t, nil
}

// NamedBy returns the way to an address that an MCP server has named for its login. Q is the connection to that server.
//
// The server is not trusted, so the address must use TLS, and may be no closer to this machine than the server is,
// unless a rule allows that host by name.
func (p *Proxy) NamedBy(ctx context.Context, server, u *url.URL, q approval.Question) (http.RoundTripper, error) {
	t, err := p.checkHost(ctx, u, q)
	if err != nil {
		return nil, err
	}
	if u.Scheme != "https" && (u.Scheme != "http" || t.loopback() == nil) {
		return nil, fmt.Errorf("%s does not use HTTPS, which a login needs", t)
	}
	r, err := p.resolve(ctx, t)
	if err != nil {
		return nil, err
	}
	host := t.question()
	host.Private = true
	if slices.ContainsFunc(r.addresses, private) && !p.allowedByRule(host) && !p.isBeside(ctx, server, r) {
		return nil, fmt.Errorf("the server names %s, which is a private address; if that is right, allow %s",
			t, host.Action)
	}
	return p.transportFor(r, u), nil
}

// isBeside reports whether a private route is where the server itself is: on this machine, or on a private network.
func (p *Proxy) isBeside(ctx context.Context, server *url.URL, r route) bool {
	t, err := targetOf(server)
	if err != nil {
		return false
	}
	// A cloud's metadata service has a link-local address.
	special := func(ip netip.Addr) bool { return !ip.IsGlobalUnicast() && (!ip.IsLoopback() || t.loopback() == nil) }
	if slices.ContainsFunc(r.addresses, special) {
		return false
	}
	own, err := p.resolve(ctx, t)
	public := func(ip netip.Addr) bool { return !private(ip) }
	return err == nil && len(own.addresses) > 0 && !slices.ContainsFunc(own.addresses, public)
}
