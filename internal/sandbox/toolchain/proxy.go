package toolchain

import (
	"fmt"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/net/publicsuffix"

	"chock/internal/sandbox"
)

// The proxy's address in a sandbox. The port is above those that the kernel hands out.
const (
	ProxyHost = "127.0.0.1"
	ProxyPort = 61080
)

func proxyURL() string { return fmt.Sprintf("http://%s:%d", ProxyHost, ProxyPort) }

// proxy points every program at the proxy.
func (f *finder) proxy() {
	const direct = "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
	url := proxyURL()
	for _, v := range [][2]string{{"HTTP_PROXY", url}, {"HTTPS_PROXY", url}, {"NO_PROXY", direct}} {
		f.setenv(v[0], v[1])
		f.setenv(strings.ToLower(v[0]), v[1])
	}
}

// nameMachine lets programs reach the sandbox by this machine's name. Debian gives that the second of these addresses.
func (h *Host) nameMachine() {
	if name, err := os.Hostname(); err == nil {
		h.Env = h.AddName(h.Env, name, netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.1.1"))
	}
}

// AddName lets programs reach a host name that stands for addresses in the sandbox, and returns env with that name in
// NO_PROXY. They read a name there as a suffix, so dev would cut off go.dev. A name that is also a top-level domain is
// left to the proxy instead.
func (h *Host) AddName(env []string, name string, addresses ...netip.Addr) []string {
	lower := strings.ToLower(name)
	if suffix, isPublic := publicsuffix.PublicSuffix("example." + lower); isPublic && suffix == lower {
		if h.ProxiedNames == nil {
			h.ProxiedNames = map[string][]netip.Addr{}
		}
		h.ProxiedNames[lower] = addresses
		return env
	}
	for _, variable := range []string{"NO_PROXY", "no_proxy"} {
		env = sandbox.WithEnv(env, variable+"="+sandbox.Getenv(env, variable)+","+name)
	}
	return env
}
