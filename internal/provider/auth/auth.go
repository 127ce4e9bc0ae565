// Package auth proves to a model server who is asking: with a key, with a token that a command prints, or with a
// cloud's own chain of credentials.
package auth

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"chock/internal/config"
)

// Signer adds credentials to requests. Every agent of a session shares one.
type Signer interface {
	Sign(req *http.Request, body []byte) error
	// Expire forgets the credentials that a refused request carried, and reports whether others may be had.
	Expire(refused *http.Request) bool
	// Secrets are what must be kept out of messages.
	Secrets() []string
}

// New returns the signer for a provider. It contacts nobody and runs nothing until a request is signed.
func New(p config.Provider, credential config.Credential, client *http.Client) Signer {
	t := &token{provider: p, bearer: credential.Bearer, current: credential.Secret, seen: []string{credential.Secret}}
	t.issued = credential.Issued
	switch {
	case credential.FromCloud && p.Cloud.IsAWS():
		return &sigV4{provider: p}
	case credential.FromCloud && p.Cloud == config.Vertex:
		t.fetch = googleToken(client)
		t.expires = true
	case credential.FromCloud:
		t.fetch = azureToken(p, credential.Dir)
		t.bearer = true
	case credential.Command != nil:
		t.fetch = commandToken(credential.Command, credential.Dir)
		t.issued = true
	case credential.File != "":
		t.fetch = func(context.Context, bool) (string, error) {
			again, err := config.ReadCredential(credential.File)
			return again.Secret, err
		}
	}
	return t
}

// fetcher gets a secret. Refused says that the last one was, so that no cached copy of it will do.
type fetcher func(ctx context.Context, refused bool) (string, error)

// token signs with one secret in a header.
type token struct {
	provider config.Provider
	// fetch is nil for a secret that cannot change.
	fetch fetcher
	// bearer marks a token that is no API key, and issued a secret that may be either.
	bearer, issued bool
	// expires is set if fetch keeps the token fresh by itself, so it is called for every request.
	expires bool

	mu      sync.Mutex
	current string
	refused bool
	seen    []string
}

func (t *token) Sign(req *http.Request, _ []byte) error {
	secret, err := t.get(req.Context())
	if err != nil || secret == "" {
		return err
	}
	for _, name := range t.headers(secret) {
		if name == authorization {
			req.Header.Set(name, "Bearer "+secret)
		} else {
			req.Header.Set(name, secret)
		}
	}
	return nil
}

func (t *token) get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fetch == nil || t.current != "" && !t.expires {
		return t.current, nil
	}
	secret, err := t.fetch(ctx, t.refused)
	if err != nil {
		return "", err
	}
	if secret != t.current {
		t.seen = append(t.seen, secret)
	}
	t.current = secret
	t.refused = false
	return secret, nil
}

const (
	authorization = "Authorization"
	anthropicKey  = "X-Api-Key"
	azureKey      = "Api-Key"
)

// headers names where a secret goes.
func (t *token) headers(secret string) []string {
	p := t.provider
	switch {
	case t.bearer, t.issued && p.Cloud != "", p.Cloud == config.Bedrock, p.Cloud == config.Vertex:
		return []string{authorization}
	case p.Kind != config.Anthropic && p.Cloud == config.Azure:
		return []string{azureKey}
	case p.Kind != config.Anthropic:
		return []string{authorization}
	case !t.issued, strings.HasPrefix(secret, "sk-ant-api"):
		return []string{anthropicKey}
	case strings.HasPrefix(secret, "sk-ant-"):
		return []string{authorization}
	}
	return []string{authorization, anthropicKey} // a gateway reads either
}

func (t *token) Expire(refused *http.Request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fetch == nil {
		return false
	}
	// Another agent's request may have renewed the secret since this one was signed.
	sent := strings.TrimPrefix(refused.Header.Get(t.headers(t.current)[0]), "Bearer ")
	if sent == t.current {
		t.current = ""
		t.refused = true
	}
	return true
}

func (t *token) Secrets() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.seen)
}
