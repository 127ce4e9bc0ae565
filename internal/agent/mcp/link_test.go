package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"chock/internal/config"
)

func TestAnAnswerPastTheLimitNamesItAndCostsOneCall(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "big"}, nil)
	for name, size := range map[string]int{"large": MaxMessage, "small": 5} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{
					Content: []sdk.Content{&sdk.TextContent{Text: strings.Repeat("a", size)}},
				}, nil
			})
	}
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer web.Close()
	s := &Server{MCPServer: config.MCPServer{Name: "big", URL: web.URL}, Host: Host{
		Reach:  func(context.Context, *url.URL) (http.RoundTripper, error) { return http.DefaultTransport, nil },
		Opened: func(bool) error { return nil },
	}}
	defer s.Close()
	if _, err := s.Call(t.Context(), "large", []byte("{}")); err == nil ||
		!strings.Contains(err.Error(), "limit of 16 MiB") {
		t.Fatal(err)
	}
	if answer, err := s.Call(t.Context(), "small", []byte("{}")); err != nil || answer.Text != "aaaaa" {
		t.Fatal(answer, err)
	}
}
