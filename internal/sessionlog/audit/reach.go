package audit

import (
	"net"
	"net/url"
	"slices"
	"strings"

	"chock/internal/sessionlog"
)

// These are the policy's words as every log of format 1 has them.
const (
	flagLayer    = "--policy-rule"
	defaultLayer = "Chock's defaults"
	widenPromise = "policy.widen"
)

// addReach follows the hosts that were reached, and the rules that were widened.
func (f *fold) addReach(body sessionlog.Body) {
	switch b := body.(type) {
	case sessionlog.SessionConfig:
		for _, rule := range b.PolicyRules {
			if strings.Contains(rule, "=allow") || strings.Contains(rule, "=agent_review") {
				f.widen(rule, flagLayer)
			}
		}
	case sessionlog.PolicyAllow:
		f.widen(b.Action+"=allow", "the person, for the run")
	case sessionlog.MCPOpen:
		if server, err := url.Parse(b.URL); err == nil && server.Host != "" {
			f.hosts.add(clip(server.Host))
		}
	case sessionlog.ApprovalAnswer:
		if b.Allowed {
			f.addApproval(b)
		}
	}
}

func (f *fold) addApproval(a sessionlog.ApprovalAnswer) {
	if host := hostOf(a.Action); host != "" {
		f.hosts.add(clip(host))
	}
	switch {
	case a.By == "rule":
		rule, layer, _ := strings.Cut(strings.TrimPrefix(a.Who, "the rule "), " in ")
		if layer != defaultLayer {
			f.widen(rule, layer)
		}
	case a.Answer == "session":
		f.widen(a.Action+"=allow", "the person, for the run")
	case a.Answer == "save":
		f.widen(a.Action+"=allow", "the person, saved")
	case a.Action == widenPromise:
		f.widen(widenPromise, "a yes to loosening a promise")
	}
}

func (f *fold) widen(rule, by string) { f.widened.add(Widening{clip(rule), clip(by)}) }

// hostOf reads the server back from an action such as net.connect.com.example.443. For any other, it returns "".
func hostOf(action string) string {
	if stack, found := strings.CutPrefix(action, "net.registry."); found {
		return "the registry of " + stack
	}
	for _, prefix := range []string{"net.connect.", "net.fetch."} {
		if name, found := strings.CutPrefix(action, prefix); found {
			labels := strings.Split(name, ".")
			slices.Reverse(labels)
			return net.JoinHostPort(strings.Join(labels[1:], "."), labels[0])
		}
	}
	return ""
}

// repositoryName gives one name to the ways in which people clone a repository, over HTTPS and over SSH.
func repositoryName(remote string) string {
	var host, path string
	if address, err := url.Parse(remote); err == nil && strings.Contains(remote, "://") {
		host = address.Hostname()
		path = address.Path
	} else if server, rest, found := strings.Cut(remote, ":"); found && !strings.Contains(server, "/") {
		host = server[strings.LastIndexByte(server, '@')+1:]
		path = rest
	} else {
		path = remote
	}
	if host == "" {
		return strings.TrimRight(path, "/")
	}
	return strings.ToLower(host) + "/" + strings.TrimSuffix(strings.Trim(path, "/"), ".git")
}
