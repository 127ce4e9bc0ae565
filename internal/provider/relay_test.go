package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"chock/internal/config"
)

func TestARelayedAnswerDoesNotEchoTheKey(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "you sent ", r.Header.Get("X-Api-Key"))
	}))
	defer echo.Close()
	for key, want := range map[string]string{
		"sk-ant-api03-0123456789abcdef": "you sent [secret:key]",
		"ollama":                        "you sent ollama",
	} {
		client := NewClient(config.Operator{}, config.Provider{Kind: config.Anthropic, BaseURL: echo.URL},
			config.Credential{Secret: key})
		answer := httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, "/v1/messages/count_tokens", nil)
		_, err := client.Relay(t.Context(), answer, request, nil, false)
		if err != nil || answer.Body.String() != want {
			t.Errorf("the sandbox got %q, %v; want %q", answer.Body, err, want)
		}
	}
}
