package provider

import (
	"errors"
	"strings"
	"testing"

	"chock/internal/chat"
	"chock/internal/testutil/fakemodel"
)

var longTask = chat.Message{Role: chat.User, Text: strings.Repeat("Keep every one of these rules in mind. ", 2000)}

func TestOnlyAServerThatDropsTextIsStopped(t *testing.T) {
	says := func(text string, times int) []chat.Message {
		return []chat.Message{{Role: chat.User, Text: strings.Repeat(text, times)}}
	}
	var images []chat.Message
	for range 10 {
		image := &chat.Image{MediaType: "image/png", Data: []byte("x")}
		images = append(images, chat.Message{Role: chat.User, Text: "Look.", Image: image})
	}
	for name, c := range map[string]struct {
		messages []chat.Message
		counted  int
		stopped  bool
	}{
		"most is dropped":       {[]chat.Message{longTask}, 4096, true},
		"over half is counted":  {[]chat.Message{longTask}, 10_000, false},
		"a small request":       {says("Keep these rules in mind. ", 1000), 100, false},
		"images that cost few":  {images, 900, false},
		"padding":               {says("x"+strings.Repeat(" ", 100)+strings.Repeat("-", 100), 1000), 5000, false},
		"three bytes to a rune": {says("ภาษาไทย", 10_000), 20_000, false},
	} {
		for _, wire := range fakemodel.Wires {
			server := localServer(t, nil)
			server.Play(fakemodel.Step{Text: "Done.", Input: c.counted})
			err := send(t, choose(t, providerAt(server, wire), "m"), c.messages...)
			if c.stopped && !errors.Is(err, chat.ErrTruncated) || !c.stopped && err != nil {
				t.Errorf("%s on %s: %v", name, wire, err)
			}
		}
	}
}

func TestCachedTokensAndMissingCountsStopNothing(t *testing.T) {
	for _, usage := range []string{
		`{"prompt_tokens":19000,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":18900}}`,
		`{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":18900}}`,
		`{"prompt_tokens":0,"completion_tokens":5}`,
		`null`,
	} {
		server := localServer(t, nil)
		last := `data: {"choices":[],"usage":` + usage + "}\n\n"
		server.Play(fakemodel.Step{Body: deltas(`{"content":"Done."}`) + finish + last})
		if err := send(t, choose(t, providerAt(server, fakemodel.Completions), "m"), longTask); err != nil {
			t.Errorf("%s: %v", usage, err)
		}
	}
}
