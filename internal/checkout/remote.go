package checkout

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Fetch brings in what a refspec names, and nothing else. The refspec must not name a local branch.
func (c *Checkout) Fetch(ctx context.Context, remote, refspec string) error {
	_, err := c.Writable().Until(ctx).Run("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-recurse-submodules", "--", remote, refspec)
	return err
}

// Remote is one of the repository's remotes.
type Remote struct {
	Name string
	// URL has no password or token in it.
	URL string
}

var remoteName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// Remotes lists the remotes by name. It leaves out any whose name could not stand in a URL.
func (s Settings) Remotes() (remotes []Remote) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		rest, isRemote := strings.CutPrefix(key, "remote.")
		name, isURL := strings.CutSuffix(rest, ".url")
		if isRemote && isURL && remoteName.MatchString(name) {
			remotes = append(remotes, Remote{name, withoutLogin(s[key])})
		}
	}
	return remotes
}

// withoutLogin removes whatever part of an address may be a credential.
func withoutLogin(address string) string {
	if !strings.Contains(address, "://") {
		if strings.Contains(address, "::") { // the rest is a helper's own, in any form
			return "unknown"
		}
		return address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" && u.Scheme != "file" {
		return "unknown"
	}
	plain := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if u.Scheme == "ssh" && u.User != nil {
		plain.User = url.User(u.User.Username())
	}
	return plain.String()
}

// FetchTracking updates a remote's tracking branches, and adds its new tags. It never moves a local branch,
// whatever the remote's settings say.
func (ps Pusher) FetchTracking(ctx context.Context, remote string) error {
	_, err := ps.c.Writable().Until(ctx).Run("fetch", "--quiet", "--no-prune", "--no-write-fetch-head",
		"--no-recurse-submodules", "--refmap=", "--", remote, "+refs/heads/*:refs/remotes/"+remote+"/*")
	return err
}
