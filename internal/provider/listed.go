package provider

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
	"chock/internal/provider/wire"
)

// Listed is a model as a server describes it.
type Listed struct {
	ID, OwnedBy string
	catalog.Traits
}

// UnmarshalJSON reads the fields of every server that Chock knows. Servers use one name for values of different
// types, so a field that does not fit is passed over.
func (l *Listed) UnmarshalJSON(data []byte) error {
	var d description
	_ = json.Unmarshal(data, &d)
	*l = Listed{ID: d.ID, OwnedBy: d.OwnedBy}
	l.Window = max(cmp.Or(d.MaxInputTokens, d.MaxModelLen, d.TopProvider.ContextLength, d.ContextLength,
		d.ContextWindow, d.MaxContextLength), 0)
	l.MaxOutput = max(cmp.Or(d.MaxTokens, d.TopProvider.MaxCompletionTokens, d.MaxCompletionTokens), 0)
	l.Images = cmp.Or(d.Capabilities.ImageInput.Supported, d.Capabilities.Vision)
	if inputs := d.Architecture.InputModalities; inputs != nil {
		l.Images = new(slices.Contains(inputs, "image"))
	}
	l.Price = d.Pricing.price()
	l.Thinking, l.Efforts = d.anthropicThinking()
	if efforts := d.openRouterEfforts(); efforts != nil {
		l.Efforts = efforts
		l.DefaultEffort = d.Reasoning.DefaultEffort
	}
	return nil
}

type description struct {
	ID      string
	OwnedBy string `json:"owned_by"`

	// These are Anthropic's, apart from Vision, which is Mistral's.
	MaxInputTokens int `json:"max_input_tokens"`
	MaxTokens      int `json:"max_tokens"`
	Capabilities   struct {
		Vision     *bool
		ImageInput capability `json:"image_input"`
		Effort     struct{ Low, Medium, High, XHigh, Max capability }
		Thinking   struct {
			capability
			Types struct{ Adaptive, Enabled, Disabled capability }
		}
	}

	// These are OpenRouter's.
	ContextLength int `json:"context_length"`
	TopProvider   struct {
		ContextLength       int `json:"context_length"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
	} `json:"top_provider"`
	Architecture struct {
		InputModalities []string `json:"input_modalities"`
	}
	Parameters []string `json:"supported_parameters"`
	Reasoning  struct {
		Mandatory     bool
		DefaultEffort string   `json:"default_effort"`
		Efforts       []string `json:"supported_efforts"`
	}
	Pricing pricing

	// These are vLLM's, Groq's and Mistral's.
	MaxModelLen         int `json:"max_model_len"`
	ContextWindow       int `json:"context_window"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
	MaxContextLength    int `json:"max_context_length"`
}

type capability struct{ Supported *bool }

func (c capability) on() bool { return c.Supported != nil && *c.Supported }

func effortsWhere(takes func(effort string) bool) []string {
	return slices.DeleteFunc(config.Effort("").Names(), func(effort string) bool { return !takes(effort) })
}

func (d description) anthropicThinking() (chat.Thinking, []string) {
	thinking := d.Capabilities.Thinking
	levels := d.Capabilities.Effort
	switch {
	case thinking.Types.Adaptive.on():
		takes := map[string]capability{
			"none": thinking.Types.Disabled, "low": levels.Low, "medium": levels.Medium,
			"high": levels.High, "xhigh": levels.XHigh, "max": levels.Max,
		}
		return chat.AdaptiveThinking, effortsWhere(func(effort string) bool { return takes[effort].on() })
	case thinking.Types.Enabled.on():
		return chat.BudgetThinking, []string{"none", "low", "medium", "high"}
	case thinking.Supported != nil && !thinking.on():
		return chat.NoThinking, []string{}
	}
	return "", nil
}

func (d description) openRouterEfforts() []string {
	listed := d.Reasoning.Efforts
	switch {
	case listed == nil && d.Parameters == nil:
		return nil
	case listed == nil && !slices.Contains(d.Parameters, "reasoning"):
		return []string{}
	}
	return effortsWhere(func(effort string) bool {
		if effort == "none" {
			return !d.Reasoning.Mandatory
		}
		return listed == nil || slices.Contains(listed, effort)
	})
}

// pricing is OpenRouter's, in USD per token, written as strings.
type pricing struct {
	Prompt, Completion json.RawMessage
	CacheRead          json.RawMessage `json:"input_cache_read"`
	CacheWrite         json.RawMessage `json:"input_cache_write"`
	Overrides          []pricing
	Above              float64 `json:"min_prompt_tokens"`
}

func (p pricing) price() *catalog.Price {
	const unknown = -1 // which is also what OpenRouter gives for a router
	base := p.rates(catalog.Rates{Input: unknown, Output: unknown})
	if base.Input < 0 || base.Output < 0 {
		return nil
	}
	price := &catalog.Price{Rates: base}
	for _, override := range p.Overrides {
		if override.Above > 0 {
			price.Tiers = append(price.Tiers, catalog.Tier{Above: int(override.Above), Rates: override.rates(base)})
		}
	}
	slices.SortFunc(price.Tiers, func(a, b catalog.Tier) int { return a.Above - b.Above })
	return price
}

func (p pricing) rates(base catalog.Rates) catalog.Rates {
	perMillion := func(value json.RawMessage, otherwise float64) float64 {
		perToken, err := strconv.ParseFloat(wire.String(value), 64)
		if err != nil || !(perToken >= 0 && perToken < 1) {
			return otherwise
		}
		return math.Round(perToken*1e12) / 1e6
	}
	input := perMillion(p.Prompt, base.Input)
	return catalog.Rates{
		Input:      input,
		Output:     perMillion(p.Completion, base.Output),
		CacheRead:  perMillion(p.CacheRead, cmp.Or(base.CacheRead, input)),
		CacheWrite: perMillion(p.CacheWrite, cmp.Or(base.CacheWrite, input)),
	}
}
