// Package webui serves sessions to a browser.
//
// The page is one file that loads nothing else. The server streams it the log's own lines, and the page's script folds
// them into a transcript. Every request needs the token from the printed link.
package webui

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"chock/internal/protocol"

	"rsc.io/qr"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	styles string
	//go:embed draw.js
	drawing string
	//go:embed page.js
	script string
)

// Config says where and how to serve.
type Config struct {
	Directory protocol.Directory
	Host      string
	// Port is 0 for any that is free.
	Port int
	// Names are more that the server goes by, as behind a tunnel.
	Names             []string
	CertFile, KeyFile string
}

// Server is one that listens.
type Server struct {
	Config
	// Link opens the page. It holds the token.
	Link string
	// Fingerprint is the SHA-256 of the certificate, if the server made its own.
	Fingerprint string

	listener    net.Listener
	token       string
	names       []string
	certificate *x509.Certificate
}

// Listen takes the port.
func Listen(c Config) (*Server, error) {
	s := &Server{Config: c, token: rand.Text()}
	scheme := "http"
	var secure *tls.Config
	if c.CertFile+c.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key must be a certificate and its key, in PEM: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}}
		s.certificate = pair.Leaf
		scheme = "https"
	}
	l, err := net.Listen("tcp", net.JoinHostPort(c.Host, strconv.Itoa(c.Port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --host or --port", err)
	}
	at := l.Addr().(*net.TCPAddr).AddrPort()
	s.names = namesOf(c.Host, at.Addr().Unmap())
	shown := s.names[0]
	if cert := s.certificate; cert != nil && cert.VerifyHostname(shown) != nil && len(cert.DNSNames) > 0 &&
		!strings.HasPrefix(cert.DNSNames[0], "*") {
		shown = cert.DNSNames[0]
	}
	for _, name := range c.Names {
		s.names = append(s.names, strings.ToLower((&url.URL{Host: name}).Hostname()))
	}
	if secure == nil && !at.Addr().IsLoopback() { // the token must not cross a network in clear text
		own, err := ownCertificate(s.names)
		if err != nil {
			return nil, errors.Join(err, l.Close())
		}
		secure = &tls.Config{Certificates: []tls.Certificate{own}}
		scheme = "https"
		s.Fingerprint = fmt.Sprintf("% X", sha256.Sum256(own.Certificate[0]))
	}
	s.listener = l
	if secure != nil {
		s.listener = tls.NewListener(l, secure)
	}
	s.Link = fmt.Sprintf("%s://%s/?token=%s", scheme, net.JoinHostPort(shown, strconv.Itoa(int(at.Port()))), s.token)
	return s, nil
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	code := drawing + script
	whole := strings.NewReplacer("/*styles*/", styles, "/*script*/", code).Replace(markup)
	hash := func(s string) string {
		sum := sha256.Sum256([]byte(s))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	// With trusted types and no policy, the browser itself refuses to read any string as markup.
	rules := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; "+
		"frame-ancestors 'none'; require-trusted-types-for 'script'", hash(code), hash(styles))
	mux := routes(s.Directory)
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, whole) // a browser may hang up
	})
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for _, header := range [][2]string{
				{"Content-Security-Policy", rules},
				{"X-Content-Type-Options", "nosniff"},
				{"Referrer-Policy", "same-origin"},
				{"Cache-Control", "no-store"},
			} {
				w.Header().Set(header[0], header[1])
			}
			if status, why := s.admits(r); status != 0 {
				http.Error(w, why, status)
			} else {
				mux.ServeHTTP(w, r)
			}
		}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Code draws the link as a QR code, two rows to a line. It is to be shown as black on white.
func (s *Server) Code() (lines []string) {
	const border = 2
	code, err := qr.Encode(s.Link, qr.L)
	if err != nil {
		return nil // the link is printed too
	}
	for y := -border; y < code.Size+border; y += 2 {
		var line strings.Builder
		for x := -border; x < code.Size+border; x++ {
			line.WriteString(map[[2]bool]string{
				{false, false}: " ",
				{true, false}:  "▀",
				{false, true}:  "▄",
				{true, true}:   "█",
			}[[2]bool{code.Black(x, y), code.Black(x, y+1)}])
		}
		lines = append(lines, line.String())
	}
	return lines
}
