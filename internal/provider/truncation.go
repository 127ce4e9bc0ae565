package provider

import (
	"fmt"
	"unicode"

	"chock/internal/chat"
)

// largeRequest, in tokens, is the size above which a count of under half cannot be put down to a tokenizer or a
// chat template.
const largeRequest = 8000

// TextTokens is a low estimate of the tokens in a text. It counts characters and not bytes, and a run of one space
// or mark as one, because tokenizers pack those tightly.
func TextTokens(text string) int {
	var characters int
	var last rune
	for _, r := range text {
		if r != last || unicode.IsLetter(r) || unicode.IsDigit(r) {
			characters++
		}
		last = r
	}
	return characters / chat.BytesPerToken
}

// leastTokens is a low estimate of a request. It leaves out images and reasoning, which servers count as they please.
func leastTokens(req chat.Request) int {
	tokens := TextTokens(req.System)
	for _, tool := range req.Tools {
		tokens += TextTokens(tool.Description) + TextTokens(string(tool.Schema))
	}
	for _, m := range req.Messages {
		tokens += TextTokens(m.Text)
		for _, part := range m.Parts {
			tokens += TextTokens(part.Text)
			if part.Call != nil && chat.IsObject(part.Call.Args) { // other arguments are not sent
				tokens += TextTokens(part.Call.Args)
			}
		}
	}
	return tokens
}

// undercounts reports whether a server counted under half of so many tokens, cached ones included.
// A count of nothing is a server that does not count.
func (c *Client) undercounts(usage *chat.Usage, sent int) bool {
	return !c.provider.MiscountsTokens && usage != nil && usage.Sent() > 0 && usage.Sent() < sent/2
}

// CheckCount returns chat.ErrTruncated if the server's count shows that it dropped much of a request of so many tokens.
func (c *Client) CheckCount(usage *chat.Usage, sent int, runtime Runtime) error {
	if sent <= largeRequest || !c.undercounts(usage, sent) {
		return nil
	}
	return &chat.ProviderError{
		Class: chat.Other,
		Kind:  chat.ErrTruncated,
		Cause: fmt.Sprintf("provider %s counted %d tokens of about %d sent, "+
			"so the model did not see most of the request",
			c.provider.Name, usage.Sent(), sent),
		Remedy: fmt.Sprintf("raise the server's window (%s); if it only miscounts, "+
			"give the provider .miscounts_tokens = true in config.zon", runtime.windowSetting()),
	}
}
