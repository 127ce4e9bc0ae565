package provider

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
	"chock/internal/testutil/fakemodel"
)

// redirected takes every request to one loopback server, whatever its host.
type redirected struct {
	to   *url.URL
	gets *atomic.Int32
}

func (r redirected) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet {
		r.gets.Add(1)
	}
	req = req.Clone(req.Context())
	req.URL.Scheme = r.to.Scheme
	req.URL.Host = r.to.Host
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
}

// vendorServer stands in at the vendors' own addresses, and counts the pages that are asked for.
func vendorServer(t *testing.T, pages map[string]string) (*fakemodel.Server, *atomic.Int32) {
	server := localServer(t, pages)
	gets := new(atomic.Int32)
	usual := transport
	address, _ := url.Parse(server.URL)
	transport = redirected{address, gets}
	t.Cleanup(func() { transport = usual })
	return server, gets
}

// The pages have the fields of ModelInfo in anthropic-sdk-go 1.84.0, and of Model in OpenRouter's Python SDK 1.3.277.
const (
	anthropicsPage = `{"id":"claude-lyric-9","type":"model","max_input_tokens":2000000,"max_tokens":48000,"capabilities":{"image_input":{"supported":true},
		"effort":{"supported":true,"low":{"supported":true},"high":{"supported":true},"max":{"supported":true}},
		"thinking":{"supported":true,"types":{"adaptive":{"supported":true},"disabled":{"supported":false}}}}}`
	openRoutersPage = `{"data":[{"id":"acme/next","context_length":300000,"top_provider":{"max_completion_tokens":70000},
		"architecture":{"input_modalities":["text","image"]},"supported_parameters":["tools","reasoning"],
		"pricing":{"prompt":"0.000002","completion":"0.000008","input_cache_read":"0.0000002"}}]}`
)

func TestAModelThatNoCatalogueHasGetsItsRealAbilities(t *testing.T) {
	for _, c := range []struct {
		provider    config.Provider
		model, sent string
		window      int
		billing     chat.Billing
	}{
		{config.Provider{Kind: config.Anthropic}, "claude-lyric-9",
			`"max_tokens":32000,"stream":true,"thinking":{"type":"adaptive"`, 2_000_000, chat.Unknown},
		// OpenAI's list holds names alone, so the model is taken for its newest relative.
		{config.Provider{Kind: config.OpenAI}, "gpt-7-sol", `"effort":"medium"`, factsOf(config.OpenAI, "gpt-6.2-sol").
			Window, chat.Unknown},
		{config.Provider{Kind: config.OpenAICompat, BaseURL: "https://openrouter.ai/api/v1"}, "acme/next",
			`"reasoning_effort":"high"`, 300_000, chat.Priced},
	} {
		t.Run(c.model, func(t *testing.T) {
			server, _ := vendorServer(t,
				map[string]string{"/v1/models/claude-lyric-9": anthropicsPage, "/api/v1/models": openRoutersPage})
			c.provider.Name = "p"
			c.provider.Token = "sk-secret"
			m := choose(t, c.provider, c.model)
			if err := send(t, m, chat.Message{Role: chat.User, Text: "task"}); err != nil {
				t.Fatal(err)
			}
			billing, cost := m.Bill(&chat.Usage{Input: 1e6, CacheRead: 1e6})
			if m.facts().Catalogued || m.Window() != c.window || !m.Setup().Images || billing != c.billing ||
				billing == chat.Priced && cost != 2.2 {
				t.Errorf("got a window of %d, %+v, and %v at %v", m.Window(), m.Setup(), billing, cost)
			}
			if body := string(server.Requests()[0].Body); !strings.Contains(body, c.sent) {
				t.Errorf("sent %s", body)
			}
		})
	}
}

func TestTheProvidersReportIsKeptOnDisk(t *testing.T) {
	_, gets := vendorServer(t, map[string]string{"/v1/models/claude-lyric-9": anthropicsPage})
	operator := config.Operator{Providers: []config.Provider{{Name: "p", Kind: config.Anthropic, Token: "sk-secret"}}}
	dirs := config.Dirs{Cache: t.TempDir()}
	for range 2 {
		m, err := Choose(t.Context(), operator, dirs, Choice{Model: "claude-lyric-9"}, func(string) {})
		if err != nil || m.Window() != 2_000_000 || gets.Load() != 1 {
			t.Fatalf("got %v after %d requests", err, gets.Load())
		}
	}
}

func factsOf(kind config.Kind, model string) Facts {
	return Lookup(config.Operator{}, config.Provider{Kind: kind}, model, catalog.Traits{})
}

func TestACloudsSpellingFindsItsModel(t *testing.T) {
	gateway := config.Provider{Kind: config.Anthropic, BaseURL: "https://gateway.example.com"}
	for spelling, plain := range map[string]string{
		"us.anthropic.claude-sonnet-4-5-20250929-v1:0": "claude-sonnet-4-5",
		"anthropic/claude-sonnet-5.5":                  "claude-sonnet-5-5",
		"claude-haiku-4-5@20251001":                    "claude-haiku-4-5",
	} {
		got := Lookup(config.Operator{}, gateway, spelling, catalog.Traits{})
		want := factsOf(config.Anthropic, plain)
		if !got.Catalogued || got.MaxOutput != want.MaxOutput || got.Thinking != want.Thinking ||
			got.Billing != chat.Priced {
			t.Errorf("%s: got %+v, want %+v", spelling, got, want)
		}
	}
}

func TestConfigWinsOverTheProviderAndTheProviderOverTheCatalogue(t *testing.T) {
	operator := config.Operator{
		Models: []config.Model{{Model: "claude-sonnet-5-5", ContextTokens: 111, Images: new(false)}},
	}
	got := Lookup(operator, config.Provider{Kind: config.Anthropic}, "claude-sonnet-5-5",
		catalog.Traits{Window: 222, MaxOutput: 333})
	if got.Window != 111 || *got.Images || got.MaxOutput != 333 || got.Thinking != chat.AdaptiveThinking {
		t.Fatalf("got %+v", got)
	}
}

func TestALongContextCostsMore(t *testing.T) {
	facts := factsOf(config.OpenAI, catalog.DefaultsOf[catalog.OpenAI].Coding)
	_, short := facts.Bill(&chat.Usage{Input: 100_000})
	if _, long := facts.Bill(&chat.Usage{Input: 500_000}); long <= 5*short {
		t.Fatalf("five times the tokens cost %v against %v", long, short)
	}
}

func TestAModelGetsOnlyAnEffortThatItTakes(t *testing.T) {
	for _, c := range []struct {
		kind                config.Kind
		model, wanted, sent string
	}{
		{config.Anthropic, "", "",
			`"max_tokens":32000,"stream":true,"thinking":{"type":"adaptive","display":"updates"}`},
		{config.Anthropic, "", "max", `"max_tokens":64000`},
		{config.Anthropic, "claude-fable-5", "none", `"output_config":{"effort":"low"}`}, // it always thinks
		{config.Anthropic, "claude-sonnet-4-6", "xhigh",
			`"thinking":{"type":"adaptive"},"output_config":{"effort":"high"}`},
		{config.Anthropic, "claude-sonnet-4-6", "none", `"thinking":{"type":"disabled"}`},
		{config.Anthropic, "claude-haiku-4-5", "high", `"thinking":{"type":"enabled","budget_tokens":`},
		{config.OpenAI, "gpt-5.4-pro", "none", `"effort":"medium"`},
		{config.OpenAI, "house-model", "max", `"effort":"max"`},
	} {
		t.Run(c.model+" "+c.wanted, func(t *testing.T) {
			server := localServer(t, nil)
			p := providerAt(server, fakemodel.Wire(c.kind))
			p.Reasoning = config.Effort(c.wanted)
			err := send(t, choose(t, p, c.model), chat.Message{Role: chat.User, Text: "task"})
			if body := string(server.Requests()[0].Body); err != nil || !strings.Contains(body, c.sent) {
				t.Errorf("sent %s, %v", body, err)
			}
		})
	}
}
