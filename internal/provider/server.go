package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
)

// Listed is a model that a server says it has.
type Listed struct {
	ID      string
	OwnedBy string `json:"owned_by"`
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
