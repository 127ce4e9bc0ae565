package toolchain

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/sandbox"
)

// The proxy's address in a sandbox. The port is above those that the kernel hands out.
const (
	ProxyHost = "127.0.0.1"
	ProxyPort = 61080
)

func proxyURL() string { return fmt.Sprintf("http://%s:%d", ProxyHost, ProxyPort) }

const caBundle = Inside + "/ca-bundle.pem"

// proxy points every program at the proxy, and has it trust the proxy's stand-in for registries.
func (f *finder) proxy() {
	direct := "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
	if name, err := os.Hostname(); err == nil {
		direct += "," + name
	}
	url := proxyURL()
	for _, v := range [][2]string{{"HTTP_PROXY", url}, {"HTTPS_PROXY", url}, {"NO_PROXY", direct}} {
		f.setenv(v[0], v[1])
		f.setenv(strings.ToLower(v[0]), v[1])
	}
	for _, name := range []string{
		"SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO",
	} {
		f.setenv(name, caBundle)
	}
	gatherCertificates(f)
	f.add(sandbox.Mount{Kind: sandbox.Text, Target: caBundle, Content: encode(f.certificates)})
	// Node has its own list, and reads this one at every start, so it gets only the additions.
	f.setenv("NODE_EXTRA_CA_CERTS", Inside+"/ca-extra.pem")
	f.add(sandbox.Mount{
		Kind:    sandbox.Text,
		Target:  Inside + "/ca-extra.pem",
		Content: encode(append(certificatesIn(os.Getenv("NODE_EXTRA_CA_CERTS")), f.Authority)),
	})
}

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

func gatherCertificates(f *finder) {
	for _, path := range append([]string{os.Getenv("SSL_CERT_FILE")}, systemBundles...) {
		f.certificates = certificatesIn(path)
		if f.certificates != nil {
			f.found.CAFiles = slices.DeleteFunc(f.found.CAFiles, func(other string) bool { return other == path })
			break
		}
	}
	for _, path := range f.found.CAFiles {
		f.certificates = append(f.certificates, certificatesIn(path)...)
	}
	f.certificates = append(f.certificates, f.Authority)
}

func trustAuthority(f *finder, paths ...string) {
	for _, path := range paths {
		if path != "" && !slices.Contains(f.found.CAFiles, path) {
			f.found.CAFiles = append(f.found.CAFiles, path)
		}
	}
}

// certificatesIn leaves out any key that shares the file.
func certificatesIn(path string) (certificates [][]byte) {
	data, _ := text.ReadFile(path, 8<<20) // tools go on without it too
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, block.Bytes)
		}
	}
	return certificates
}

func encode(certificates [][]byte) []byte {
	var b bytes.Buffer
	size := 0
	for _, der := range certificates {
		size += len(der)
	}
	b.Grow(size * 3 / 2)
	for _, der := range certificates {
		_ = pem.Encode(&b, &pem.Block{Type: "CERTIFICATE", Bytes: der}) // a buffer cannot fail
	}
	return b.Bytes()
}
