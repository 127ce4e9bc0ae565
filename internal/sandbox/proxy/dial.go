package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"
)

const connectTimeout = 30 * time.Second

// dialer opens the connections that the gate has allowed.
type dialer struct {
	p *Proxy
}

func (p *Proxy) dialer() dialer { return dialer{p} }

// upstreamFor returns the user's own proxy for the target, if they have one.
func (dl dialer) upstreamFor(t target) (*url.URL, error) {
	return dl.p.upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: t.String()}})
}

func (dl dialer) tunnelTo(ctx context.Context, r route) (net.Conn, error) {
	upstream, err := dl.upstreamFor(r.target)
	if err != nil {
		return nil, err
	}
	if upstream != nil {
		return dl.through(ctx, upstream, r.target)
	}
	return dl.direct(ctx, r)
}

// direct tries each address, and shares the time between them.
func (dl dialer) direct(ctx context.Context, r route) (conn net.Conn, err error) {
	err = fmt.Errorf("%s has no address", r.host)
	for _, ip := range r.addresses {
		ctx, cancel := context.WithTimeout(ctx, max(connectTimeout/time.Duration(len(r.addresses)), 2*time.Second))
		conn, err = dl.p.dial(ctx, "tcp", netip.AddrPortFrom(ip.Unmap(), uint16(r.port)).String())
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

func (dl dialer) through(ctx context.Context, upstream *url.URL, t target) (net.Conn, error) {
	at, err := targetOf(upstream)
	if err != nil || upstream.Scheme != "http" && upstream.Scheme != "https" {
		return nil, errors.New("HTTPS_PROXY must name an http:// or https:// proxy")
	}
	conn, err := dl.p.dial(ctx, "tcp", at.String())
	if err != nil {
		return nil, err
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: at.host, RootCAs: dl.p.roots()})
	}
	req := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: t.String()},
		Host:   t.String(),
		Header: http.Header{},
	}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization",
			"Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	in := bufio.NewReader(conn)
	err = cmp.Or(conn.SetDeadline(time.Now().Add(connectTimeout)), req.Write(conn))
	if err == nil {
		var resp *http.Response
		//nolint:bodyclose // the body is the tunnel
		if resp, err = http.ReadResponse(in, req); err == nil && resp.StatusCode != http.StatusOK {
			err = fmt.Errorf("your own proxy answered %d", resp.StatusCode)
		}
	}
	if err == nil {
		err = conn.SetDeadline(time.Time{})
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return buffered{conn, in}, nil
}

// buffered is a connection from which some bytes have been read ahead.
type buffered struct {
	net.Conn
	in io.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.in.Read(p) }

func closeWrite(conn net.Conn) {
	if b, ok := conn.(buffered); ok {
		conn = b.Conn
	}
	if half, ok := conn.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		_ = conn.Close()
	}
}

// relay copies both ways until both are done, or the proxy closes.
func (dl dialer) relay(a, b net.Conn) {
	both := func() {
		_ = a.Close()
		_ = b.Close()
	}
	defer both()
	defer context.AfterFunc(dl.p.ctx, both)()
	var ways sync.WaitGroup
	for _, way := range [][2]net.Conn{{a, b}, {b, a}} {
		ways.Go(func() {
			if _, err := io.Copy(way[0], way[1]); err != nil {
				both()
			}
			closeWrite(way[0])
		})
	}
	ways.Wait()
}
