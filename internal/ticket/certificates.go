package ticket

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"

	"chock/internal/text"
)

// trustAlso adds certificates for the model, the forge and the notice, which share one transport.
func trustAlso(path string) error {
	if path == "" {
		return nil
	}
	data, err := text.ReadFile(path, 16<<20)
	if err != nil {
		return fmt.Errorf("CHALK_EXTRA_CA_CERTS cannot be read: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM([]byte(text.Clean(data))) {
		return fmt.Errorf("CHALK_EXTRA_CA_CERTS names %s, which holds no PEM certificate", path)
	}
	http.DefaultTransport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: pool}
	return nil
}
