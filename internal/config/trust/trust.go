// Package trust holds the HTTP transport for the servers that the person configures: the model, the forge, the search
// engine and the notice. They share it so that one setting can add a certificate authority for them all.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

// Transport trusts the system's certificates, and those that were last given to Also.
var Transport http.RoundTripper = transport{}

// ErrNoCertificate is for a text that holds none.
var ErrNoCertificate = errors.New("no PEM certificate")

var (
	// current is replaced whole, because a transport's fields must not change once it has made a request.
	current atomic.Pointer[http.Transport]

	mu    sync.Mutex
	added []byte
)

type transport struct{}

func (transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t := current.Load(); t != nil {
		return t.RoundTrip(req)
	}
	return http.DefaultTransport.RoundTrip(req)
}

// Also has later requests trust these PEM certificates too. It may be called while requests are in flight.
func Also(certificates []byte) error {
	mu.Lock()
	defer mu.Unlock()
	if added != nil && slices.Equal(certificates, added) { // this keeps the open connections
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM(certificates) {
		return ErrNoCertificate
	}
	next := http.DefaultTransport.(*http.Transport).Clone()
	next.TLSClientConfig = &tls.Config{RootCAs: pool}
	added = slices.Clone(certificates)
	if old := current.Swap(next); old != nil {
		old.CloseIdleConnections()
	}
	return nil
}
