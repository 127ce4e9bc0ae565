package claudecode

import (
	"encoding/json"
	"strings"
	"testing"
)

var requests = map[string]string{
	`"tools":[{"name":"Bash","input_schema":{"type":"object","properties":{"source":{"url":1}}}},{"type":"custom"},{"type":null}]`: "",
	`"messages":[{"content":[{"type":"tool_use","input":{"source":{"url":"x"}}},{"source":{"type":"base64","data":""}}]}]`:         "",
	`"tools":[{"type":"web_search_20250305"}]`: "would run at " +
		"the provider",
	`"tools":[{"type":"web_fetch_20250910","type":"custom"}],"tools":[]`: "would run at " +
		"the provider",
	`"mcp_\u0073ervers":[]`: "would run at " +
		"the provider",
	`"messages":[{"content":[{"type":"tool_result","content":[{"source":{"url":"https://x"}}]}]}]`: "fetch an address",
	`"model":"cheaper"`: "two models",
	`"x":` + strings.Repeat(`{"x":`, 300) + "1" + strings.Repeat("}", 300): "too deep",
	`"x":1}{"y":2`: "not JSON",
}

func TestARequestCannotSendTheProviderElsewhere(t *testing.T) {
	for fields, want := range requests {
		model, err := checkRequest([]byte(`{"model":"m",` + fields + `}`))
		if want == "" && (err != nil || model != "m") ||
			want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.80s: got %q, %v; want %q", fields, model, err, want)
		}
	}
}

func FuzzVet(f *testing.F) {
	for fields := range requests {
		f.Add([]byte(`{"model":"m",` + fields + `}`))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var top map[string]json.RawMessage
		if _, err := checkRequest(body); err == nil && json.Unmarshal(body, &top) == nil && top["mcp_servers"] != nil {
			t.Fatal("servers were let through")
		}
	})
}
