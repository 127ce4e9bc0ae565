package wire

import (
	"encoding/json"
	"errors"
	"fmt"

	"chock/internal/base/text"
)

// The optional fields that a setup's Omit may name.
const (
	Display       = "thinking.display"
	Thinking      = "thinking"
	Effort        = "effort"
	CacheControl  = "cache_control"
	StreamOptions = "stream_options"
	MaxTokens     = "max_tokens"
)

// CacheMarker is the value of a cache_control field.
const CacheMarker = `{"type":"ephemeral"}`

// Charge is what a gateway adds to a reply's usage.
type Charge struct {
	Cost json.RawMessage
	// With the person's own key for the vendor, Cost is only the gateway's fee.
	OwnKey  bool `json:"is_byok"`
	Details struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

// USD is the whole cost, or nil if the server gave no usable number.
func (c Charge) USD() *float64 {
	var cost *float64
	if json.Unmarshal(c.Cost, &cost) != nil || cost == nil || *cost < 0 {
		return nil
	}
	if c.OwnKey {
		*cost += max(c.Details.Upstream, 0)
	}
	return cost
}

// ErrAborted is a reply that the server ended for a reason of its own.
var ErrAborted = errors.New("the server ended the reply early")

// Aborted is the error for a finish reason that does not mean that the model finished.
func Aborted(reason string) error {
	return fmt.Errorf("%w, with %q", ErrAborted, text.Truncate(reason, 80))
}
