package webfetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/config/trust"
)

// Engine is the operator's search engine.
type Engine struct {
	config.Search
	Key config.Credential
}

// Hit is one result of a search.
type Hit struct{ Title, URL, Words string }

const mostHits = 10

// Find returns the best hits.
func (e Engine) Find(ctx context.Context, query string) ([]Hit, error) {
	body, err := e.ask(ctx, query)
	if err != nil {
		return nil, err
	}
	type result struct{ Title, URL, Content, Description string }
	var answer struct {
		Type    string
		Results []result
		Web     struct{ Results []result }
	}
	if json.Unmarshal(body, &answer) != nil || answer.Results == nil &&
		answer.Type != "search" && answer.Web.Results == nil {
		return nil, fmt.Errorf("the answer is not that of a %s engine; check .web_search in config.zon", e.Kind)
	}
	var hits []Hit
	for _, r := range append(answer.Results, answer.Web.Results...) {
		if e.Kind == config.Brave { // it marks the matches in HTML
			r.Title = FromHTML(r.Title, nil)
			r.Content = FromHTML(r.Description, nil)
		}
		hits = append(hits, Hit{text.Flatten(r.Title, 200), text.Flatten(r.URL, 1000), text.Flatten(r.Content, 600)})
		if len(hits) == mostHits {
			break
		}
	}
	return hits, nil
}

func (e Engine) ask(ctx context.Context, query string) ([]byte, error) {
	const timeout = 30 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the engine did not answer within %v", timeout))
	defer cancel()
	address := e.URL() + "/search?format=json&q="
	header := "Authorization"
	key := "Bearer " + e.Key.Secret
	if e.Kind == config.Brave {
		address = fmt.Sprintf("%s/res/v1/web/search?count=%d&q=", strings.TrimSuffix(e.URL(), "/res/v1"), mostHits)
		header = "X-Subscription-Token"
		key = e.Key.Secret
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+url.QueryEscape(query), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "chock")
	if e.Key.Secret != "" {
		req.Header.Set(header, key)
	}
	resp, err := trust.Transport.RoundTrip(req) // it follows no redirect, which would carry the key along
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	defer resp.Body.Close()
	// A refusal's body is left out, as it may echo the key.
	switch status := resp.StatusCode; {
	case status == http.StatusOK:
		return readBody(resp)
	case status == http.StatusTooManyRequests:
		return nil, errors.New("the engine is rate limiting; wait before the next search")
	case status == http.StatusForbidden && e.Kind == config.SearXNG:
		return nil, errors.New("the engine answered 403; its settings.yml must list json under search.formats")
	default:
		return nil, fmt.Errorf("the engine answered %d; check .web_search in config.zon, and its key", status)
	}
}
