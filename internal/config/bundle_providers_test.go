package config

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"
)

func TestAnAddressCoversOnlyWhatIsBelowIt(t *testing.T) {
	const allowed = Address("HTTPS://LLM.example.com:443/team/")
	for address, want := range map[string]bool{
		"https://llm.example.com/team":                     true,
		"https://LLM.Example.COM./team/v1/messages?beta=1": true,
		"https://llm.example.com:0443/team/model/a%2Fb":    true,
		"http://llm.example.com/team/v1":                   false,
		"http://llm.example.com:443/team/v1":               false,
		"https://llm.example.com:8443/team/v1":             false,
		"https://llm.example.com.evil.example/team/v1":     false,
		"https://evil-llm.example.com/team/v1":             false,
		"https://llm.example.com@evil.example/team/v1":     false,
		"https://user@llm.example.com/team/v1":             false,
		"https://llm.example.com/teams/v1":                 false,
		"https://llm.example.com/Team/v1":                  false,
		"https://llm.example.com/team%2Fv1":                false,
		"https://llm.example.com/team/../other/v1":         false,
		"https://llm.example.com/team/%2e%2E/other":        false,
		"https://llm.example.com/team/..%2Fother":          false,
		"https://llm.example.com/team/%252e%252e/other":    false,
		"https://llm.example.com/team/..;x/other":          false,
		`https://llm.example.com/team/..\other`:            false,
		"https://llm.example.com/other?/team/":             false,
	} {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if got := allowed.Covers(u); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}

func TestABundleThatCouldBeMisreadIsRefused(t *testing.T) {
	load := func(fields string) ([]Bundle, error) {
		path := filepath.Join(t.TempDir(), "org.zon")
		if err := os.WriteFile(path, []byte(".{ "+fields+" }"), 0o600); err != nil {
			t.Fatal(err)
		}
		return LoadBundles(path)
	}
	bundles, err := load(`.providers = .{}, .budget = .{ .per_day = 5 }`)
	if err != nil {
		t.Fatal(err)
	}
	if b := bundles[len(bundles)-1]; b.Providers == nil || b.MaxCost() != nil || *b.PerDay() != 5 {
		t.Errorf("got %+v", b)
	}
	for _, fields := range []string{
		`.providers = .{ .{ .models = .{ "m" } } }`,
		`.providers = .{ .{ .base_url = "api.example.com" } }`,
		`.providers = .{ .{ .base_url = "https://*.example.com" } }`,
		`.providers = .{ .{ .base_url = "https://example.com/*" } }`,
		`.providers = .{ .{ .base_url = "https://example.com/a/.." } }`,
		`.providers = .{ .{ .base_url = "https://me@example.com" } }`,
		`.providers = .{ .{ .base_url = "https://example.com", .models = .{} } }`,
		`.providers = .{ .{ .base_url = "https://example.com", .models = .{ "*-mini" } } }`,
		`.prices = .{ .{ .model = "m", .input = -1, .output = 1 } }`,
		`.budget = .{}`,
		`.budget = .{ .per_day = -1 }`,
		`.audit = .{ .keep_days = -1 }`,
	} {
		if _, err := load(fields); err == nil {
			t.Errorf("%s was taken", fields)
		}
	}
}
