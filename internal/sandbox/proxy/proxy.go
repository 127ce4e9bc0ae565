// Package proxy is a sandbox's only way to the network.
//
// The proxy runs in Chock's own process, but listens on the sandbox's loopback. It asks the gate about each connection
// before it looks the name up. For a package registry it also terminates TLS, allows only downloads, and adds the
// user's credential, which therefore never enters the sandbox. It does the same for a host that a secret is for.
package proxy

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"

	"chock/internal/policy/approval"
	"chock/internal/sandbox/toolchain"
)

// Proxy serves one run.
type Proxy struct {
	Gate *approval.Gate
	// Inspector may be set before Serve.
	Inspector Inspector

	authority *Authority
	decisions
	registries
	secrets secrets
	// forwarded are the sandbox's ports that lead out, by the address inside.
	forwarded []forwardedPort
	// inside holds the addresses of the host names that lead back into box.
	inside map[string][]netip.Addr
	box    Loopback

	// own holds an http.Handler for each host name that the session answers itself.
	own sync.Map

	ctx  context.Context
	stop context.CancelFunc
	// busy is held, shared, by whatever may still log.
	busy sync.RWMutex

	roots func() *x509.CertPool
	// The ways out, which tests point at loopback.
	lookup   func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	upstream func(*http.Request) (*url.URL, error)
}

// New returns a proxy that listens nowhere yet.
func New(gate *approval.Gate, authority *Authority, host toolchain.Host, withheld ...Secret) *Proxy {
	p := &Proxy{
		Gate: gate, authority: authority, lookup: net.DefaultResolver.LookupNetIP,
		dial: (&net.Dialer{Timeout: connectTimeout}).DialContext, upstream: http.ProxyFromEnvironment,
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.answers = map[decisionKey]*decision{}
	p.roots = sync.OnceValue(func() *x509.CertPool {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		pool.AppendCertsFromPEM(host.Authorities)
		for _, path := range host.CAFiles {
			data, _ := os.ReadFile(path) // without it, the handshake names the error
			pool.AppendCertsFromPEM(data)
		}
		return pool
	})
	p.inside = host.ProxiedNames
	p.secrets = secretsOf(withheld)
	p.mirror().planRegistries(host.Registries)
	p.planPorts()
	return p
}

// Only returns a proxy that leads nowhere: all that is sent to it goes to a handler.
func Only(handler http.Handler) *Proxy {
	p := &Proxy{}
	p.ctx, p.stop = context.WithCancel(context.Background())
	at := netip.AddrPortFrom(netip.MustParseAddr(toolchain.ProxyHost), toolchain.ProxyPort)
	p.forwarded = []forwardedPort{{at, func(l net.Listener) { p.serveHTTP(l, handler.ServeHTTP) }}}
	return p
}

// Handle has plain HTTP requests for a host name answered by a handler, which does its own asking.
func (p *Proxy) Handle(host string, handler http.Handler) { p.own.Store(host, handler) }

// Close ends every connection. Nothing is logged after it returns.
func (p *Proxy) Close() {
	p.stop()
	p.busy.Lock()
	defer p.busy.Unlock()
}

var silent = log.New(io.Discard, "", 0)

// serveHTTP serves until the proxy closes.
func (p *Proxy) serveHTTP(l net.Listener, handler http.HandlerFunc) {
	server := &http.Server{
		Handler:     handler,
		ErrorLog:    silent,
		BaseContext: func(net.Listener) context.Context { return p.ctx },
	}
	defer context.AfterFunc(p.ctx, func() { _ = server.Close() })()
	_ = server.Serve(l)
}

// asProxy takes what a program sends to the proxy that its variables name.
func (p *Proxy) asProxy(w http.ResponseWriter, r *http.Request) {
	t, err := targetOf(r.URL)
	handler, isOwn := p.own.Load(r.URL.Host)
	watched, isInspected := p.inspected(t)
	switch {
	case isOwn:
		p.busy.RLock()
		defer p.busy.RUnlock()
		if p.ctx.Err() == nil {
			handler.(http.Handler).ServeHTTP(w, r)
		}
	case strings.HasSuffix(r.URL.Hostname(), ".chock.invalid"):
		http.Error(w, "Chock: this session cannot reach the project's remotes", http.StatusForbidden)
	case err != nil:
		http.Error(w, "Chock's proxy: "+err.Error(), http.StatusBadRequest)
	case p.inside[t.host] != nil:
		p.turnBack(w, r, t)
	case r.Method != http.MethodConnect:
		p.mirror().request(w, r, origin{r.URL.Scheme, t})
	case p.mirror().serves(origin{"https", t}), p.secrets[origin{"https", t}] != nil:
		if conn := hijack(w); conn != nil {
			p.mirror().serveOrigin(newSingle(conn), origin{"https", t})
		}
	case p.secrets[origin{"http", t}] != nil: // Node's clients ask for a tunnel for plain HTTP too
		if conn := hijack(w); conn != nil {
			p.mirror().serveOrigin(newSingle(conn), origin{"http", t})
		}
	case isInspected:
		if conn := hijack(w); conn != nil {
			p.mirror().serveOrigin(newSingle(conn), watched)
		}
	default:
		p.tunnel(w, r, t)
	}
}

func hijack(w http.ResponseWriter) net.Conn {
	conn, rw, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // the next read shows a failure
	return buffered{conn, io.MultiReader(io.LimitReader(rw, int64(rw.Reader.Buffered())), conn)}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request, t target) {
	route, err := p.admit(r.Context(), t)
	var out net.Conn
	if err == nil {
		out, err = p.dialer().tunnelTo(r.Context(), route)
	}
	if err != nil {
		p.fail(w, t, err)
		return
	}
	defer out.Close()
	if in := hijack(w); in != nil {
		p.dialer().relay(in, out)
	}
}

// fail answers the program, and tells the agent too, since few programs show a proxy's error message.
func (p *Proxy) fail(w http.ResponseWriter, t target, err error) {
	status := http.StatusForbidden
	if !refused(err) {
		status = http.StatusBadGateway
		err = p.unreachable(t, err)
	}
	http.Error(w, "Chock: "+err.Error(), status)
}

func (p *Proxy) unreachable(t target, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its URL may be a signed one
	}
	if err = fmt.Errorf("%s cannot be reached: %w", t, err); !errors.Is(err, context.Canceled) {
		p.note(err.Error())
	}
	return err
}

// forward passes on one request to a host that the policy opens.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, o origin) {
	route, err := p.admit(r.Context(), o.target)
	if err != nil {
		p.fail(w, o.target, err)
		return
	}
	transport := p.secrets.transport(o, p.transportFor(route, r.URL))
	if _, isInspected := p.inspected(o.target); isInspected {
		transport = inspection{p, o, transport}
	}
	(&httputil.ReverseProxy{
		Rewrite:       func(*httputil.ProxyRequest) {},
		Transport:     transport,
		ErrorLog:      silent,
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, o.target, err) },
	}).ServeHTTP(w, r)
}
