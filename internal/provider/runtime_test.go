package provider

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// localServer is a stand-in on loopback that has these pages.
func localServer(t *testing.T, pages map[string]string) *fakemodel.Server {
	server := fakemodel.Start()
	t.Cleanup(server.Close)
	for path, body := range pages {
		server.Page(path, body)
	}
	return server
}

func providerAt(server *fakemodel.Server, wire fakemodel.Wire) config.Provider {
	return config.Provider{Name: "p", Kind: config.Kind(wire), BaseURL: server.URL + "/v1", Token: "sk-secret"}
}

func choose(t *testing.T, p config.Provider, model string, prices ...config.Price) *Model {
	operator := config.Operator{Providers: []config.Provider{p}, Prices: prices}
	m, err := Choose(t.Context(), operator, config.Dirs{}, Choice{Provider: p.Name, Model: model}, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	m.client.sleep = func(context.Context, time.Duration) error { return nil }
	return m
}

func send(t *testing.T, m *Model, messages ...chat.Message) error {
	req := chat.Request{Setup: m.Setup(), Messages: messages}
	req.Images = true
	req.Tools = []chat.ToolDef{{Name: "grep", Schema: []byte("{}")}}
	_, err := m.Reply(t.Context(), req, chat.Stream{
		Text:  func(string) {},
		Retry: func(int, int, time.Duration, string) error { return nil },
	})
	return err
}

func TestOnlyARuntimeOrAPriceOfZeroIsFree(t *testing.T) {
	type pages = map[string]string
	const noModels = `{"models":[]}`
	for name, c := range map[string]struct {
		model string
		pages pages
		want  chat.Billing
	}{
		"a silent gateway":  {"m", nil, chat.Unknown},
		"a listing gateway": {"m", pages{"/v1/models": `{"data":[{"id":"m","owned_by":"openai"}]}`}, chat.Unknown},
		"a catch-all":       {"m", pages{"/props": "{}", "/api/ps": "{}", "/api/tags": "<html>"}, chat.Unknown},
		"another's vLLM": {"m",
			pages{"/v1/models": `{"data":[{"id":"m"},{"id":"x","owned_by":"vllm"}]}`}, chat.Unknown},
		"vLLM":             {"m", pages{"/v1/models": `{"data":[{"id":"m","owned_by":"vllm"}]}`}, chat.Free},
		"llama.cpp":        {"m", pages{"/props": `{"default_generation_settings":{"n_ctx":32768}}`}, chat.Free},
		"llama.cpp's list": {"m", pages{"/v1/models": `{"data":[{"id":"m","owned_by":"llamacpp"}]}`}, chat.Free},
		"LM Studio": {"m",
			pages{"/api/v0/models": `{"data":[{"id":"m","compatibility_type":"gguf"}]}`}, chat.Free},
		"Ollama":         {"m", pages{"/api/ps": noModels}, chat.Free},
		"Ollama's cloud": {"m:120b-cloud", pages{"/api/ps": noModels}, chat.Unknown},
		"its cloud, renamed": {"m", pages{
			"/api/ps": noModels, "/api/tags": `{"models":[{"name":"m:latest","remote_host":"https://ollama.com:443"}]}`,
		}, chat.Unknown},
		"a price of 0": {"gratis", nil, chat.Free},
		"a price":      {"dear", pages{"/api/ps": noModels}, chat.Priced},
	} {
		server := localServer(t, c.pages)
		for _, wire := range fakemodel.Wires {
			prices := []config.Price{{Model: "gratis"}, {Model: "dear", Output: 1}}
			m := choose(t, providerAt(server, wire), c.model, prices...)
			if got, _ := m.Bill(&chat.Usage{}); got != c.want {
				t.Errorf("%s on %s is %s, want %s", name, wire, got, c.want)
			}
		}
	}
}

func TestOllamasOwnServiceIsNotLocal(t *testing.T) {
	for address, want := range map[string]bool{"https://ollama.com/v1": false, "http://gpu-box:11434/v1": true} {
		p := config.Provider{Kind: config.OpenAICompat, Name: "ollama", BaseURL: address, Builtin: true}
		if got := atLocalAddress(p); got != want {
			t.Errorf("%s: got %v, want %v", address, got, want)
		}
	}
}

func TestNoCurrentModelIsDearerThanAnUnpricedTurn(t *testing.T) {
	usage := chat.Usage{Input: 1000, Output: 1000, CacheRead: 1000, CacheWrite: 1000}
	var dearest float64
	for m := range catalog.SoldBy(slices.Collect(maps.Keys(catalog.DefaultsOf))...) {
		name := catalog.Parse(m.ID)
		firstCurrent, known := map[string]catalog.Version{
			"claude": {5},
			"gpt":    {6},
			"gemini": {3},
			"grok":   {4},
		}[name.Line()]
		specialist := strings.Contains(m.ID, "cyber")
		if price := m.Traits().Price; known && !specialist && !firstCurrent.After(name.Version) && price != nil {
			dearest = max(dearest, price.Cost(usage))
		}
	}
	if got := sessionlog.DearestCost(usage); math.Abs(got-dearest) > 1e-9 {
		t.Fatalf("sessionlog.DearestCost is %v, and the catalogue's dearest model costs %v", got, dearest)
	}
}

func TestOllamasServerErrorNamesItsWindow(t *testing.T) {
	server := localServer(t, map[string]string{"/api/ps": `{"models":[]}`})
	m := choose(t, providerAt(server, fakemodel.Completions), "m")
	server.Page("/api/ps", `{"models":[{"name":"m:latest","context_length":4096}]}`) // the request loads the model
	server.Play(fakemodel.Fail(500, "api_error", "no user query found in messages"))
	err := send(t, m, chat.Message{Role: chat.User, Text: "task"})
	if !errors.Is(err, chat.ErrTooLong) || len(server.Requests()) != 1 || m.Window() != 4096 {
		t.Fatalf("got %v after %d requests, with a window of %d", err, len(server.Requests()), m.Window())
	}
	if !strings.Contains(err.Error(), "4096") || !strings.Contains(err.Error(), "OLLAMA_CONTEXT_LENGTH") {
		t.Fatalf("the window or its setting is missing from: %v", err)
	}
}
