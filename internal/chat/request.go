package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// ToolDef describes a tool to a model.
type ToolDef struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Setup is all of a request but its messages.
type Setup struct {
	Origin
	// Endpoint is the host that the provider's name stood for.
	Endpoint string `json:"endpoint,omitempty"`
	// Address is the base URL that the requests go to, without credentials.
	Address   string `json:"address,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	MaxOutput int    `json:"max_output,omitempty"`
	CacheKey  string `json:"cache_key,omitempty"`
	// Thinking is for the Messages API, and Notes asks it for the model's progress notes.
	Thinking Thinking `json:"thinking,omitempty"`
	Notes    bool     `json:"notes,omitempty"`
	Dialect  Dialect  `json:"dialect,omitempty"`
	// Omit names the optional fields that the server has refused.
	Omit []string `json:"omit,omitempty"`
	// Images is set if the model takes them.
	Images bool      `json:"images,omitempty"`
	System string    `json:"system"`
	Tools  []ToolDef `json:"tools"`
}

// Request is what a model is asked.
type Request struct {
	Setup
	Messages []Message
}

// BytesPerToken turns sizes into token estimates.
const BytesPerToken = 4

// Size is the number of bytes that a model reads in s.
func (s Setup) Size() int {
	n := len(s.System)
	for _, t := range s.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return n
}

// Tokens estimates the size of the request.
func (r Request) Tokens() int {
	n := r.Size()
	for _, m := range r.Messages {
		n += m.Size()
	}
	return n / BytesPerToken
}

// Stop says why a reply ended.
type Stop string

// The reasons a reply ends.
const (
	StopEnd     Stop = "end"
	StopLength  Stop = "length"
	StopRefusal Stop = "refusal"
)

// Reply is a model's whole answer.
type Reply struct {
	Parts []Part `json:"parts"`
	Extra Fields `json:"extra,omitempty"`
	Stop  Stop   `json:"stop"`
	// Refusal is set when Stop is StopRefusal.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Usage is nil when the server gave none. It is logged as its own event.
	Usage *Usage `json:"-"`
	// Cost is what the server says that it charged, in USD, or nil.
	Cost *float64 `json:"-"`
}

// Refusal is a backend's reason for declining.
type Refusal struct {
	Category    string `json:"category"`
	Explanation string `json:"explanation"`
}

// Refuse marks the reply as declined by the backend.
func (r *Reply) Refuse(category, explanation string) {
	r.Stop = StopRefusal
	r.Refusal = &Refusal{category, explanation}
}

// Usage counts tokens. Input leaves out those read from or written to a cache.
type Usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_tokens"`
	CacheWrite int `json:"cache_write_tokens"`
}

// Sent is the size of the request as the server counted it.
func (u Usage) Sent() int { return u.Input + u.CacheRead + u.CacheWrite }

// Billing says whether a turn's cost is known.
type Billing string

// The kinds of billing.
const (
	Free    Billing = "free"
	Priced  Billing = "priced"
	Unknown Billing = "unknown"
)

// Faults of a model that callers tell apart, with errors.Is.
var (
	ErrTooLong  = errors.New("the request is too long for the model's window")
	ErrRejected = errors.New("the provider rejected the request")
	// These two mark rejections whose message names the part of the request that was refused.
	ErrImageRejected     = fmt.Errorf("%w for an image in it", ErrRejected)
	ErrReasoningRejected = fmt.Errorf("%w for earlier reasoning in it", ErrRejected)
	ErrRateLimited       = errors.New("rate limited")
	// ErrTruncated means that the server dropped much of a request, and answered the rest.
	ErrTruncated = errors.New("the server dropped part of the request")
	// ErrSetup is a wrong key, model or address: the operator must act.
	ErrSetup = errors.New("the provider is not set up correctly")
)

// Stream is told of a request's progress.
type Stream struct {
	// Text gets the reply's text as it streams in.
	Text func(string)
	// Retry is called before each wait. An error from it ends the request.
	Retry func(attempt, of int, wait time.Duration, cause string) error
	// Broke, if set, gets a partial reply that is dropped for another attempt, because it is paid for.
	// An error from it ends the request.
	Broke func(Reply) error
}
