package provider

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/sessionlog"
	"chock/internal/standin"
)

// localServer is a stand-in on loopback that has these pages.
func localServer(t *testing.T, pages map[string]string) *standin.Server {
	server := standin.Start()
	t.Cleanup(server.Close)
	for path, body := range pages {
		server.Page(path, body)
	}
	return server
}

func providerAt(server *standin.Server, wire standin.Wire) config.Provider {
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
	req.Images, req.Tools = true, []chat.ToolDef{{Name: "grep", Schema: []byte("{}")}}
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
		"another's vLLM":    {"m", pages{"/v1/models": `{"data":[{"id":"m"},{"id":"x","owned_by":"vllm"}]}`}, chat.Unknown},
		"vLLM":              {"m", pages{"/v1/models": `{"data":[{"id":"m","owned_by":"vllm"}]}`}, chat.Free},
		"llama.cpp":         {"m", pages{"/props": `{"default_generation_settings":{"n_ctx":32768}}`}, chat.Free},
		"llama.cpp's list":  {"m", pages{"/v1/models": `{"data":[{"id":"m","owned_by":"llamacpp"}]}`}, chat.Free},
		"LM Studio":         {"m", pages{"/api/v0/models": `{"data":[{"id":"m","compatibility_type":"gguf"}]}`}, chat.Free},
		"Ollama":            {"m", pages{"/api/ps": noModels}, chat.Free},
		"Ollama's cloud":    {"m:120b-cloud", pages{"/api/ps": noModels}, chat.Unknown},
		"its cloud, renamed": {"m", pages{
			"/api/ps": noModels, "/api/tags": `{"models":[{"name":"m:latest","remote_host":"https://ollama.com:443"}]}`,
		}, chat.Unknown},
		"a price of 0": {"gratis", nil, chat.Free},
		"a price":      {"dear", pages{"/api/ps": noModels}, chat.Priced},
	} {
		server := localServer(t, c.pages)
		for _, wire := range standin.Wires {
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
		p := config.Provider{Kind: config.OpenAICompat, BaseURL: address, Builtin: true}
		if got := atLocalAddress(p); got != want {
			t.Errorf("%s: got %v, want %v", address, got, want)
		}
	}
}

func TestNoCurrentModelIsDearerThanAnUnpricedTurn(t *testing.T) {
	superseded := []string{"claude-opus-4-20250514", "claude-opus-4-1-20250805", "gpt-5.4-pro", "gpt-5.5-pro"}
	usage := chat.Usage{Input: 1e6, Output: 1e6, CacheRead: 1e6, CacheWrite: 1e6}
	gateway := config.Provider{Kind: config.OpenAICompat, BaseURL: "http://127.0.0.1/v1"}
	var dearest float64
	for _, vendor := range vendors(gateway) {
		for _, m := range vendor.Models {
			if !slices.Contains(superseded, m.ID) {
				dearest = max(dearest, Lookup(gateway, m.ID, nil).Price.Cost(usage))
			}
		}
	}
	if got := sessionlog.DearestCost(usage); got != dearest {
		t.Fatalf("sessionlog.DearestCost is %v, and the catalogue's dearest model costs %v", got, dearest)
	}
}

func TestOllamasServerErrorNamesItsWindow(t *testing.T) {
	server := localServer(t, map[string]string{"/api/ps": `{"models":[]}`})
	m := choose(t, providerAt(server, standin.Completions), "m")
	server.Page("/api/ps", `{"models":[{"name":"m:latest","context_length":4096}]}`) // the request loads the model
	server.Play(standin.Fail(500, "api_error", "no user query found in messages"))
	err := send(t, m, chat.Message{Role: chat.User, Text: "task"})
	if !errors.Is(err, chat.ErrTooLong) || len(server.Requests()) != 1 || m.Window() != 4096 {
		t.Fatalf("got %v after %d requests, with a window of %d", err, len(server.Requests()), m.Window())
	}
	if !strings.Contains(err.Error(), "4096") || !strings.Contains(err.Error(), "OLLAMA_CONTEXT_LENGTH") {
		t.Fatalf("the window or its setting is missing from: %v", err)
	}
}
