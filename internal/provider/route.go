package provider

import (
	"context"
	"io"
	"net/http"
	"strings"

	"chock/internal/config"
	"chock/internal/provider/anthropic"
	"chock/internal/provider/catalog"
)

// post sends a request for a reply to wherever the provider's platform takes one.
func (c *Client) post(ctx context.Context, header http.Header, body []byte) (*http.Response, error) {
	if c.provider.Kind == config.Anthropic && c.provider.Cloud == config.Bedrock {
		return c.postToBedrock(ctx, header, body)
	}
	routed, err := c.route(header, body)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, http.MethodPost, c.provider.URL()+routed.Path, header, routed.Body)
}

// route returns a request for a reply as the provider's platform wants it. It may change the header.
func (c *Client) route(header http.Header, body []byte) (anthropic.Routed, error) {
	switch p := c.provider; {
	case p.Kind != config.Anthropic:
	case p.Cloud == config.Vertex:
		return anthropic.ForVertex(body, p.CloudProject(), p.CloudRegion())
	case p.Cloud == config.Bedrock:
		return anthropic.ForBedrock(body, header, func(model string) string { return spellFor(p, model) })
	}
	return anthropic.Routed{Path: Formats[c.provider.Kind].Path(), Body: body}, nil
}

// postToBedrock calls InvokeModel. A gateway in front of Bedrock may offer only the Messages API, which a 404 shows.
func (c *Client) postToBedrock(ctx context.Context, header http.Header, body []byte) (*http.Response, error) {
	p := c.provider
	if !c.lacksInvoke.Load() {
		moved := header.Clone()
		routed, err := c.route(moved, body)
		if err != nil {
			return nil, err
		}
		resp, err := c.do(ctx, http.MethodPost, p.URL()+routed.Path, moved, routed.Body)
		if err != nil || resp.StatusCode != http.StatusNotFound || p.BaseURL == "" {
			return asEvents(resp), err
		}
		_ = resp.Body.Close()
	}
	resp, err := c.do(ctx, http.MethodPost,
		strings.TrimSuffix(p.URL(), "/anthropic")+"/anthropic/v1/messages", header, body)
	c.lacksInvoke.Store(err == nil && resp.StatusCode != http.StatusNotFound)
	return resp, err
}

func asEvents(resp *http.Response) *http.Response {
	if resp != nil && resp.Header.Get("Content-Type") == anthropic.BedrockStream {
		resp.Header.Set("Content-Type", "text/event-stream")
		resp.Body = struct {
			io.Reader
			io.Closer
		}{anthropic.FromBedrock(resp.Body), resp.Body}
	}
	return resp
}

// spellFor turns Anthropic's own name for a model into Bedrock's. Any other name is left as it is.
func spellFor(p config.Provider, model string) string {
	if !p.Cloud.IsAWS() || !strings.HasPrefix(model, "claude-") {
		return model
	}
	if p.Cloud == config.BedrockMantle {
		return "anthropic." + model
	}
	// A regional profile keeps the code in the part of the world that the region is in.
	profile := "global"
	switch region := p.CloudRegion(); {
	case strings.HasPrefix(region, "us-gov-"):
		profile = "us-gov"
	case region == "" || strings.HasPrefix(region, "us-"):
		profile = "us"
	case strings.HasPrefix(region, "eu-"):
		profile = "eu"
	case strings.HasPrefix(region, "ap-"):
		profile = "apac"
	}
	for m := range catalog.SoldBy(catalog.Bedrock) {
		if strings.HasPrefix(m.ID, profile+".anthropic.") && catalog.Canonical(m.ID) == catalog.Canonical(model) {
			return m.ID
		}
	}
	return profile + ".anthropic." + model
}
