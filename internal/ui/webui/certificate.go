package webui

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"time"

	"chock/internal/base/fsutil"
)

// ownCertificate returns the certificate in the file, so that a phone which has accepted it is not asked again.
// If that is missing, about to expire or not for the needed names, it stores a new one for all the names.
func ownCertificate(file string, needed, names []string) (tls.Certificate, error) {
	kept, err := tls.LoadX509KeyPair(file, file)
	isLacking := func(name string) bool { return kept.Leaf.VerifyHostname(name) != nil }
	if err == nil && time.Until(kept.Leaf.NotAfter) > pairedFor && !slices.ContainsFunc(needed, isLacking) {
		return kept, nil
	}
	made, err := signCertificate(names)
	if err != nil {
		return tls.Certificate{}, err
	}
	if err := fsutil.WritePrivate(file, string(made)); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(made, made)
}

// signCertificate returns a new certificate and its key, in PEM.
func signCertificate(names []string) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "chock serve"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})), err
}
