package webui

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// tokens decides who may use the server: whoever has the link's token, and the paired devices.
type tokens struct {
	devices Devices
	// renewed is told of a new token for the link.
	renewed func(token string)

	mu   sync.Mutex
	link string
	// mayKnowLink lists the devices that have been paired while the link had this token.
	mayKnowLink []string
}

// linkToken returns the token of the link. Once a device is unpaired, it makes a new one, since the link may be in
// that device's history.
func (t *tokens) linkToken() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	isUnpaired := func(id string) bool {
		_, _, isPaired := t.devices.read(id)
		return !isPaired
	}
	if slices.ContainsFunc(t.mayKnowLink, isUnpaired) {
		t.link = rand.Text()
		t.mayKnowLink = slices.DeleteFunc(t.mayKnowLink, isUnpaired)
		t.renewed(t.link)
	}
	return t.link
}

// holder reports whether the request has a valid token, and returns the id of the device if it is a device's.
func (t *tokens) holder(r *http.Request) (device string, isValid bool) {
	// It is no cookie, since a browser would send that to every port of the host, a sandbox's published ones too.
	given, inHeader := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !inHeader {
		given = r.URL.Query().Get("token")
	}
	if subtle.ConstantTimeCompare([]byte(given), []byte(t.linkToken())) == 1 {
		return "", true
	}
	device = t.devices.owner(given)
	return device, device != ""
}

// grant is the answer that gives a browser a token.
type grant struct {
	Token string `json:"token,omitempty"`
}

type pairRequest struct {
	Name string `json:"name"`
}

// pair takes only the link's token. A device that could pair others would outlast its own unpairing.
func (s *Server) pair(r *http.Request, request pairRequest) (grant, error) {
	if device, isValid := s.tokens.holder(r); device != "" || !isValid {
		return grant{}, errors.New("only the link that `chock serve` printed can pair a device")
	}
	s.tokens.mu.Lock()
	defer s.tokens.mu.Unlock()
	id, token, err := s.tokens.devices.pair(request.Name, s.port)
	if err != nil {
		return grant{}, err
	}
	s.tokens.mayKnowLink = append(s.tokens.mayKnowLink, id)
	return grant{token}, nil
}

// unpair gives a caller who came with the link's token the one that may now have replaced it.
func (s *Server) unpair(r *http.Request, _ struct{}) (grant, error) {
	caller, isValid := s.tokens.holder(r)
	if err := s.tokens.devices.Unpair(r.PathValue("id")); err != nil {
		return grant{}, err
	}
	link := s.tokens.linkToken()
	if caller != "" || !isValid {
		return grant{}, nil
	}
	return grant{link}, nil
}

func (s *Server) listDevices(*http.Request, struct{}) ([]Device, error) {
	return s.tokens.devices.List()
}
