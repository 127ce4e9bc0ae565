package provider

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"

	"chock/internal/config"
	"chock/internal/provider/auth"
)

// Hold returns a provider that needs none of this machine's files or variables, for a session on another.
// A .token_command runs here. A cloud's own sign-in stays behind, so the other machine uses its own.
func Hold(ctx context.Context, p config.Provider, dirs config.Dirs) (config.Provider, error) {
	credential, err := p.Credential(dirs)
	if err != nil {
		return p, err
	}
	header, err := p.Header()
	if err != nil {
		return p, err
	}
	if credential, err = auth.Settle(ctx, credential); err != nil {
		return p, err
	}
	switch {
	case p.Cloud.IsAWS():
		p.Region = auth.AWSRegion(ctx, p)
	case p.Cloud == config.Vertex:
		p.Region = p.CloudRegion()
		p.Project = p.CloudProject()
	}
	p.Token = ""
	p.TokenEnv = ""
	p.TokenFile = ""
	p.TokenCommand = nil
	p.Headers = nil
	p.Held = &config.Held{Credential: credential, Header: header}
	return p, nil
}

// LoopbackAddress returns the provider's host and port if they mean this machine, and otherwise "".
func LoopbackAddress(p config.Provider) string {
	u, err := url.Parse(p.URL())
	if err != nil {
		return ""
	}
	name := strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
	ip := net.ParseIP(name)
	if !ip.IsLoopback() && !ip.IsUnspecified() && name != "localhost" && !strings.HasSuffix(name, ".localhost") {
		return ""
	}
	return config.HostPort(u)
}

// transportFor returns what carries a provider's requests.
func transportFor(p config.Provider) http.RoundTripper {
	if p.Held == nil || p.Held.Dial == nil {
		return transport
	}
	return &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return p.Held.Dial(ctx) },
	}
}
