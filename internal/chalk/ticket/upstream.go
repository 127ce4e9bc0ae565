package ticket

import (
	"strings"

	"chock/internal/chalk/chalkconf"
	"chock/internal/forge"
)

// upstream returns the remote that CHALK_UPSTREAM names, by its name or its repository's path, or "" if it is not set.
func (rm Remotes) upstream(s chalkconf.Settings) (name string, _ forge.Remote, _ error) {
	if s.Upstream == "" {
		return "", forge.Remote{}, nil
	}
	names, err := rm.r.Here.RunConfigured("remote")
	if err != nil {
		return "", forge.Remote{}, err
	}
	for name := range strings.FieldsSeq(names) {
		remote := rm.addressOf(name)
		if name == s.Upstream || strings.Contains(s.Upstream, "/") &&
			strings.HasSuffix(strings.ToLower("/"+remote.Path), strings.ToLower("/"+s.Upstream)) {
			return name, remote, nil
		}
	}
	return "", forge.Remote{}, notReadyf("CHALK_UPSTREAM is %s, and no git remote has that name or repository; "+
		"run `git remote add upstream URL`, and set CHALK_UPSTREAM=upstream", s.Upstream)
}

// remoteOf returns the remote that has a branch. A ticket's is in the fork, and any other in the fork's upstream.
func (rm Remotes) remoteOf(branch string) string {
	if ticket, _ := OfBranch(branch); ticket == "" {
		return rm.baseRemote()
	}
	name, _ := rm.Remote()
	return name
}

// baseRemote is the upstream of a fork, and otherwise the repository's own remote.
func (rm Remotes) baseRemote() string {
	settings, _ := chalkconf.Load(rm.r.rootWith(chalkconf.File), func(string) {}) // the command has reported any fault
	name, _, _ := rm.upstream(settings)
	if name == "" {
		name, _ = rm.Remote()
	}
	return name
}

// locate finds the repository that takes the requests for branches of a remote.
func (rm Remotes) locate(own, upstream forge.Remote, s chalkconf.Settings) (forge.Place, error) {
	place, err := forge.Locate(own, forge.Kind(s.Forge), s.ForgeURL)
	if err != nil || s.Upstream == "" {
		return place, err
	}
	theirs, err := forge.Locate(upstream, place.Kind, s.ForgeURL)
	if err == nil && theirs.API.Host != place.API.Host {
		err = notReadyf("CHALK_UPSTREAM is at %s, and the fork at %s; a request cannot cross forges",
			theirs.Host, place.Host)
	}
	return place.Upstream(theirs.Path), err
}
