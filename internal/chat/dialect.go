package chat

import "strings"

// Thinking is a way of asking a model to think in the Messages API.
type Thinking string

// The ways of thinking.
const (
	// AdaptiveThinking lets the model decide how much to think, at an effort.
	AdaptiveThinking Thinking = "adaptive"
	// BudgetThinking gives the model a number of tokens to think in.
	BudgetThinking Thinking = "budget"
	// NoThinking is for a model that cannot think.
	NoThinking Thinking = "none"
)

// Names implements zon.Enum.
func (Thinking) Names() []string {
	return []string{string(AdaptiveThinking), string(BudgetThinking), string(NoThinking)}
}

// Dialect names what a model needs in Chat Completions beyond what every server takes.
type Dialect string

// The dialects.
const (
	// ClaudeDialect caches nothing without cache markers.
	ClaudeDialect Dialect = "claude"
	// GeminiDialect refuses a call that has no thought signature.
	GeminiDialect Dialect = "gemini"
	// DeepSeekDialect refuses a reply that comes back without its reasoning.
	DeepSeekDialect Dialect = "deepseek"
	// MistralDialect refuses a user message straight after a result.
	MistralDialect Dialect = "mistral"
)

// NeedsReasoning reports whether the API wants earlier reasoning back even when the history before it has changed.
func (s Setup) NeedsReasoning() bool {
	model := strings.ToLower(s.Model)
	return s.Dialect == GeminiDialect || s.Dialect == DeepSeekDialect || strings.Contains(model, "gemini") ||
		strings.Contains(model, "deepseek")
}
