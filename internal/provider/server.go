package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"chock/internal/chat"
	"chock/internal/config"
)

// listPatience bounds the wait for a list of models.
const listPatience = 15 * time.Second

func get[T any](ctx context.Context, c *Client, url string, patience time.Duration) (T, *failure) {
	var answer T
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	resp, err := c.do(ctx, http.MethodGet, url, nil, nil)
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
	if c.provider.Cloud != "" { // a cloud lists what it sells, if anything, and not what this account has deployed
		return nil, &failure{class: wrongAddress, err: ErrNoList}
	}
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
	models, f := c.list(ctx, listPatience)
	switch {
	case f == nil:
		return models, nil
	case f.class == wrongAddress:
		return nil, ErrNoList
	}
	return nil, c.explain(f)
}

// TryKey proves the credential with a call that needs it. Listing models is free, but proves nothing at a server that
// lists them for anyone, so there the call is the shortest of requests to model.
func (c *Client) TryKey(ctx context.Context, model string) error {
	listed, err := c.Models(ctx)
	if err != nil && !errors.Is(err, ErrNoList) {
		return err
	}
	if err == nil {
		anyone := NewClient(config.Operator{}, c.provider, config.Credential{})
		anyone.allowance = c.allowance
		if _, f := anyone.list(ctx, listPatience); f != nil && f.class == badKey {
			return nil
		}
	}
	names := []string{model}
	for _, l := range listed {
		names = append(names, l.ID)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return name != "" && c.Permit(name) == nil }); i >= 0 {
		model = names[i]
	}
	body := Formats[c.provider.Kind].Encode(shortest(c.provider, cmp.Or(model, "default")))
	if _, f := c.attempt(ctx, http.Header{}, body, func(string) {}); f != nil && f.class != rateLimited &&
		f.class != rejected {
		return c.explain(f)
	}
	return nil
}

// shortest is the least that a model can be asked.
func shortest(p config.Provider, model string) chat.Request {
	return chat.Request{
		Setup:    chat.Setup{Origin: chat.Origin{Model: spellFor(p, model)}, MaxOutput: 16},
		Messages: []chat.Message{{Role: chat.User, Text: "Say OK."}},
	}
}
