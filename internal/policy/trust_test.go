package policy

import (
	"testing"

	"pgregory.net/rapid"
)

func TestAnUntrustedProjectCanOnlyTighten(t *testing.T) {
	requests := []Request{
		{Action: "env.KEY"}, {Action: "workspace.bind..env"}, {Action: WorkspaceApply}, {Action: NixBuild},
		{Action: "device.usb.1"},
		{Action: "git.push"}, {Action: "mcp.db.connect"}, {
			Action: "net.connect.example.com.443",
			Host:   "net.connect.example.com",
		},
		{Action: "net.connect.localhost.5432", Host: "net.connect.localhost", Private: true},
	}
	rule := rapid.Custom(func(t *rapid.T) Rule {
		return Rule{
			Action: rapid.SampledFrom([]Pattern{"", "env.*", "env.KEY", "workspace.*", "workspace.bind.*", "net.*",
				"net.connect.localhost", "net.connect.localhost.*",
				"net.connect.localhost.5432", "nix.*", "device.*", "git.*", "mcp.*"}).Draw(t, "action"),
			Decision: rapid.SampledFrom([]Decision{Allow, Allow, AgentReview, Ask, Deny}).Draw(t, "decision"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		p := Policy{Project: rapid.SliceOf(rule).Draw(t, "rules")}
		req := rapid.SampledFrom(requests).Draw(t, "request")
		v := p.Decide(req)
		if (Policy{}).Decide(req).Decision.Stricter(v.Decision) {
			t.Fatalf("%v allows %v", v, req)
		}
		p.Trusted = []string{req.Action}
		for _, r := range p.Project {
			if p.NeedsTrust(r) {
				p.Trusted = append(p.Trusted, r.String())
			}
		}
		if trusted := p.Decide(req); trusted.Untrusted || v.Decision.Stricter(trusted.Decision) != v.Untrusted {
			t.Fatalf("trust turns %v into %v", v, trusted)
		}
	})
}
