package proxy

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"chock/internal/policy"
)

// Describe says of a connection's action what the proxy would tell the policy, short of looking the name up.
func Describe(action string) (host string, private bool) {
	prefix := policy.Connect
	if strings.HasPrefix(action, policy.Fetch) {
		prefix = policy.Fetch
	}
	name, ok := strings.CutPrefix(action, prefix)
	if !ok {
		return "", false
	}
	labels := strings.Split(name, ".")
	if _, err := strconv.ParseUint(labels[len(labels)-1], 10, 16); err == nil && len(labels) > 1 &&
		(len(labels) != 4 || !isAddress(labels)) {
		labels = labels[:len(labels)-1]
	}
	host = prefix + strings.Join(labels, ".")
	slices.Reverse(labels)
	return host, target{host: strings.Join(labels, ".")}.question().Private
}

func isAddress(labels []string) bool {
	_, err := netip.ParseAddr(strings.Join(labels, "."))
	return err == nil
}
