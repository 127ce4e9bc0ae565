package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/catalog"
)

// entry is a model as the list describes it.
type entry struct {
	Provider  string `json:"litellm_provider"`
	Mode      string
	Window    int  `json:"max_input_tokens"`
	MaxOutput int  `json:"max_output_tokens"`
	Tools     bool `json:"supports_function_calling"`
	Images    bool `json:"supports_vision"`

	Reasons       bool     `json:"supports_reasoning"`
	Adaptive      bool     `json:"supports_adaptive_thinking"`
	AlwaysThinks  bool     `json:"thinking_always_on"`
	Levels        []string `json:"reasoning_effort_levels"`
	DefaultEffort string   `json:"default_reasoning_effort"`
	None          bool     `json:"supports_none_reasoning_effort"`
	Minimal       bool     `json:"supports_minimal_reasoning_effort"`
	Low           *bool    `json:"supports_low_reasoning_effort"`
	XHigh         bool     `json:"supports_xhigh_reasoning_effort"`
	Max           bool     `json:"supports_max_reasoning_effort"`
	Ceiling       string   `json:"bedrock_output_config_effort_ceiling"`
}

var (
	// unwanted matches the models that cannot do an agent's work, and the variants that only repeat another.
	unwanted = regexp.MustCompile(`^ft:|audio|search|robotics|computer-use|voxtral|beta|-exp-|gemma|learnlm|safeguard`)
	// onBedrock matches a Claude model, alone or in one of the common inference profiles.
	onBedrock = regexp.MustCompile(`^((us|eu|apac|global)\.)?anthropic\.claude-[a-z]+-\d[^@]*$`)
)

// convert returns an entry as the catalogue has it, or nil traits if it is not wanted there.
func convert(key string, raw json.RawMessage) (catalog.Model, *catalog.Traits) {
	var e entry
	// The list starts with a sample whose values are prose.
	if json.Unmarshal(raw, &e) != nil || !e.Tools || e.Window == 0 || e.Mode != "chat" && e.Mode != "responses" {
		return catalog.Model{}, nil
	}
	m := catalog.Model{Vendor: catalog.Vendor(e.Provider), ID: strings.TrimPrefix(key, e.Provider+"/")}
	_, known := catalog.DefaultsOf[m.Vendor]
	switch {
	case e.Provider == "bedrock_converse" && onBedrock.MatchString(key):
		m.Vendor = catalog.Bedrock
	case !known || m.Vendor == catalog.OpenRouter || unwanted.MatchString(m.ID):
		return m, nil
	}
	traits := &catalog.Traits{
		Window: e.Window, MaxOutput: e.MaxOutput, Images: &e.Images,
		Efforts: e.efforts(m), DefaultEffort: e.DefaultEffort, Price: price(raw),
	}
	if catalog.Parse(m.ID).IsClaude() {
		traits.Thinking = e.thinking()
	}
	return m, traits
}

func (e entry) thinking() chat.Thinking {
	switch {
	case e.Adaptive:
		return chat.AdaptiveThinking
	case e.Reasons:
		return chat.BudgetThinking
	}
	return chat.NoThinking
}

func (e entry) efforts(m catalog.Model) []string {
	isClaude := catalog.Parse(m.ID).IsClaude()
	switch {
	case e.Levels != nil:
		return e.Levels
	case !e.Reasons:
		return []string{}
	case !isClaude && m.Vendor != catalog.OpenAI && m.Vendor != catalog.Gemini:
		return nil // the list does not say
	}
	takes := map[string]bool{
		"none":    e.None || isClaude && !e.AlwaysThinks,
		"minimal": e.Minimal && !isClaude,
		"low":     e.Low == nil || *e.Low,
		"medium":  true,
		"high":    true,
		"xhigh":   e.XHigh,
		"max":     e.Max,
	}
	efforts := slices.DeleteFunc(config.Effort("").Names(), func(name string) bool { return !takes[name] })
	if i := slices.Index(efforts, e.Ceiling); i >= 0 {
		return efforts[:i+1]
	}
	return efforts
}

// price reads the fields by name, because each tier's threshold is a part of its fields' names.
func price(raw json.RawMessage) *catalog.Price {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(raw, &fields) // it was decoded as an object already
	rates := func(suffix string, base catalog.Rates) catalog.Rates {
		perMillion := func(name string) float64 {
			var perToken float64
			_ = json.Unmarshal(fields[name+suffix], &perToken) // a missing rate stays 0
			return math.Round(perToken*1e12) / 1e6
		}
		input := perMillion("input_cost_per_token")
		return catalog.Rates{
			Input:      input,
			Output:     cmp.Or(perMillion("output_cost_per_token"), base.Output),
			CacheRead:  cmp.Or(perMillion("cache_read_input_token_cost"), input),
			CacheWrite: cmp.Or(perMillion("cache_creation_input_token_cost"), input),
		}
	}
	p := catalog.Price{Rates: rates("", catalog.Rates{})}
	if p.Input == 0 { // the list has 0 for a model with no published price
		return nil
	}
	for name := range fields {
		var thousands int
		_, err := fmt.Sscanf(name, "input_cost_per_token_above_%dk_tokens", &thousands)
		if err == nil && strings.HasSuffix(name, "k_tokens") {
			p.Tiers = append(p.Tiers, catalog.Tier{
				Above: thousands * 1000,
				Rates: rates(fmt.Sprintf("_above_%dk_tokens", thousands), p.Rates),
			})
		}
	}
	slices.SortFunc(p.Tiers, func(a, b catalog.Tier) int { return a.Above - b.Above })
	return &p
}
