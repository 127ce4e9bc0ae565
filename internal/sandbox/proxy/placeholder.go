package proxy

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"chock/internal/base/text"
)

// mostIndexBytes is well above the largest index page of any public registry.
const mostIndexBytes = 256 << 20

var textType = regexp.MustCompile(`(?i)^$|^text/|json|xml|html`)

// withTokens sends a request to a registry whose address holds a token. Indexes,
// redirects and error pages repeat that address, so the answer gets the stand-in again.
func withTokens(transport http.RoundTripper, req *http.Request, reg registry) (*http.Response, error) {
	reg.Restore(req.URL)
	req.Header.Del("Accept-Encoding")
	req.Header.Del("Range") // a token could be read a few bytes at a time
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	for name, values := range resp.Header {
		for i, value := range values {
			if name != "Location" || leadsTo(req, value, reg) {
				values[i] = reg.Conceal(value)
			}
		}
	}
	isPackage := resp.StatusCode == http.StatusOK && !textType.MatchString(resp.Header.Get("Content-Type"))
	if isPackage && !strings.HasSuffix(req.URL.Path, ".json") || req.Method == http.MethodHead {
		return resp, nil
	}
	defer resp.Body.Close()
	body, err := text.ReadAll(resp.Body, "the registry's answer", mostIndexBytes)
	if err != nil {
		return nil, err
	}
	concealed := reg.Conceal(string(body))
	answer := *resp
	answer.Body = io.NopCloser(strings.NewReader(concealed))
	answer.ContentLength = int64(len(concealed))
	answer.Header.Set("Content-Length", strconv.Itoa(len(concealed)))
	return &answer, nil
}

// leadsTo reports whether a redirect stays in the registry. The proxy follows any other as it is.
func leadsTo(req *http.Request, location string, reg registry) bool {
	next, err := req.URL.Parse(location)
	return err != nil || next.Host == req.URL.Host && strings.HasPrefix(next.Path+"/", reg.Real.Path)
}
