package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"chock/internal/policy"
	"chock/internal/sandbox/toolchain"
)

// Loopback is a sandbox's own network.
type Loopback interface {
	Listen(ip []byte, port uint16) (*os.File, error)
	Connect(ip []byte, port uint16) (*os.File, error)
}

// forwardedPort is an address in the sandbox on which Chock listens.
type forwardedPort struct {
	at    netip.AddrPort
	serve func(net.Listener)
}

// planPorts opens the proxy's own port, and the loopback ports that a rule or a
// registry names, because programs use no proxy for those.
func (p *Proxy) planPorts() {
	add := func(t target, serve func(net.Listener)) {
		for _, ip := range t.loopback() {
			if at := netip.AddrPortFrom(ip, uint16(t.port)); !slices.ContainsFunc(p.forwarded,
				func(d forwardedPort) bool { return d.at == at }) {
				p.forwarded = append(p.forwarded, forwardedPort{at, serve})
			}
		}
	}
	add(target{toolchain.ProxyHost, toolchain.ProxyPort}, func(l net.Listener) { p.serveHTTP(l, p.asProxy) })
	for o := range p.secrets {
		add(o.target, func(l net.Listener) { p.mirror().serveOrigin(l, o) })
	}
	for _, rule := range p.Gate.Bound().Rules() {
		t, ok := targetIn(rule.Action)
		if ok && t.loopback() != nil && !p.mirror().serves(origin{"http", t}) && p.Gate.Decide(complete(t.question())).
			Decision != policy.Deny {
			add(t, p.forwarder(t))
		}
	}
	for _, r := range p.list {
		add(r.target, func(l net.Listener) { p.mirror().serveOrigin(l, r.origin) })
	}
}

// Ports lists the sandbox's ports that Serve takes.
func (p *Proxy) Ports() (ports []int) {
	for _, d := range p.forwarded {
		ports = append(ports, int(d.at.Port()))
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Serve listens in the sandbox until Close.
func (p *Proxy) Serve(box Loopback) error {
	p.box = box
	for _, d := range p.forwarded {
		if err := d.listen(box); err != nil {
			return err
		}
	}
	return nil
}

func (d forwardedPort) listen(box Loopback) error {
	f, err := box.Listen(d.at.Addr().AsSlice(), d.at.Port())
	if err != nil && d.at.Addr().Is6() {
		return nil // a kernel need not have IPv6
	}
	var l net.Listener
	if err == nil {
		l, err = net.FileListener(f)
		_ = f.Close()
	}
	if err != nil {
		return fmt.Errorf("the proxy cannot listen on %s in the sandbox: %w", d.at, err)
	}
	go d.serve(limit(l))
	return nil
}

// OpenPort forwards the loopback port that a new rule names, if it names one.
func (p *Proxy) OpenPort(box Loopback, action policy.Pattern) error {
	t, ok := targetIn(action)
	if !ok || slices.Contains(p.Ports(), t.port) {
		return nil
	}
	for _, ip := range t.loopback() {
		d := forwardedPort{netip.AddrPortFrom(ip, uint16(t.port)), p.forwarder(t)}
		if err := d.listen(box); err != nil {
			return err
		}
		p.forwarded = append(p.forwarded, d)
	}
	return nil
}

func (p *Proxy) forwarder(t target) func(net.Listener) {
	return func(l net.Listener) {
		if o, isInspected := p.inspected(t); isInspected {
			p.mirror().serveOrigin(l, o)
			return
		}
		p.accept(l, func(in net.Conn) { p.forwardPort(in, t) })
	}
}

func (p *Proxy) accept(l net.Listener, handle func(net.Conn)) {
	defer context.AfterFunc(p.ctx, func() { _ = l.Close() })()
	for p.ctx.Err() == nil {
		conn, err := l.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, for now
			continue
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}

func (p *Proxy) forwardPort(in net.Conn, t target) {
	ctx, cancel := context.WithCancel(p.ctx)
	go awaitHangUp(ctx, in, cancel)
	r, err := p.admit(ctx, t)
	cancel()
	if err != nil {
		return
	}
	if out, err := p.dialer().direct(p.ctx, r); err != nil {
		_ = p.unreachable(t, err)
	} else {
		p.dialer().relay(in, out)
	}
}

// awaitHangUp withdraws a question that no program is waiting for any more.
func awaitHangUp(ctx context.Context, conn net.Conn, hungUp func()) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	for gone := 0; err == nil && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		err = raw.Control(func(fd uintptr) {
			gone, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: pollHangUp}}, 0)
		})
		if gone > 0 {
			hungUp()
		}
	}
}

// Publish lets the person reach a port of the sandbox on the host's loopback, until Close.
func (p *Proxy) Publish(box Loopback, port int) error {
	connect, err := p.Inward(box, port)
	if err != nil {
		return err
	}
	l, err := net.Listen("tcp", netip.AddrPortFrom(bothLoopbacks[0], uint16(port)).String())
	if err != nil {
		return fmt.Errorf("port %d cannot be published: %w; stop what uses it, or choose another",
			port, errors.Unwrap(err))
	}
	go p.accept(l, func(out net.Conn) {
		if in, err := connect(); err == nil {
			p.dialer().relay(out, in)
		}
	})
	return nil
}

// Inward returns the function that connects to a port of the sandbox, if that port may be published.
func (p *Proxy) Inward(box Loopback, port int) (connect func() (net.Conn, error), _ error) {
	if slices.Contains(p.Ports(), port) {
		return nil, fmt.Errorf("port %d cannot be published, because it leads out of the sandbox; choose another", port)
	}
	return func() (net.Conn, error) { return connectInside(box, bothLoopbacks, port) }, nil
}
