package provider

import (
	"context"
	"net/url"
	"strings"
	"sync"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
)

// Runtime is a program that runs models on the person's own hardware.
type Runtime string

// The runtimes that Chock recognises.
const (
	Ollama   Runtime = "Ollama"
	LlamaCpp Runtime = "llama.cpp"
	VLLM     Runtime = "vLLM"
	LMStudio Runtime = "LM Studio"
)

// windowSetting names what sets the runtime's window. For a server that is not recognised, it names them all.
func (r Runtime) windowSetting() string {
	settings := map[Runtime]string{
		Ollama:   "OLLAMA_CONTEXT_LENGTH for Ollama",
		LlamaCpp: "--ctx-size for llama.cpp",
		VLLM:     "--max-model-len for vLLM",
		LMStudio: "Context Length for LM Studio",
	}
	if r != "" {
		return settings[r]
	}
	return strings.Join([]string{settings[Ollama], settings[LlamaCpp], settings[VLLM], settings[LMStudio]}, ", ")
}

// Server holds what a server at a local address reports about itself. A gateway to a paid model reports none of this.
type Server struct {
	// props is llama.cpp's /props.
	props struct {
		Settings *struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	// loaded and pulled are Ollama's /api/ps and /api/tags.
	loaded, pulled ollamaList
	// studio is LM Studio's /api/v0/models.
	studio studioList
	listed []Listed
}

type ollamaList struct {
	Models []struct {
		Name       string
		Window     int    `json:"context_length"`
		RemoteHost string `json:"remote_host"`
	}
}

type studioList struct {
	Data []struct {
		ID     string
		Format string `json:"compatibility_type"`
		Window int    `json:"loaded_context_length"`
	}
}

// Inspect asks a server at a local address what it is, and waits a second at most. Any other server is not asked.
// Model is the one whose window is wanted.
func (c *Client) Inspect(ctx context.Context, model string) Server {
	const patience = time.Second
	var s Server
	if !atLocalAddress(c.provider) {
		return s
	}
	root := strings.TrimSuffix(c.provider.URL(), "/v1")
	var asking sync.WaitGroup
	// Each runtime answers only some of these, so a failure tells no more than an empty answer.
	props := root + "/props?autoload=false&model=" + url.QueryEscape(model)
	asking.Go(func() { getInto(ctx, c, props, patience, &s.props) })
	asking.Go(func() { getInto(ctx, c, root+"/api/ps", patience, &s.loaded) })
	asking.Go(func() { getInto(ctx, c, root+"/api/tags", patience, &s.pulled) })
	asking.Go(func() { getInto(ctx, c, root+"/api/v0/models", patience, &s.studio) })
	asking.Go(func() { s.listed, _ = c.list(ctx, patience) })
	asking.Wait()
	return s
}

func getInto[T any](ctx context.Context, c *Client, url string, patience time.Duration, answer *T) {
	if got, f := get[T](ctx, c, url, patience); f == nil {
		*answer = got
	}
}

// atLocalAddress holds for every wire format, since the runtimes speak the vendors' too.
func atLocalAddress(p config.Provider) bool {
	u, err := url.Parse(p.URL())
	if err != nil || strings.HasSuffix("."+strings.ToLower(u.Hostname()), ".ollama.com") { // Ollama's paid service
		return false
	}
	return p.Local() || config.Provider{Kind: config.OpenAICompat, BaseURL: p.URL()}.Local()
}

// Runtime is the program that runs model, or "" if the server has not shown that it runs the model itself.
func (s Server) Runtime(model string) Runtime {
	for _, m := range s.listed {
		switch {
		case m.ID == model && m.OwnedBy == "vllm":
			return VLLM
		case m.ID == model && m.OwnedBy == "llamacpp":
			return LlamaCpp
		}
	}
	for _, m := range s.studio.Data {
		if m.ID == model && m.Format != "" {
			return LMStudio
		}
	}
	switch {
	case s.props.Settings != nil:
		return LlamaCpp
	case (s.loaded.Models != nil || s.pulled.Models != nil) && !s.inOllamasCloud(model):
		return Ollama
	}
	return ""
}

// inOllamasCloud reports whether a local Ollama only passes the model's requests on.
func (s Server) inOllamasCloud(model string) bool {
	for _, m := range s.pulled.Models {
		if isOllamaName(m.Name, model) && m.RemoteHost != "" {
			return true
		}
	}
	_, tag, _ := strings.Cut(strings.ToLower(model), ":")
	return strings.HasSuffix(tag, "cloud")
}

func isOllamaName(name, model string) bool {
	return strings.EqualFold(name, model) || strings.EqualFold(name, model+":latest")
}

// Window is the one that the server really runs model with, or 0.
func (s Server) Window(model string) int {
	if settings := s.props.Settings; settings != nil && settings.Window > 0 {
		return settings.Window
	}
	for _, m := range s.loaded.Models {
		if isOllamaName(m.Name, model) {
			return m.Window
		}
	}
	for _, m := range s.studio.Data {
		if m.ID == model && m.Window > 0 {
			return m.Window
		}
	}
	for _, m := range s.listed {
		if m.ID == model {
			return m.Window
		}
	}
	return 0
}

// On returns the facts of a model that a runtime, or none, runs. One with no price is free on a runtime,
// except under a bundle's budget, since any server can claim to be one.
func (f Facts) On(runtime Runtime) Facts {
	if f.Billing == chat.Unknown && runtime != "" && !f.floor.unpriced {
		f.Billing = chat.Free
	}
	return f
}
