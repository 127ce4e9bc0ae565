package chat

import (
	"strings"
	"time"
)

// Class sorts the reasons for which an agent stops early, by their remedy.
type Class string

// The classes of a provider's faults.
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
)

// Fault is a provider's failure, worded for a person. errors.Is sees its Kind.
type Fault struct {
	Class Class
	// Cause is what happened, and Remedy what the user of a session can do.
	Cause, Remedy string
	Kind          error
	// Until is when a usage limit ends, if the provider said so.
	Until time.Time
}

func (f *Fault) Error() string { return strings.TrimSuffix(f.Cause+"; "+f.Remedy, "; ") }
func (f *Fault) Unwrap() error { return f.Kind }
