package proxy

import (
	"errors"
	"net"
	"net/http"
	"net/url"

	"chock/internal/policy/approval"
)

// Inspector reads the requests to some servers before they leave. The proxy ends the TLS of each connection to those,
// and gives no tunnel to them.
type Inspector interface {
	// Scheme is "http" or "https" for a server that is inspected, and "" for any other.
	Scheme(host string, port int) string
	// Send passes a request on to next, or returns why not. An error that holds an *approval.Refusal is logged as one.
	Send(r *http.Request, next http.RoundTripper) (*http.Response, error)
}

// inspected returns the origin of a target whose requests are inspected.
func (p *Proxy) inspected(t target) (origin, bool) {
	if p.Inspector == nil {
		return origin{}, false
	}
	o := origin{p.Inspector.Scheme(t.host, t.port), t}
	return o, o.scheme != ""
}

// SameServer reports whether a URL leads to a host and port. Every name of this machine counts as one.
func SameServer(u *url.URL, host string, port int) bool {
	t, err := targetOf(u)
	other := target{host, port}
	return err == nil && (t == other || t.port == port && t.isHere() && other.isHere())
}

// isHere also holds for the unspecified address, which the kernel takes for this machine.
func (t target) isHere() bool { return t.loopback() != nil || net.ParseIP(t.host).IsUnspecified() }

// inspection is the way to an inspected server.
type inspection struct {
	p    *Proxy
	o    origin
	next http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (in inspection) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := in.p.Inspector.Send(r, in.next)
	if _, isRefusal := errors.AsType[*approval.Refusal](err); isRefusal {
		in.logRefusal(err.Error())
	}
	return resp, err
}

// logRefusal notes the reason alone for the agent, since a rule that opens the host would not help.
func (in inspection) logRefusal(why string) {
	in.p.busy.RLock()
	defer in.p.busy.RUnlock()
	if in.p.ctx.Err() == nil {
		_ = in.p.Gate.Refuse(in.o.question(), why) // it returns the refusal, and the request is not sent either way
		in.p.note(why)
	}
}
