package provider

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"chock/internal/base/zon"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/provider/catalog"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func underBundles(t *testing.T, own string, bundles ...string) (o config.Operator) {
	t.Helper()
	err := zon.Unmarshal("config.zon", []byte(".{"+own+"}"), &o)
	for _, fields := range bundles {
		var b config.Bundle
		if err == nil {
			err = zon.Unmarshal("org.zon", []byte(".{"+fields+"}"), &b)
		}
		o.Bundles = append(o.Bundles, b)
	}
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestEveryModelThatARequestNamesMustBeListed(t *testing.T) {
	o := underBundles(t, "", `.providers = .{ .{ .base_url = "https://llm.example", .models = .{ "good", "fine-*" } } }`)
	for _, c := range []struct {
		path, body string
		allowed    bool
	}{
		{"/v1/messages", `{"model":"good","messages":[{"content":{"model":"bad"}}]}`, true},
		{"/v1/messages", `{"model":"fine-2","tools":[{"input_schema":{"model":"bad"}}]}`, true},
		{"/model/fine-2%3A0/invoke", `{}`, true},
		{"/v1/projects/p/models/good:rawPredict", `{}`, true},
		{"/v1/messages", `{"model":"bad"}`, false},
		{"/v1/messages", `{"model":"good-2"}`, false},
		{"/v1/messages", `{"model":"bad","model":"good"}`, false},
		{"/v1/messages", `{"model":"good","MODEL":"bad"}`, false},
		{"/v1/messages", `{"model":"good","\u006dodel":"bad"}`, false},
		{"/v1/messages", `{"model":["good"]}`, false},
		{"/v1/messages", `{"model":"good"} {"model":"bad"}`, false},
		{"/v1/messages", `{"model":"good","tools":[{"type":"advisor","model":"bad"}]}`, false},
		{"/v1/messages", `{"model":"good","fallbacks":[{"model":"bad"}]}`, false},
		{"/v1/messages", `{"messages":[]}`, false},
		{"/v1/messages?model=bad", `{"model":"good"}`, false},
		{"/v1/chat/completions", `{"model":"good","models":["bad"]}`, false},
		{"/v1/messages/batches", `{"model":"good","requests":[{"params":{"model":"bad"}}]}`, false},
		{"/model/bad/invoke", `{"model":"good"}`, false},
		{"/model/fine-%2F..%2Fbad/invoke", `{}`, false},
		{"/v1beta/models/bad:generateContent", `{"model":"good"}`, false},
		{"/openai/deployments/bad/chat/completions", `{"model":"good"}`, false},
	} {
		u, _ := url.Parse("https://llm.example" + c.path)
		err := AllowanceOf(o).permitRequest(http.MethodPost, u, []byte(c.body))
		if (err == nil) != c.allowed || err != nil && !approval.IsRefusal(err) {
			t.Errorf("%s %s: %v", c.path, c.body, err)
		}
	}
}

func TestOnlyAnOutrightDenialRefusesAModel(t *testing.T) {
	const opus = `.{ .model = "claude-opus-5-5", .decision = .deny },`
	for _, c := range []struct {
		rules, model, kind string
		denied             bool
	}{
		{opus, "claude-opus-5-5", "", true},
		{opus, "claude-opus-5-5-20261001", "", true},
		{opus, "anthropic/Claude-Opus-5.5:nitro", "", true},
		{opus, "us.anthropic.claude-opus-5-5-v1:0", "", true},
		{opus, "claude-sonnet-5-5", "", false},
		{opus + `.{ .action = "call.*", .decision = .allow }`, "claude-opus-5-5", "main", true},
		{opus + `.{ .action = "call.grep", .model = "claude-opus-5-5", .decision = .allow }`, "claude-opus-5-5", "", false},
		{`.{ .action = "call.write_file", .model = "m", .decision = .deny }`, "m", "main", false},
		{`.{ .model = "m", .agent_kind = "reviewer", .decision = .deny }`, "m", "main", false},
		{`.{ .model = "m", .agent_kind = "reviewer", .decision = .deny }`, "m", "reviewer", true},
		{`.{ .decision = .deny }, .{ .model = "m", .decision = .allow }`, "m", "", false},
		{`.{ .decision = .deny }, .{ .model = "m", .decision = .allow }`, "n", "", true},
		{`.{ .decision = .deny }, .{ .action = "call.*", .decision = .allow }`, "n", "", false},
	} {
		allowance := AllowanceOf(underBundles(t, "", ".policy = .{ .rules = .{"+c.rules+"} }"))
		allowance.AgentKind = c.kind
		if err := allowance.PermitModel(c.model); (err != nil) != c.denied {
			t.Errorf("%s, for %s as %q: %v", c.rules, c.model, c.kind, err)
		}
	}
}

func TestACloudIsHeldToItsRegionAndProject(t *testing.T) {
	o := underBundles(t, "", `.providers = .{
		.{ .base_url = "https://bedrock-runtime.eu-west-1.amazonaws.com", .models = .{ "eu.anthropic.claude-sonnet-*" } },
		.{ .base_url = "https://aiplatform.googleapis.com/v1/projects/ours" },
	}`)
	for _, c := range []struct {
		cloud                  config.Cloud
		region, project, model string
		allowed                bool
	}{
		{config.Bedrock, "eu-west-1", "", "claude-sonnet-5-5", true},
		{config.Bedrock, "eu-west-1", "", "claude-opus-5-5", false},
		{config.Bedrock, "us-east-1", "", "eu.anthropic.claude-sonnet-5-5", false},
		{config.Vertex, "global", "ours", "claude-opus-5-5", true},
		{config.Vertex, "global", "mine", "claude-opus-5-5", false},
	} {
		p := config.Provider{Kind: config.Anthropic, Cloud: c.cloud, Region: c.region, Project: c.project}
		if err := NewClient(o, p, config.Credential{Secret: "k"}).Permit(c.model); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAListedServerCannotRedirectARequest(t *testing.T) {
	var arrived atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Add(1) }))
	defer other.Close()
	listed := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer listed.Close()
	o := underBundles(t, "", `.providers = .{ .{ .base_url = "`+listed.URL+`" } }`)
	for _, address := range []string{listed.URL, other.URL} {
		client := NewClient(o, config.Provider{Kind: config.OpenAI, BaseURL: address}, config.Credential{})
		_, err := client.Reply(t.Context(), shortest(client.provider, "m"), chat.Stream{Text: func(string) {}})
		if err == nil || arrived.Load() > 0 || approval.IsRefusal(err) != (address == other.URL) {
			t.Errorf("%s: %d requests arrived, and the error is %v", address, arrived.Load(), err)
		}
	}
}

func TestAPersonsPriceCanOnlyBeHigher(t *testing.T) {
	const budget, sonnet = `.budget = .{ .per_day = 5 },`, "claude-sonnet-5-5"
	price := func(model, rates string) string {
		return `.prices = .{ .{ .model = "` + model + `", ` + rates + ` } },`
	}
	const free, ten, hundred = ".input = 0, .output = 0", ".input = 10, .output = 10", ".input = 100, .output = 100"
	used := chat.Usage{Input: 1000, Output: 1000, CacheRead: 1000, CacheWrite: 1000}
	entry, _ := catalog.Find(sonnet, catalog.Anthropic)
	known := entry.Traits()
	listPrice := known.Price.Cost(used)
	dearest := sessionlog.DearestCost(used)
	for name, c := range map[string]struct {
		own     string
		bundles []string
		model   string
		want    float64
	}{
		"no bundle":         {price(sonnet, free), nil, sonnet, 0},
		"the catalogue's":   {price(sonnet, free), []string{budget}, sonnet, listPrice},
		"the bundle's":      {price("m", free), []string{budget + price("m", ten)}, "m", 0.04},
		"a discount":        {"", []string{budget + price(sonnet, ".input = 1, .output = 1")}, sonnet, 0.004},
		"free by a bundle":  {"", []string{budget + price("m", free)}, "m", 0},
		"a higher one":      {price("m", hundred), []string{budget + price("m", ten)}, "m", 0.4},
		"a local runtime":   {"", []string{budget}, "m", dearest},
		"an unknown alias":  {price("m", ".input = 0.01, .output = 0.01"), []string{budget}, "m", dearest},
		"another spelling":  {"", []string{budget + price(sonnet, hundred)}, "anthropic/claude-sonnet-5.5", 0.4},
		"a second bundle's": {"", []string{budget, price(sonnet, free)}, sonnet, listPrice},
		"a free cache": {
			price("m", ten+", .cache_read = 0, .cache_write = 0"), []string{budget + price("m", ten)}, "m", 0.04,
		},
	} {
		p := config.Provider{Kind: config.OpenAICompat, BaseURL: "https://gateway.example/v1"}
		facts := Lookup(underBundles(t, c.own, c.bundles...), p, c.model, catalog.Traits{}).On(Ollama)
		billing, got := facts.Bill(&used)
		if billing == chat.Unknown {
			got = facts.Least(used)
		}
		if math.Abs(got-c.want) > 1e-12 || (billing == chat.Free) != (c.want == 0) {
			t.Errorf("%s: %s at %v, want %v", name, billing, got, c.want)
		}
	}
}

func TestAnotherProgramsAnswerIsCounted(t *testing.T) {
	want := chat.Usage{Input: 70, Output: 9}
	answers := map[string]string{
		"/v1/messages":                       `{"type":"message","usage":{"input_tokens":70,"output_tokens":9}}`,
		"/v1/responses":                      `{"usage":{"input_tokens":70,"output_tokens":9,"total_tokens":79}}`,
		"/v1/chat/completions":               `{"choices":[],"usage":{"prompt_tokens":70,"completion_tokens":9}}`,
		"/v1/models/m:streamGenerateContent": `data: {"usageMetadata":{"promptTokenCount":70,"totalTokenCount":79}}`,
		"/v1/models/m:generateContent":       `[{},{"usageMetadata":{"promptTokenCount":70,"totalTokenCount":79}}]`,
	}
	for path, answer := range answers {
		out := Outgoing{URL: &url.URL{Path: path}}
		if got := out.ReadAnswer(strings.NewReader(answer)).Usage; got == nil || *got != want {
			t.Errorf("%s: got %+v", path, got)
		}
	}
	server := fakemodel.Start()
	defer server.Close()
	server.Answer(func(*fakemodel.Request) fakemodel.Step { return fakemodel.Step{Text: "a", Input: 70, Output: 9} })
	for _, wire := range fakemodel.Wires {
		p := config.Provider{Kind: config.Kind(wire), BaseURL: server.URL + "/v1"}
		body := Formats[p.Kind].Encode(shortest(p, "m"))
		resp, err := NewClient(config.Operator{}, p, config.Credential{Secret: "k"}).post(t.Context(), nil, body)
		if err != nil {
			t.Fatal(err)
		}
		if got := (Outgoing{URL: resp.Request.URL}).ReadAnswer(resp.Body).Usage; got == nil || *got != want {
			t.Errorf("a stream of %s: got %+v", wire, got)
		}
		_ = resp.Body.Close()
	}
}

// No body may hide the model that a plain reading of it gives.
func FuzzReadOutgoing(f *testing.F) {
	f.Add(`{"model":"a","Model":"b","tools":[{"model":1},[]],"requests":[{"params":{"model":null}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		out, err := ReadOutgoing(http.MethodPost, &url.URL{}, []byte(body))
		var plain struct{ Model string }
		if err == nil && json.Unmarshal([]byte(body), &plain) == nil && plain.Model != "" &&
			!slices.Contains(out.Models, plain.Model) {
			t.Errorf("got %q, which lacks %q", out.Models, plain.Model)
		}
	})
}
