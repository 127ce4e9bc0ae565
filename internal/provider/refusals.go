package provider

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/wire"
)

// refusals remembers what a server has said that it does not take, so that later requests leave it out.
// No catalogue is right about every model behind every gateway, but a 400 names what it objects to.
type refusals struct {
	mu        sync.Mutex
	omit      []string
	maxOutput int
	dialect   chat.Dialect
}

// apply returns the setup without what has been refused.
func (r *refusals) apply(setup chat.Setup) chat.Setup {
	r.mu.Lock()
	defer r.mu.Unlock()
	setup.Omit = slices.Clone(r.omit)
	setup.Notes = setup.Notes && !slices.Contains(r.omit, wire.Display)
	if r.maxOutput > 0 {
		setup.MaxOutput = min(setup.MaxOutput, r.maxOutput)
	}
	if r.dialect != "" {
		setup.Dialect = r.dialect
	}
	return setup
}

// learn reads a rejection of a request that had this setup. It returns what will be done differently, or "" if the
// rejection is not about a setting.
func (r *refusals) learn(sent chat.Setup, kind config.Kind, err error) (change string) {
	failure, ok := errors.AsType[*chat.ProviderError](err)
	if !ok || !errors.Is(err, chat.ErrRejected) {
		return ""
	}
	said := strings.ToLower(failure.Cause)
	r.mu.Lock()
	defer r.mu.Unlock()
	if limit := outputLimit(said, sent.MaxOutput); limit > 0 {
		r.maxOutput = limit
		return "asking for at most " + strconv.Itoa(limit) + " output tokens"
	}
	if dialect := demandedDialect(said); dialect != "" && dialect != sent.Dialect && kind == config.OpenAICompat {
		r.dialect = dialect
		return "keeping to the rules of " + string(dialect)
	}
	for _, option := range options(sent, kind) {
		if option.sent && containsAny(said, option.words...) && !slices.Contains(sent.Omit, option.field) {
			r.omit = append(r.omit, option.field)
			return "leaving out " + option.field
		}
	}
	return ""
}

// option is a field that a request can do without, and the phrases with which a server refuses it.
type option struct {
	field string
	sent  bool
	words []string
}

func options(s chat.Setup, kind config.Kind) []option {
	thinks := kind == config.Anthropic && (s.Thinking != "" || s.Reasoning != "")
	return []option{
		{wire.Display, s.Notes, []string{"display", "anthropic-beta", "beta flag"}},
		{wire.Effort, s.Reasoning != "",
			[]string{"effort", "output_config", "does not support thinking", "parameter: 'reasoning'"}},
		{wire.Thinking, thinks,
			[]string{"thinking.type", "adaptive", "budget_tokens", "thinking: ", "must start with a thinking block"}},
		{wire.CacheControl, kind == config.Anthropic || s.Dialect == chat.ClaudeDialect, []string{"cache_control"}},
		{wire.StreamOptions, kind == config.OpenAICompat, []string{"stream_options"}},
		{wire.MaxTokens, kind != config.Anthropic && s.MaxOutput > 0, []string{"max_tokens", "max_output_tokens"}},
	}
}

func demandedDialect(said string) chat.Dialect {
	switch {
	case strings.Contains(said, "missing") && containsAny(said, "thought_signature", "thought signature"):
		return chat.GeminiDialect
	case strings.Contains(said, "reasoning_content") && containsAny(said, "missing", "passed back"):
		return chat.DeepSeekDialect
	case strings.Contains(said, "role 'user' after role 'tool'"):
		return chat.MistralDialect
	}
	return ""
}

var wholeNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d{4,7}\b`) })

// outputLimit returns the output limit that a refusal names, or 0. Servers phrase it freely, so this takes the largest
// number in the message that is below the requested bound.
func outputLimit(said string, bound int) (limit int) {
	if !containsAny(said, "max_tokens", "max_output_tokens", "max_completion_tokens", "maxtokens", "maximum tokens") {
		return 0
	}
	for _, digits := range wholeNumber().FindAllString(said, -1) {
		if n, _ := strconv.Atoi(digits); n < bound {
			limit = max(limit, n)
		}
	}
	return limit
}

// rejection returns the part of the conversation that a server's error message blames, if any.
func rejection(said string) error {
	said = strings.ToLower(said)
	switch {
	case containsAny(said, "signature", "thinking", "reasoning", "encrypted"):
		return chat.ErrReasoningRejected
	case containsAny(said, "image", "vision", "multimodal", "mmproj"):
		return chat.ErrImageRejected
	}
	return chat.ErrRejected
}

func containsAny(s string, args ...string) bool {
	return slices.ContainsFunc(args, func(word string) bool { return strings.Contains(s, word) })
}
