package provider

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"chock/internal/chat"
	"chock/internal/provider/wire"
	"chock/internal/text"
)

// class sorts failures by what is to be done about them.
type class int

const (
	passing class = iota // worth another attempt
	rateLimited
	badKey
	wrongAddress
	noBalance
	untrusted
	tooLong
	refused
	rejected
	broken
)

type failure struct {
	class class
	err   error
	// wait is what Retry-After asked for, if anything.
	wait *time.Duration
}

func connectionFailure(err error) *failure {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case badCertificate, errors.Is(err, http.ErrSchemeMismatch), strings.Contains(err.Error(), "tls: "):
		return &failure{class: untrusted, err: err}
	case errors.Is(err, errStalled):
		return &failure{class: broken, err: err}
	}
	return &failure{class: passing, err: err}
}

// Servers give these causes no common code, so their words are all there is to go by.
var (
	balanceWords = []string{"insufficient_quota", "credit balance is too low", "billing_error", "billing_hard_limit", "insufficient credits", "insufficient balance"}
	lengthWords  = []string{
		"prompt is too long", "input is too long", "context_length_exceeded", "context length", "context window", "context size",
		"context limit", "exceed_context_size", "request_too_large", "exceeds the maximum number of tokens",
	}
	refusalWords = []string{"content_filter", "_policy", "invalid_prompt", "content filtering policy", "flagged for"}
	keyWords     = []string{"authentication_error", "invalid_api_key", "api key not valid", "valid api key"}
)

func serverFailure(e *wire.Error) *failure {
	said := strings.ToLower(e.Type + " " + e.Code + " " + e.Message)
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(said, w) })
	}
	is := func(statuses ...int) bool { return slices.Contains(statuses, e.Status) }
	f := &failure{err: e}
	switch status := e.Status; {
	case status == http.StatusPaymentRequired || says(balanceWords...):
		f.class = noBalance
	case status == http.StatusTooManyRequests && says("request too large"):
		f.class = tooLong // more than a whole minute's tokens: no wait would help
	case status == http.StatusTooManyRequests || says("rate_limit"):
		f.class = rateLimited
	case status == http.StatusRequestEntityTooLarge || says(lengthWords...):
		f.class = tooLong
	case status < 500 && status != http.StatusUnauthorized && says(refusalWords...):
		f.class = refused
	case is(http.StatusUnauthorized, http.StatusForbidden) || says(keyWords...):
		f.class = badKey
	case is(http.StatusNotFound, http.StatusMethodNotAllowed) || status/100 == 3 || says("model_not_found"):
		f.class = wrongAddress
	case status >= 500 || status == http.StatusRequestTimeout || status == 0 && !says("invalid"):
		f.class = passing
	default:
		f.class = rejected
	}
	return f
}

// fault is a failure worded for a person, which errors.Is can still sort.
type fault struct {
	message string
	kind    error
}

func (f fault) Error() string { return f.message }
func (f fault) Unwrap() error { return f.kind }

// explain words a failure that no wait will mend, with its remedy.
func (c *Client) explain(f *failure) error {
	name, said := c.provider.Name, c.words(f.err.Error())
	is := func(kind error, format string, args ...any) error { return fault{fmt.Sprintf(format, args...), kind} }
	switch f.class {
	case badKey:
		if c.credential.Secret == "" {
			return is(chat.ErrSetup, "provider %s wants a key (%s); run `chock login %s`", name, said, text.ShellWord(name))
		}
		return is(chat.ErrSetup, "provider %s rejected %s (%s); put a valid key there, or remove it and run `chock login %s`",
			name, c.credential, said, text.ShellWord(name))
	case wrongAddress:
		return is(chat.ErrSetup, "provider %s at %s has no such model or endpoint (%s); check the base URL, and the model against `chock models`",
			name, c.provider.URL(), said)
	case noBalance:
		return is(nil, "the account at provider %s is out of credit (%s); add credit there, or choose another --provider", name, said)
	case untrusted:
		return is(nil, "TLS to %s failed (%s); check the URL's scheme, or set SSL_CERT_FILE to the certificate of your proxy or CA", c.provider.URL(), said)
	case tooLong:
		return is(chat.ErrTooLong, "the request is too long for the model (%s)", said)
	case broken:
		return is(nil, "the reply from provider %s broke off (%s); none of its tool calls ran", name, said)
	case passing, rateLimited:
		return is(nil, "provider %s at %s did not answer (%s)", name, c.provider.URL(), said)
	default:
		return is(chat.ErrRejected, "provider %s rejected the request (%s)", name, said)
	}
}
