package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"chock/internal/config"
	"chock/internal/sandbox"
	_ "chock/internal/testutil/rapidseed"
)

// newServer is a stdio server of protocol 2026-07-28 alone, which lets its tool list be cached for an hour.
// From the first request for which hangs is true, that start of it answers nothing.
func newServer(t *testing.T, hangs func(start int, method string) bool) *Server {
	results := map[string]string{
		"server/discover": `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`,
		"initialize":      `"error":{"code":-32601,"message":"no such method"}`,
		"tools/list":      `"result":{"tools":[{"name":"work","inputSchema":{"type":"object"}}],"ttlMs":3600000}`,
		"tools/call":      `"result":{"content":[{"type":"text","text":"done"}]}`,
	}
	starts := 0
	run := func(_ context.Context, cmd sandbox.Command) (sandbox.Status, error) {
		starts++
		cmd.OnFirstRead()
		hung := false
		for lines := bufio.NewScanner(cmd.Stdin); lines.Scan(); {
			var request struct {
				ID     json.RawMessage
				Method string
			}
			if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
				return sandbox.Status{}, err
			}
			hung = hung || hangs(starts, request.Method)
			if !hung && request.ID != nil {
				_, _ = fmt.Fprintf(cmd.Stdout, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, results[request.Method])
			}
		}
		return sandbox.Status{}, nil
	}
	s := &Server{
		MCPServer: config.MCPServer{Name: "new", Command: []string{"new"}, Seconds: 1},
		Host:      Host{Run: run, Opened: func(bool) error { return nil }},
	}
	t.Cleanup(s.Close)
	return s
}

func TestAHungServerWithACachedToolListIsRestarted(t *testing.T) {
	t.Parallel()
	s := newServer(t, func(start int, method string) bool { return start == 1 && method == "tools/call" })
	if err := s.List(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Call(t.Context(), "work", []byte("{}")); err == nil {
		t.Fatal("the hung server answered")
	}
	if answer, err := s.Call(t.Context(), "work", []byte("{}")); err != nil || answer.Text != "done" {
		t.Fatal(answer, err)
	}
}

func TestASlowNewServerIsNotTakenForAnOlderOne(t *testing.T) {
	t.Parallel()
	s := newServer(t, func(start int, _ string) bool { return start == 1 })
	if err := s.List(t.Context()); err != nil || len(s.Tools) != 1 {
		t.Fatal(s.Tools, err)
	}
}

func TestOnlyMessagesPassHoweverTheOutputIsSplit(t *testing.T) {
	const message = `{"jsonrpc":"2.0","id":1,"result":{}}`
	good := []string{message, message + "\r", "  " + message}
	noise := []string{
		"", "a banner", "[info] ready", "{broken", "{}", message + " and more", "sent " + message,
		`{"level":30,"msg":"ready"}`, `{"id":1,"method":"GET","error":"none"}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		var output, want string
		for _, line := range rapid.SliceOf(rapid.SampledFrom(slices.Concat(good, noise))).Draw(t, "lines") {
			output += line + "\n"
			if slices.Contains(good, line) {
				want += message + "\n"
			}
		}
		var got strings.Builder
		filter := &messages{to: &got, link: &connection{}}
		for piece := range slices.Chunk([]byte(output), rapid.IntRange(1, 100).Draw(t, "size")) {
			if _, err := filter.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if got.String() != want {
			t.Fatalf("got %q, want %q", got.String(), want)
		}
	})
}
