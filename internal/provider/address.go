package provider

import (
	"net/url"
	"strings"
)

// LoggedAddress is a provider's base URL as a log may hold it, without the parts that can carry a key.
func LoggedAddress(base string) string {
	const shortestKey = 20
	address, err := url.Parse(base)
	if err != nil || address.Host == "" {
		return "unknown"
	}
	segments := strings.Split(strings.TrimRight(address.EscapedPath(), "/"), "/")
	for i, segment := range segments {
		if len(segment) >= shortestKey { // some gateways take their key in the path
			segments[i] = "***"
		}
	}
	return address.Scheme + "://" + strings.ToLower(address.Host) + strings.Join(segments, "/")
}
