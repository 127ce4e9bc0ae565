package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
)

// turnBack passes on a request for a name that is the sandbox's own. Nothing leaves the sandbox, so nobody is asked.
func (p *Proxy) turnBack(w http.ResponseWriter, r *http.Request, t target) {
	conn, err := connectInside(p.box, p.inside[t.host], t.port)
	if err != nil {
		hangUp(w, r, err)
	}
	defer conn.Close()
	if r.Method == http.MethodConnect {
		if in := hijack(w); in != nil {
			p.dialer().relay(in, conn)
		}
		return
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	(&httputil.ReverseProxy{
		Rewrite:       func(*httputil.ProxyRequest) {},
		Transport:     &http.Transport{DialContext: dial, DisableCompression: true},
		ErrorLog:      silent,
		FlushInterval: -1,
		ErrorHandler:  hangUp,
	}).ServeHTTP(w, r)
}

// hangUp ends a request with no answer. A script that waits for a server would take an error page for that server's.
func hangUp(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }

// connectInside connects to the first of the sandbox's addresses at which a port is open.
func connectInside(box Loopback, addresses []netip.Addr, port int) (net.Conn, error) {
	for _, ip := range addresses {
		if f, err := box.Connect(ip.AsSlice(), uint16(port)); err == nil {
			defer f.Close()
			return net.FileConn(f)
		}
	}
	return nil, fmt.Errorf("nothing listens on port %d in the sandbox", port)
}
