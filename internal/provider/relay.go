package provider

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"chock/internal/base/inject"
	"chock/internal/base/secret"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/provider/wire"
)

// Relay passes on another program's request to the Anthropic API, with the key in place of its own, and copies the
// answer to w. It makes one attempt. The reply is read to its end even if the program hangs up, as it is paid for.
func (c *Client) Relay(
	ctx context.Context, w http.ResponseWriter, r *http.Request, body []byte, isReply bool,
) (chat.Reply, error) {
	reply, f := c.relay(ctx, w, r, body, isReply)
	if f == nil {
		return reply, nil
	}
	if f.faultClass() == chat.UsageLimit && f.class == rateLimited {
		f.class = usedUp
	}
	return reply, c.explain(f)
}

func (c *Client) relay(
	ctx context.Context, w http.ResponseWriter, r *http.Request, body []byte, isReply bool,
) (chat.Reply, *failure) {
	header := http.Header{}
	copyHeaders(header, r.Header, "Anthropic-", "Content-Type", "User-Agent", "X-App", "X-Claude-", "X-Stainless-")
	var resp *http.Response
	var err error
	switch cloud := c.provider.Cloud; {
	case cloud != config.Bedrock && cloud != config.Vertex:
		resp, err = c.do(ctx, http.MethodPost, c.provider.URL()+r.URL.RequestURI(), header, body)
	case isReply:
		resp, err = c.post(ctx, header, body)
	default:
		RefuseRelay(w, http.StatusNotFound, "not_found_error", "this cloud is asked only for replies")
		return chat.Reply{}, nil
	}
	if err == nil {
		defer resp.Body.Close()
		resp, err = c.withoutKeys(resp)
	}
	if err != nil {
		f := connectionFailure(err)
		if f.class == forbidden {
			RefuseRelay(w, http.StatusBadRequest, "invalid_request_error", "Chock: "+f.err.Error())
		} else {
			RefuseRelay(w, http.StatusBadGateway, "api_error", "the provider cannot be reached")
		}
		return chat.Reply{}, f
	}
	defer resp.Body.Close()
	copyHeaders(w.Header(), resp.Header, "Anthropic-Ratelimit-", "Content-Type", "Request-Id",
		"Retry-After", "X-Should-Retry")
	if resp.StatusCode != http.StatusOK {
		said := c.readError(resp)
		// Some servers echo the key.
		RefuseRelay(w, resp.StatusCode, c.cleanMessage(said.Type), c.cleanMessage(said.Message))
		return chat.Reply{}, refusedWith(said, resp.Header)
	}
	stream := io.TeeReader(&watched{r: resp.Body, progress: func() {}}, flushing{w})
	defer io.Copy(io.Discard, stream) //nolint:errcheck // the program sees a broken answer for itself
	if !isReply {
		return chat.Reply{}, nil
	}
	return readReply(stream, sendsEvents(resp), Formats[c.provider.Kind].NewDecoder(func(string) {}))
}

// withoutKeys keeps a server that echoes the key from handing it to the sandbox.
func (c *Client) withoutKeys(resp *http.Response) (*http.Response, error) {
	// A local server's key is often a plain word, such as its own name, which a reply may well hold.
	const shortestKey = 20
	var sent []secret.Secret
	for _, key := range c.signer.Secrets() {
		if len(key) >= shortestKey {
			sent = append(sent, secret.Secret{Name: "key", Value: key})
		}
	}
	return inject.MaskAnswer(resp, sent)
}

// RefuseRelay answers with an error in the API's own shape.
func RefuseRelay(w http.ResponseWriter, status int, kind, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(slices.Concat([]byte(`{"type":"error","error":{"type":`), wire.Marshal(kind), []byte(`,"message":`),
		wire.Marshal(message), []byte("}}")))
}

func copyHeaders(to, from http.Header, prefixes ...string) {
	for name, values := range from {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			to[name] = values
		}
	}
}

// flushing sends each piece at once, and takes no notice of a reader that has gone.
type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	_, err := f.w.Write(p)
	_ = errors.Join(err, http.NewResponseController(f.w).Flush())
	return len(p), nil
}
