package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
)

// Listed is a model that a server says it has.
type Listed struct {
	ID string
	// The window, under the names of Anthropic, vLLM and OpenRouter.
	MaxInputTokens int `json:"max_input_tokens"`
	MaxModelLen    int `json:"max_model_len"`
	ContextLength  int `json:"context_length"`
}

// Window is the model's window, or 0 if the server did not say.
func (l Listed) Window() int { return cmp.Or(l.MaxInputTokens, l.MaxModelLen, l.ContextLength) }

func get[T any](ctx context.Context, c *Client, url string, patience time.Duration) (T, *failure) {
	var answer T
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	resp, err := c.do(ctx, http.MethodGet, url, nil)
	if err != nil {
		return answer, connectionFailure(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return answer, serverFailure(c.readError(resp))
	}
	if json.NewDecoder(io.LimitReader(resp.Body, MaxReply)).Decode(&answer) != nil {
		return answer, &failure{class: wrongAddress, err: errors.New("the answer is not the JSON that was expected")}
	}
	return answer, nil
}

func (c *Client) list(ctx context.Context, patience time.Duration) ([]Listed, *failure) {
	path := "/models"
	if c.provider.Kind == config.Anthropic {
		path = "/v1/models?limit=1000"
	}
	answer, f := get[struct{ Data []Listed }](ctx, c, c.provider.URL()+path, patience)
	return answer.Data, f
}

// ErrNoList means that a server answers, but does not list its models.
var ErrNoList = errors.New("the server does not list its models")

// Models asks the server what it serves.
func (c *Client) Models(ctx context.Context) ([]Listed, error) {
	models, f := c.list(ctx, 15*time.Second)
	switch {
	case f == nil:
		return models, nil
	case f.class == wrongAddress:
		return nil, ErrNoList
	}
	return nil, c.explain(f)
}

// TryKey checks the credential: for free by listing models where the server
// can, else with the shortest of requests to model.
func (c *Client) TryKey(ctx context.Context, model string) error {
	if _, err := c.Models(ctx); !errors.Is(err, ErrNoList) {
		return err
	}
	body := Formats[c.provider.Kind].Encode(chat.Request{
		Setup:    chat.Setup{Origin: chat.Origin{Model: cmp.Or(model, "default")}, MaxOutput: 16},
		Messages: []chat.Message{{Role: chat.User, Text: "Say OK."}},
	})
	if _, f := c.attempt(ctx, body, func(string) {}); f != nil && f.class != rateLimited && f.class != rejected {
		return c.explain(f)
	}
	return nil
}

// RunningWindow returns the window that a local server really runs model with, or 0.
func (c *Client) RunningWindow(ctx context.Context, model string) int {
	const patience = time.Second
	if !c.provider.Local() {
		return 0
	}
	root := strings.TrimSuffix(c.provider.URL(), "/v1")
	llama, f := get[struct {
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}](ctx, c, root+"/props?autoload=false&model="+url.QueryEscape(model), patience)
	if llama.Settings.Window > 0 || f != nil && errors.Is(f.err, context.DeadlineExceeded) {
		return llama.Settings.Window
	}
	ollama, _ := get[struct {
		Models []struct {
			Name   string
			Window int `json:"context_length"`
		}
	}](ctx, c, root+"/api/ps", patience)
	for _, m := range ollama.Models {
		if m.Name == model || m.Name == model+":latest" {
			return m.Window
		}
	}
	listed, _ := c.list(ctx, patience)
	for _, m := range listed {
		if m.ID == model {
			return m.Window()
		}
	}
	return 0
}
