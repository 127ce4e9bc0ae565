package provider

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// class sorts failures by what is to be done about them.
type class int

const (
	passing class = iota // worth another attempt
	rateLimited
	usedUp // a plan's allowance for some hours or days
	badKey
	wrongAddress
	noBalance
	untrusted
	tooLong
	refused
	rejected
	broken // worth another attempt, though a part of the reply came
	oversized
	unsigned // no credentials could be had
	noWorkspace
	forbidden // the allowance kept it from being sent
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
	if _, ok := errors.AsType[signingError](err); ok {
		return &failure{class: unsigned, err: err}
	}
	if own, ok := errors.AsType[*chat.ProviderError](err); ok && own.Class == chat.NotAllowed {
		return &failure{class: forbidden, err: err}
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case strings.Contains(err.Error(), "bad record MAC"): // bytes were damaged on the way
	case badCertificate, errors.Is(err, http.ErrSchemeMismatch), strings.Contains(err.Error(), "tls: "):
		return &failure{class: untrusted, err: err}
	case errors.Is(err, errStalled):
		return &failure{class: broken, err: err}
	}
	return &failure{class: passing, err: err}
}

// lostTaskWords come with Ollama's HTTP 500, once it has dropped the person's message to fit a request into its window.
const lostTaskWords = "no user query found in messages"

// Servers have no common code for these causes, so only the message identifies them.
var (
	balanceWords = []string{
		"insufficient_quota", "credit balance is too low", "billing_error", "billing_hard_limit",
		"insufficient credits", "insufficient balance",
	}
	lengthWords = []string{
		"prompt is too long", "input is too long", "context_length_exceeded", "context length",
		"context window", "context size",
		"context limit", "exceed_context_size", "request_too_large", "exceeds the maximum number of tokens",
		"maximum prompt length",
		lostTaskWords,
	}
	refusalWords = []string{"content_filter", "_policy", "invalid_prompt", "content filtering policy", "flagged for"}
	keyWords     = []string{"authentication_error", "invalid_api_key", "api key not valid", "valid api key"}
)

func serverFailure(e *wire.Error) *failure {
	said := strings.ToLower(e.Type + " " + e.Code + " " + e.Message)
	says := func(args ...string) bool { return containsAny(said, args...) }
	is := func(statuses ...int) bool { return slices.Contains(statuses, e.Status) }
	f := &failure{err: e}
	switch status := e.Status; {
	case status == http.StatusPaymentRequired || says(balanceWords...):
		f.class = noBalance
	case says("anthropic-workspace-id"):
		f.class = noWorkspace
	case says("usage limit", "usage_limit"):
		f.class = usedUp
	case status == http.StatusTooManyRequests && says("request too large"):
		f.class = tooLong // more than a whole minute's tokens: no wait would help
	case status == http.StatusTooManyRequests || says("rate_limit", "throttlingexception"):
		f.class = rateLimited
	case status == http.StatusRequestEntityTooLarge || says(lengthWords...):
		f.class = tooLong
	case status < 500 && status != http.StatusUnauthorized && says(refusalWords...):
		f.class = refused
	case is(http.StatusUnauthorized, http.StatusForbidden) || says(keyWords...):
		f.class = badKey
	default:
		f.class = classByStatus(status, says)
	}
	return f
}

// classByStatus classifies a failure by its HTTP status, for when its message names no cause.
func classByStatus(status int, says func(...string) bool) class {
	switch {
	case says("support image input"): // OpenRouter says so with a 404
		return rejected
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status/100 == 3, says("model_not_found",
		"model identifier is invalid"):
		return wrongAddress
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict, status == 0 &&
		!says("invalid", "validationexception"):
		return passing
	}
	return rejected
}

// refusedWith also reads the headers by which a subscription says that its allowance is used up.
func refusedWith(said *wire.Error, h http.Header) *failure {
	f := serverFailure(said)
	f.wait = retryAfter(h, time.Now())
	if said.Status == http.StatusTooManyRequests && h.Get("Anthropic-Ratelimit-Unified-Status") == "rejected" {
		reset, _ := strconv.ParseInt(h.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 64)
		f.class = usedUp
		said.ResetsAt = cmp.Or(reset, said.ResetsAt)
	}
	if f.class == usedUp && f.wait != nil && *f.wait <= longestWait {
		f.class = rateLimited
	}
	return f
}
