package trust

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

func TestCertificatesAreAddedWhileRequestsAreInFlight(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Cleanup(func() {
		current.Store(nil)
		added = nil
	})
	get := func(transport http.RoundTripper) error {
		resp, err := (&http.Client{Transport: transport}).Get(server.URL)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
	untrusted := func(err error) bool {
		_, ok := errors.AsType[*tls.CertificateVerificationError](err)
		return ok
	}
	if err := get(Transport); !untrusted(err) {
		t.Fatalf("before the certificate was added: %v", err)
	}
	if err := Also([]byte("no certificate")); !errors.Is(err, ErrNoCertificate) {
		t.Fatalf("a text with no certificate: %v", err)
	}

	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if err := Also(certificate); err != nil {
				t.Error(err)
			}
			if err := get(Transport); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if err := get(http.DefaultTransport); !untrusted(err) {
		t.Fatalf("the default transport was changed: %v", err)
	}
}
