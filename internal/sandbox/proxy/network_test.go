package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sandbox/toolchain"
	"chock/internal/sessionlog"
)

// internet is a proxy whose names and addresses all lead to one server on loopback.
type internet struct {
	*testing.T
	proxy  *Proxy
	client *http.Client
	server *httptest.Server

	mu               sync.Mutex
	lookedUp, served []string
}

var addresses = map[string]string{"inner.example.com": "10.0.0.8", "mapped.example.com": "::ffff:169.254.0.9"}

func newInternet(t *testing.T, registries []toolchain.Registry, rules ...string) *internet {
	n := &internet{T: t}
	gate := &approval.Gate{Log: func(...sessionlog.Body) error { return nil }}
	for _, written := range rules {
		rule, _ := policy.ParseRule(written)
		gate.Policy.Flags = append(gate.Policy.Flags, rule)
	}
	n.server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.record(&n.served, strings.TrimSpace(r.Host+r.URL.Path+" "+r.Header.Get("Authorization")))
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
	}))
	t.Cleanup(n.server.Close)
	authority, err := NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	n.proxy = New(gate, authority, toolchain.Host{Registries: registries})
	t.Cleanup(n.proxy.Close)
	roots := x509.NewCertPool()
	own, _ := x509.ParseCertificate(authority.Certificate)
	roots.AddCert(own)
	roots.AddCert(n.server.Certificate())
	n.proxy.roots = func() *x509.CertPool { return roots }
	n.proxy.upstream = func(*http.Request) (*url.URL, error) { return nil, nil }
	n.proxy.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		n.record(&n.lookedUp, host)
		found := []netip.Addr{netip.MustParseAddr("203.0.113.1")}
		if address, ok := addresses[host]; ok {
			found = append(found, netip.MustParseAddr(address))
		}
		return found, nil
	}
	n.proxy.dial = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", n.server.Listener.Addr().String())
	}
	front := httptest.NewServer(http.HandlerFunc(n.proxy.asProxy))
	t.Cleanup(front.Close)
	at, _ := url.Parse(front.URL)
	n.client = &http.Client{
		Transport: &http.Transport{
			Proxy:             http.ProxyURL(at),
			TLSClientConfig:   &tls.Config{RootCAs: roots},
			DisableKeepAlives: true,
		},
	}
	return n
}

func (n *internet) record(list *[]string, line string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	*list = append(*list, line)
}

func (n *internet) reaches(address string) bool {
	resp, err := n.client.Get(address)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func TestWhichRuleOpensWhichHost(t *testing.T) {
	for _, c := range []struct {
		rule, host string
		open       bool
	}{
		{"net.connect.com.example.*", "www.example.com", true},
		{"net.connect.com.example.*", "EXAMPLE.com:8443", true},
		{"net.connect.com.example", "example.com", true},
		{"net.connect.com.example", "www.example.com", false},
		{"net.connect.com.example.443", "example.com", true},
		{"net.connect.com.example.443", "example.com:22", false},
		{"net.connect.com.example.443", "443.example.com", false},
		{"net.connect.com.example.*", "inner.example.com", false},
		{"net.connect.com.example.inner.*", "inner.example.com", false},
		{"net.connect.*", "mapped.example.com", false},
		{"net.connect.com.example.inner", "inner.example.com", true},
		{"net.connect.com.example.inner.443", "inner.example.com", true},
	} {
		n := newInternet(t, nil, c.rule+"=allow")
		if got := n.reaches("https://" + c.host); got != c.open || len(n.proxy.TakeRefusals()) == 0 != c.open {
			t.Errorf("%s reaches %s: %v, want %v", c.rule, c.host, got, c.open)
		}
	}
}

func TestARefusedNameIsNotLookedUp(t *testing.T) {
	n := newInternet(t, nil)
	if n.reaches("https://data.example.com") || len(n.lookedUp) > 0 {
		t.Fatalf("looked up: %v", n.lookedUp)
	}
	if notes := n.proxy.TakeRefusals(); len(notes) != 1 || !strings.Contains(notes[0],
		"net.connect.com.example.data.443 was refused") {
		t.Fatal(notes)
	}
}

func TestACredentialGoesOnlyToItsRegistry(t *testing.T) {
	at, _ := url.Parse("https://inner.example.com/npm/")
	n := newInternet(t, []toolchain.Registry{{Action: toolchain.NpmRegistry, URL: at, Authorization: "secret"}},
		"net.registry.npm=allow")
	for path, open := range map[string]bool{
		"/npm/a": true,
		"/npm/b?to=https://files.example.com/b.tgz": true,
		"/npm/c?to=https://mapped.example.com/c":    false,
		"/npmx":                                     false,
		"/npm/%2e%2e/admin":                         false,
		"/npm/..;/admin":                            false,
		"/npm/%252e%252e/admin":                     false,
	} {
		if n.reaches("https://inner.example.com"+path) != open {
			t.Errorf("%s: want open to be %v", path, open)
		}
	}
	want := []string{
		"files.example.com/b.tgz", "inner.example.com/npm/a secret", "inner.example.com/npm/b secret",
		"inner.example.com/npm/c secret",
	}
	slices.Sort(n.served)
	if !slices.Equal(n.served, want) {
		t.Fatalf("served %q", n.served)
	}
}

func TestTheUsersOwnProxyIsUsed(t *testing.T) {
	n := newInternet(t, nil, "net.connect.com.example=allow")
	var asked []string
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.record(&asked, r.Host+" "+r.Header.Get("Proxy-Authorization"))
		out, _ := net.Dial("tcp", n.server.Listener.Addr().String())
		n.proxy.dialer().relay(hijack(w), out)
	}))
	defer company.Close()
	n.proxy.upstream = func(*http.Request) (*url.URL, error) {
		return url.Parse(strings.Replace(company.URL, "//", "//a:b@", 1))
	}
	n.proxy.lookup = func(context.Context, string, string) ([]netip.Addr, error) { return nil, io.EOF }
	n.proxy.dial = (&net.Dialer{}).DialContext
	if !n.reaches("https://example.com") || n.reaches("https://www.example.com") || !slices.Equal(asked,
		[]string{"example.com:443 Basic YTpi"}) {
		t.Fatal(asked)
	}
}

func TestPrivateAddresses(t *testing.T) {
	for address, want := range map[string]bool{
		"203.0.113.1":        false,
		"2001:db8::1":        false,
		"64:ff9b::cb00:7101": false,
		"64:ff9b::a00:1":     true,
		"0.0.0.0":            true,
		"127.9.9.9":          true,
		"::1":                true,
		"::":                 true,
		"172.16.0.1":         true,
		"100.100.0.1":        true,
		"169.254.0.1":        true,
		"fe80::1":            true,
		"fd00::1":            true,
		"::ffff:10.0.0.1":    true,
		"224.0.0.1":          true,
	} {
		if private(netip.MustParseAddr(address)) != want {
			t.Errorf("%s: want private to be %v", address, want)
		}
	}
}

// FuzzTarget checks that an action names one target, so that no host can borrow another's rule.
func FuzzTarget(f *testing.F) {
	for _, host := range []string{
		"example.com", "Example.COM.", "127.0.0.1", "127.1", "0x7f000001", "::ffff:1.2.3.4", "::1", "a..b", "*.com",
		"fe80::1%lo", "5432.localhost",
	} {
		f.Add(host, 443)
	}
	f.Fuzz(func(t *testing.T, host string, port int) {
		given, err := newTarget(host, fmt.Sprint(port))
		if err != nil {
			return
		}
		action := policy.Pattern(given.question().Action)
		if back, ok := targetIn(action); !ok || back != given || action.Check() != nil {
			t.Fatalf("%q has the action %s, which reads back as %v", host, action, back)
		}
	})
}
