package claudecode

import (
	"encoding/json"

	"chock/internal/provider"
)

// leastTokens is a low estimate of what the provider must count of a request: the system prompt, the tools that are
// not deferred, and the newest message's text. The API may be asked to clear or summarise all that lies between.
func leastTokens(body []byte) int {
	var req struct {
		System json.RawMessage
		Tools  []struct {
			Description string
			Schema      json.RawMessage `json:"input_schema"`
			Deferred    bool            `json:"defer_loading"`
		}
		Messages []struct{ Content json.RawMessage }
	}
	_ = json.Unmarshal(body, &req) // a field of another shape only makes the estimate lower
	tokens := contentTokens(req.System)
	for _, tool := range req.Tools {
		if !tool.Deferred {
			tokens += provider.TextTokens(tool.Description) + provider.TextTokens(string(tool.Schema))
		}
	}
	if n := len(req.Messages); n > 0 {
		tokens += contentTokens(req.Messages[n-1].Content)
	}
	return tokens
}

// contentTokens estimates a string, or the text among a list of blocks.
func contentTokens(content json.RawMessage) (tokens int) {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return provider.TextTokens(text)
	}
	var blocks []block
	_ = json.Unmarshal(content, &blocks) // as above
	for _, b := range blocks {
		tokens += provider.TextTokens(b.Text)
	}
	return tokens
}
