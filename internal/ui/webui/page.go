// Package webui serves sessions to a browser.
//
// The page is one file that loads nothing else. The server streams it the log's own lines, and the page's script folds
// them into a transcript. Markdown and diffs are parsed here and sent as data, so the browser never reads text as
// markup. Every request but that for the empty page needs a token: the printed link's, or a paired device's.
package webui

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"chock/internal/protocol"

	"rsc.io/qr"
)

// Config says where and how to serve.
type Config struct {
	Directory protocol.Directory
	Host      string
	// Port is 0 for the one that the paired devices know, or else any that is free.
	Port int
	// Names are more that the server goes by, as behind a tunnel.
	Names             []string
	CertFile, KeyFile string
	// Dir keeps the paired devices and the server's own certificate.
	Dir string
	// Warn is told what the person should know, and Relink of a link that replaces the last.
	Warn, Relink func(string)
}

// Server is one that listens.
type Server struct {
	Config
	// Link opens the page. It holds the token.
	Link string
	// Fingerprint is the SHA-256 of the certificate, if the server made its own.
	Fingerprint string

	listener    net.Listener
	port        int
	tokens      tokens
	patches     patches
	names       []string
	certificate *x509.Certificate
}

// Listen takes the port.
func Listen(c Config) (*Server, error) {
	s := &Server{Config: c, tokens: tokens{devices: DevicesIn(c.Dir), link: rand.Text()}}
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
	paired, err := s.tokens.devices.List()
	if err != nil {
		return nil, fmt.Errorf("the paired devices cannot be read: %w", err)
	}
	for _, device := range paired {
		s.tokens.mayKnowLink = append(s.tokens.mayKnowLink, device.ID)
	}
	l, err := s.takePort(paired)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --host or --port", err)
	}
	at := l.Addr().(*net.TCPAddr).AddrPort()
	s.port = int(at.Port())
	s.names = namesOf(c.Host, at.Addr().Unmap())
	shown := s.names[0]
	if cert := s.certificate; cert != nil && cert.VerifyHostname(shown) != nil && len(cert.DNSNames) > 0 &&
		!strings.HasPrefix(cert.DNSNames[0], "*") {
		shown = cert.DNSNames[0]
	}
	var added []string
	for _, name := range c.Names {
		added = append(added, strings.ToLower((&url.URL{Host: name}).Hostname()))
	}
	s.names = append(s.names, added...)
	if secure == nil && !at.Addr().IsLoopback() { // the token must not cross a network in clear text
		own, err := ownCertificate(filepath.Join(c.Dir, "certificate.pem"), append(added, shown), s.names)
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
	base := fmt.Sprintf("%s://%s/?token=", scheme, net.JoinHostPort(shown, strconv.Itoa(s.port)))
	s.Link = base + s.tokens.link
	s.tokens.renewed = func(token string) { c.Relink(base + token) }
	return s, nil
}

// takePort prefers the port of the device that was used last, since a browser keeps its token for one port.
func (s *Server) takePort(paired []Device) (net.Listener, error) {
	listen := func(port int) (net.Listener, error) {
		return net.Listen("tcp", net.JoinHostPort(s.Host, strconv.Itoa(port)))
	}
	if s.Port == 0 && len(paired) > 0 {
		l, err := listen(paired[0].Port)
		if err == nil {
			return l, nil
		}
		s.Warn(fmt.Sprintf("paired devices will not find this server, since it cannot have their port: %v", err))
	}
	return listen(s.Port)
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	page := newDocument()
	mux := http.NewServeMux()
	// These two hold no data. A paired browser has to load them before it can present its token.
	mux.Handle("GET /{$}", serveText("text/html", page.markup))
	mux.Handle("GET /worker.js", serveText("text/javascript", joined("worker.js")))
	mux.Handle("/", s.needingToken(s.routes()))
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for _, header := range [][2]string{
				{"Content-Security-Policy", page.policy},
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

// Code draws a link as a QR code, two rows to a line. It is to be shown as black on white.
func Code(link string) (lines []string) {
	const border = 2
	code, err := qr.Encode(link, qr.L)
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
