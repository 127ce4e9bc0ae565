package chat

import (
	"strings"
	"time"
)

// Class sorts the reasons for which an agent stops early, by their remedy.
type Class string

// The classes of a provider's errors.
const (
	TLS        Class = "tls"
	Auth       Class = "auth"
	UsageLimit Class = "usage_limit"
	Network    Class = "network"
	RateLimit  Class = "rate_limit"
	Overloaded Class = "overloaded"
	Server     Class = "server"
	Timeout    Class = "timeout"
	Other      Class = "error"
	// NotAllowed is a request that a bundle or a rule kept from being sent.
	NotAllowed Class = "not_allowed"
)

// ProviderError is a provider's failure, with a message for the user. errors.Is matches it by its Kind.
type ProviderError struct {
	Class Class
	// Cause is what happened, and Remedy what the user of a session can do.
	Cause, Remedy string
	Kind          error
	// Until is when a usage limit ends, if the provider said so.
	Until time.Time
}

func (f *ProviderError) Error() string { return strings.TrimSuffix(f.Cause+"; "+f.Remedy, "; ") }
func (f *ProviderError) Unwrap() error { return f.Kind }
