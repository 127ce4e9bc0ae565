package webui

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// admits refuses a request that a page from elsewhere may have had a browser send.
func (s *Server) admits(r *http.Request) (status int, why string) {
	if !s.knows(r.Host) {
		return http.StatusForbidden, "this server does not go by that name; to add it, start it with --allow-host"
	}
	for _, value := range r.Header.Values("Origin") {
		if origin, err := url.Parse(value); err != nil || !strings.EqualFold(origin.Host, r.Host) ||
			r.TLS != nil && origin.Scheme != "https" {
			return http.StatusForbidden, "the request is from another site"
		}
	}
	return 0, ""
}

// needingToken refuses a request that has neither the link's token nor a paired device's.
func (s *Server) needingToken(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, isValid := s.tokens.holder(r); !isValid {
			http.Error(w, "open the link that `chock serve` printed; each start makes a new one",
				http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// knows reports whether a Host header names this server. Any other name may be one that a stranger points here.
func (s *Server) knows(header string) bool {
	name := strings.ToLower((&url.URL{Host: header}).Hostname())
	return slices.Contains(s.names, name) || s.certificate != nil && s.certificate.VerifyHostname(name) == nil
}

// namesOf lists the names of a listener. The first is the one to print.
func namesOf(host string, at netip.Addr) (names []string) {
	if !at.IsUnspecified() {
		names = []string{strings.ToLower(host), at.String()}
		if at.IsLoopback() {
			names = append(names, "localhost")
		}
		return names
	}
	var others []string
	own, _ := net.InterfaceAddrs() // loopback works without them
	for _, address := range own {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() &&
			prefix.Addr().IsGlobalUnicast() {
			names = append(names, prefix.Addr().String())
		} else if err == nil {
			others = append(others, prefix.Addr().String())
		}
	}
	if name, err := os.Hostname(); err == nil {
		others = append(others, strings.ToLower(name), strings.ToLower(name)+".local")
	}
	return slices.Concat(names, []string{"127.0.0.1", "localhost"}, others)
}
