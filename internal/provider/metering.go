package provider

import (
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/wire"
)

// vendorHosts are the hosts of model providers that the catalogue has no vendor for. A * stands for any text.
var vendorHosts = []string{
	"chatgpt.com", "opencode.ai", "api.cerebras.ai", "api.z.ai", "ollama.com", "api.together.xyz", "api.fireworks.ai",
	"bedrock-runtime*.amazonaws.com", "bedrock-mantle*.api.aws", "*aiplatform.googleapis.com",
	"aiplatform*.rep.googleapis.com", "*.openai.azure.com", "*.services.ai.azure.com",
}

// IsVendorHost reports whether a host, in lower case, is known to serve models.
func IsVendorHost(host string) bool {
	return vendorAt[host] != "" || slices.ContainsFunc(vendorHosts, func(pattern string) bool {
		start, end, isWild := strings.Cut(pattern, "*")
		return host == pattern || isWild && strings.HasPrefix(host, start) && strings.HasSuffix(host, end)
	})
}

// Servers lists the addresses that the person's settings, their variables and the bundles give for providers.
func Servers(o config.Operator) (servers []*url.URL) {
	for _, p := range slices.Concat(o.Providers, config.Known()) {
		if address, err := url.Parse(p.URL()); err == nil {
			servers = append(servers, address)
		}
	}
	for _, b := range o.Bundles {
		for _, p := range b.Providers {
			servers = append(servers, p.BaseURL.URL())
		}
	}
	return servers
}

func (o Outgoing) endsIn(ends ...string) bool {
	path := strings.TrimRight(o.URL.Path, "/")
	return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(path, end) })
}

// IsFree reports whether the request has no model write anything.
func (o Outgoing) IsFree() bool {
	counts := o.endsIn("/messages/count_tokens", "/responses/input_tokens", ":countTokens")
	return o.OnlyAsks() || counts && o.isPlain()
}

// IsCountable reports whether the answer to the request will say what it used.
func (o Outgoing) IsCountable() bool {
	reports := o.Kind() != "" ||
		o.endsIn("/responses/compact", "/completions", "/embeddings", ":generateContent", ":streamGenerateContent")
	return reports && o.isPlain() && len(o.Models) > 0 && !o.Background
}

// isPlain reports whether every server would take the path's end for its end.
func (o Outgoing) isPlain() bool { return !strings.ContainsAny(o.URL.Path, `;?#%\`) }

// Kind is the wire format that the request's path belongs to, or "".
func (o Outgoing) Kind() config.Kind {
	switch {
	case o.endsIn("/messages"):
		return config.Anthropic
	case o.endsIn("/responses"):
		return config.OpenAI
	case o.endsIn("/chat/completions"):
		return config.OpenAICompat
	}
	return ""
}

// ReadAnswer reads another program's answer to its end, for what it cost. A stream that broke off before its count has
// its output estimated.
func (o Outgoing) ReadAnswer(body io.Reader) chat.Reply {
	var decoder wire.Decoder
	if format := Formats[o.Kind()]; format != nil {
		decoder = format.NewDecoder(func(string) {})
	}
	var told answerUsage
	size := 0
	for data, err := range wire.Events(body) {
		if err != nil {
			break
		}
		size += len(data)
		told.read(data)
		if decoder != nil {
			_, _ = decoder.Event(data) // the program sees a broken answer for itself
		}
	}
	_, _ = io.Copy(io.Discard, body)
	var reply chat.Reply
	finished := false
	if decoder != nil {
		reply, finished = decoder.Reply()
	}
	if reply.Usage == nil {
		reply.Usage = told.usage()
		reply.Cost = told.Usage.Cost
	} else if !finished {
		reply.Usage.Output = max(reply.Usage.Output, chat.Message{Parts: reply.Parts}.Size()/chat.BytesPerToken)
	}
	if reply.Usage == nil && len(reply.Parts) == 0 {
		reply.Usage = &chat.Usage{Output: size / chat.BytesPerToken}
	}
	return reply
}

// answerUsage is the count in an answer that is not a stream of a known format, in each vendor's words.
type answerUsage struct {
	Usage struct {
		Input      int      `json:"input_tokens"`
		Output     int      `json:"output_tokens"`
		CacheRead  int      `json:"cache_read_input_tokens"`
		CacheWrite int      `json:"cache_creation_input_tokens"`
		Prompt     int      `json:"prompt_tokens"`
		Completion int      `json:"completion_tokens"`
		Total      int      `json:"total_tokens"`
		Cost       *float64 `json:"cost"`
	}
	Gemini struct {
		Prompt int `json:"promptTokenCount"`
		Cached int `json:"cachedContentTokenCount"`
		Total  int `json:"totalTokenCount"`
	} `json:"usageMetadata"`
}

// read takes in an event, or a list of them. A later count replaces an earlier one.
func (a *answerUsage) read(data []byte) {
	var events []json.RawMessage
	if json.Unmarshal(data, &events) != nil {
		events = []json.RawMessage{data}
	}
	for _, event := range events {
		_ = json.Unmarshal(event, a) // a field of another shape leaves the rest
	}
}

func (a *answerUsage) usage() *chat.Usage {
	u := a.Usage
	g := a.Gemini
	sent := max(u.Input, u.Prompt, g.Prompt)
	if sent+u.CacheRead+u.CacheWrite <= 0 {
		return nil
	}
	return &chat.Usage{
		Input:      sent - g.Cached,
		Output:     max(u.Output, u.Completion, u.Total-sent, g.Total-sent),
		CacheRead:  u.CacheRead + g.Cached,
		CacheWrite: u.CacheWrite,
	}
}
