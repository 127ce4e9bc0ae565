package e2e

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/smithy-go/eventstream"

	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// sellAt serves a host's name on loopback, behind a proxy that takes every connection there. It leaves
// the world with no config.zon, and with no way to a cloud's metadata address.
func (w *world) sellAt(host string, seller http.HandlerFunc) {
	public, private := must2(ed25519.GenerateKey(rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{host, "oauth2.googleapis.com"},
		NotAfter:     time.Now().Add(time.Hour),
	}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	server := httptest.NewUnstartedServer(seller)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	server.StartTLS()
	w.Cleanup(server.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			w.Errorf("a request left for %s", r.URL)
			return
		}
		client, _ := must2(http.NewResponseController(out).Hijack())
		defer client.Close()
		upstream := must(net.Dial("tcp", server.Listener.Addr().String()))
		defer upstream.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	w.Cleanup(proxy.Close)
	w.write("../seller.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	w.sh("rm " + operatorFile)
	w.setenv("HTTPS_PROXY="+proxy.URL, "SSL_CERT_FILE="+w.path("../seller.pem"),
		"AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST="+proxy.Listener.Addr().String())
}

func must2[A, B any](a A, b B, err error) (A, B) { return must(a, err), b }

func refuse(out http.ResponseWriter, status int, message string) {
	http.Error(out, fmt.Sprintf(`{"error":{"message":%q}}`, message), status)
}

// keyed passes on only a request below the path that has this header.
func (w *world) keyed(below, header, value string) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, below):
			http.NotFound(out, r)
		case r.Header.Get(header) != value:
			refuse(out, http.StatusUnauthorized, "invalid key")
		default:
			w.model.ServeHTTP(out, r)
		}
	}
}

// completesASession has the model make a call, and returns its name.
func (w *world) completesASession(flags ...string) string {
	w.Helper()
	w.model.Play(fakemodel.Use("read_file", `{"path":"a.txt"}`))
	w.chock(append([]string{"run", "task"}, flags...)...).want(0, "Done.")
	w.has(w.results()[0], "two")
	return logged[sessionlog.ModelSetup](w)[0].Model
}

func TestEachVendorsKeyWorksOnceItIsPicked(t *testing.T) {
	t.Parallel()
	for name, address := range map[string]string{
		"openrouter": "openrouter.ai/api/v1/",
		"gemini":     "generativelanguage.googleapis.com/v1beta/openai/",
		"deepseek":   "api.deepseek.com/",
		"xai":        "api.x.ai/v1/", "mistral": "api.mistral.ai/v1/", "groq": "api.groq.com/openai/v1/",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			host, path, _ := strings.Cut(address, "/")
			w.sellAt(host, w.keyed("/"+path, "Authorization", "Bearer "+apiKey))
			w.setenv(strings.ToUpper(name) + "_API_KEY=" + apiKey)
			w.chock("run", "task").want(1, "--provider "+name)
			same(w, "requests with a stray key", len(w.model.Requests()), 0)
			w.completesASession("--provider", name)
		})
	}
}

func TestAFirstStartWalksThePersonToAProvider(t *testing.T) {
	w := newWorld(t)
	w.sellAt("openrouter.ai", func(out http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet { // OpenRouter's list needs no key, so it proves none
			_, _ = io.WriteString(out, `{"data":[{"id":"anthropic/claude-sonnet-5.5"}]}`)
			return
		}
		w.keyed("/api/v1/", "Authorization", "Bearer "+apiKey)(out, r)
	})
	w.pipe("wrong-key", "login", "openrouter").want(1, "invalid key")
	w.onTerminal(binary(), "run", "task").answer("number or name: ", "openrouter\n").answer("key", apiKey+"\n").end().
		want(0, "openrouter is now your provider", "Done.")
	w.completesASession()
}

// Anthropic's SDK 1.84.0 sends anthropic-workspace-id, which a key that reaches several workspaces needs.
func TestAKeyThatReachesSeveralWorkspaces(t *testing.T) {
	w := newWorld(t)
	w.sellAt("api.anthropic.com", func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Anthropic-Workspace-Id") != "wrkspc_1" {
			refuse(out, http.StatusBadRequest,
				"anthropic-workspace-id is required when the key has access to several workspaces")
			return
		}
		w.keyed("/v1/", "X-Api-Key", apiKey)(out, r)
	})
	w.setenv("ANTHROPIC_API_KEY=" + apiKey)
	w.has(w.chock("run", "task").output(), "ANTHROPIC_WORKSPACE_ID")
	w.setenv("ANTHROPIC_WORKSPACE_ID=wrkspc_1", "ANTHROPIC_CUSTOM_HEADERS=X-Team: pay\r\nX-Cost: 7")
	same(w, "the default", w.completesASession(), "claude-sonnet-5-5")
	same(w, "the headers", w.lastRequest().Header.Get("X-Team")+w.lastRequest().Header.Get("X-Cost"), "pay7")
	w.has(strings.Join(w.lastRequest().Tools, " "), "read_image")
}

// The addresses and headers are those of the foundry package in anthropic-sdk-go 1.84.0, and of the azure package in
// openai-go 3.111.0.
func TestAzure(t *testing.T) {
	t.Parallel()
	t.Run("Foundry", func(t *testing.T) {
		w := newWorld(t)
		w.sellAt("team.services.ai.azure.com", w.keyed("/anthropic/v1/", "X-Api-Key", apiKey))
		w.setenv("CLAUDE_CODE_USE_FOUNDRY=1", "ANTHROPIC_FOUNDRY_RESOURCE=team", "ANTHROPIC_FOUNDRY_API_KEY="+apiKey)
		w.completesASession()
	})
	t.Run("OpenAI", func(t *testing.T) {
		w := newWorld(t)
		w.sellAt("team.openai.azure.com", w.keyed("/openai/v1/", "Api-Key", apiKey))
		w.setenv("AZURE_OPENAI_ENDPOINT=https://team.openai.azure.com/", "AZURE_OPENAI_API_KEY="+apiKey)
		w.completesASession("--provider", "azure", "--model", "our-deployment")
	})
}

// unwrapped turns a cloud's request back into one for the Messages API, or refuses it as the cloud would.
func unwrapped(out http.ResponseWriter, r *http.Request, path, version string) (*http.Request, bool) {
	var fields chat.Fields
	model := regexp.MustCompile(path).FindStringSubmatch(r.URL.Path)
	if json.NewDecoder(r.Body).Decode(&fields) != nil || model == nil || fields["model"] != nil ||
		string(fields["anthropic_version"]) != `"`+version+`"` {
		refuse(out, http.StatusBadRequest, "the model belongs in the path, and anthropic_version in the body")
		return nil, false
	}
	fields["model"] = must(json.Marshal(model[1]))
	return httptest.NewRequest(http.MethodPost, "/v1/messages", bytes.NewReader(must(json.Marshal(fields)))), true
}

// Path and version are those of the vertex package in anthropic-sdk-go 1.84.0. Each token here is good for one request.
func TestVertexRenewsATokenInMidSession(t *testing.T) {
	w := newWorld(t)
	var valid atomic.Int32
	w.sellAt("europe-west1-aiplatform.googleapis.com", func(out http.ResponseWriter, r *http.Request) {
		if r.Host == "oauth2.googleapis.com" && r.FormValue("refresh_token") == "lasting" {
			out.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(out, `{"access_token":"token-%d","token_type":"Bearer","expires_in":3600}`, valid.Load())
			return
		}
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer token-", valid.Load()) {
			refuse(out, http.StatusUnauthorized, "Request had invalid authentication credentials.")
			return
		}
		valid.Add(1)
		const path = `^/v1/projects/ours/locations/europe-west1/publishers/anthropic/models/(.+):streamRawPredict$`
		if inner, ok := unwrapped(out, r, path, "vertex-2023-10-16"); ok {
			w.model.ServeHTTP(out, inner)
		}
	})
	w.write("../.config/gcloud/application_default_credentials.json",
		`{"type":"authorized_user","client_id":"c","client_secret":"s","refresh_token":"lasting"}`)
	w.setenv("CLAUDE_CODE_USE_VERTEX=1", "CLOUD_ML_REGION=europe-west1", "ANTHROPIC_VERTEX_PROJECT_ID=ours",
		"ANTHROPIC_API_KEY=meant-for-anthropic")
	w.completesASession()
}

// signedWith checks a request by the steps of "Create a signed AWS API request" in the IAM User Guide.
func signedWith(secret string, r *http.Request, body []byte) bool {
	parts := regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=\w+/(\d{8}/eu-west-1/bedrock/aws4_request), ` +
		`SignedHeaders=(\S+), Signature=(\w+)$`).
		FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return false
	}
	scope := parts[1]
	names := parts[2]
	signature := parts[3]
	r.Header.Set("Host", r.Host)
	headers := ""
	for name := range strings.SplitSeq(names, ";") {
		headers += name + ":" + r.Header.Get(name) + "\n"
	}
	twiceEscaped := strings.NewReplacer("%", "%25", ":", "%3A").Replace(r.URL.EscapedPath())
	canonical := fmt.Sprintf("%s\n%s\n\n%s\n%s\n%x", r.Method, twiceEscaped, headers, names, sha256.Sum256(body))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x",
		r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + secret)
	for _, step := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(step))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", key) == signature
}

// Path, version and frames are those of the bedrock package in anthropic-sdk-go 1.84.0.
func (w *world) sellAtBedrock(secret func() string) {
	w.sellAt("bedrock-runtime.eu-west-1.amazonaws.com", func(out http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if r.Header.Get("Authorization") != "Bearer "+apiKey && !signedWith(secret(), r, body) {
			refuse(out, http.StatusForbidden,
				"The request signature we calculated does not match the signature you provided.")
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		inner, ok := unwrapped(out, r, `^/model/(.+)/invoke-with-response-stream$`, "bedrock-2023-05-31")
		if !ok {
			return
		}
		events := httptest.NewRecorder()
		w.model.ServeHTTP(events, inner)
		out.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		for line := range strings.Lines(events.Body.String()) {
			if event, isData := strings.CutPrefix(line, "data: "); isData {
				frame := eventstream.Message{Payload: must(json.Marshal(map[string][]byte{"bytes": []byte(event)}))}
				frame.Headers.Set(":message-type", eventstream.StringValue("event"))
				_ = eventstream.NewEncoder().Encode(out, frame)
			}
		}
	})
	w.setenv("CLAUDE_CODE_USE_BEDROCK=1")
}

func TestBedrock(t *testing.T) {
	t.Parallel()
	t.Run("a key", func(t *testing.T) {
		w := newWorld(t)
		w.sellAtBedrock(func() string { return "" })
		w.setenv("AWS_REGION=eu-west-1", "AWS_BEARER_TOKEN_BEDROCK="+apiKey)
		w.has(w.completesASession(), "eu.anthropic.claude-sonnet-5-5")
	})
	t.Run("a profile whose keys change", func(t *testing.T) {
		w := newWorld(t)
		profile := func(secret string) string {
			w.write("../.aws/credentials", "[work]\naws_access_key_id = AKID\naws_secret_access_key = "+secret+"\n")
			return secret
		}
		var renews atomic.Bool
		w.sellAtBedrock(func() string {
			if renews.Load() {
				return profile(fmt.Sprint("secret-", len(w.model.Requests())))
			}
			return "another"
		})
		w.write("../.aws/config", "[profile work]\nregion = eu-west-1\n")
		w.setenv("AWS_PROFILE=work", "ANTHROPIC_MODEL=eu.anthropic.claude-sonnet-4-5-20250929-v1:0")
		profile("secret-0")
		w.has(w.chock("run", "task").output(), "signature we calculated")
		renews.Store(true)
		w.completesASession()
	})
}

func TestATokenCommandRunsAgainWhenItsTokenExpires(t *testing.T) {
	w := newWorld(t)
	w.sellAt("gateway.example.com", func(out http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.NotFound(out, r)
			return
		}
		w.keyed("/v1/", "Authorization", fmt.Sprint("Bearer token-", len(w.model.Requests())+1))(out, r)
	})
	w.setenv("TEAM=pay")
	w.operator(`.defaults = .{ .model = "house" }, .providers = .{ .{ .name = "ours", .kind = "openai-compat", .base_url = "https://gateway.example.com/v1",
		.headers = .{ "X-Team: ${TEAM}" }, .token_command = .{ "sh", "-c", "echo >> ~/runs; echo token-$(wc -l < ~/runs)" } } },`)
	w.completesASession()
	same(w, "runs of the command", w.read("../runs"), "\n\n")
	same(w, "the header", w.lastRequest().Header.Get("X-Team"), "pay")
}
