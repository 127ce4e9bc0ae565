package ticket

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"chock/internal/forge"
)

// Remotes finds branches on the repository's remotes, and pushes to them.
type Remotes struct {
	r *Repo
}

// Remotes returns the [Remotes].
func (r *Repo) Remotes() Remotes { return Remotes{r} }

// Remote returns the name and address of the remote that tickets are pushed to, or "".
func (rm Remotes) Remote() (name string, _ forge.Remote) {
	out, _ := rm.r.Here.RunConfigured("remote")
	if names := strings.Fields(out); slices.Contains(names, "origin") {
		name = "origin"
	} else if len(names) == 1 {
		name = names[0]
	} else {
		return "", forge.Remote{}
	}
	return name, rm.addressOf(name)
}

func (rm Remotes) addressOf(name string) forge.Remote {
	// The address as written names the forge, unless it is a short form that insteadOf expands.
	written, _ := rm.r.Here.RunConfigured("config", "remote."+name+".url")
	remote := forge.ParseRemote(written)
	if !strings.Contains(remote.Host, ".") {
		expanded, _ := rm.r.Here.RunConfigured("remote", "get-url", "--", name)
		remote = forge.ParseRemote(cmp.Or(expanded, written))
	}
	return remote
}

// tips returns the commits of a branch, here and on the remote, where it exists.
func (rm Remotes) tips(branch string) (commits []string, _ error) {
	return rm.r.Here.Commits("refs/heads/"+branch, "refs/remotes/"+rm.remoteOf(branch)+"/"+branch)
}

// has reports whether a branch exists, here or on the remote.
func (rm Remotes) has(branch string) (bool, error) {
	tips, err := rm.tips(branch)
	return len(tips) > 0, err
}

// baseBranch is the named one, else the remote's default, else main or master, else the main checkout's.
func (rm Remotes) baseBranch(named string) (string, error) {
	if named != "" {
		if found, err := rm.has(named); found || err != nil {
			return named, err
		}
		return "", notReadyf("there is no branch %s to base tickets on; fetch it, or change CHALK_BASE_BRANCH", named)
	}
	theirs, err := rm.remoteDefault()
	if err != nil {
		return "", err
	}
	_, ours, _ := rm.r.at(rm.r.Main).Here.Head()
	for _, branch := range []string{theirs, "main", "master", ours} {
		if name, _ := OfBranch(branch); branch == "" || name != "" {
			continue
		}
		if found, err := rm.has(branch); found || err != nil {
			return branch, err
		}
	}
	return "", notReadyf("no branch was found to base tickets on; make a first commit, or set CHALK_BASE_BRANCH")
}

// remoteDefault returns the default branch of the base's remote, or "". A clone need not know it, or have a remote.
func (rm Remotes) remoteDefault() (string, error) {
	remote := rm.baseRemote()
	if remote == "" {
		return "", nil
	}
	prefix := "refs/remotes/" + remote + "/"
	ref, err := rm.r.Here.SymbolicRef(prefix + "HEAD")
	return strings.TrimPrefix(ref, prefix), err
}

// forkPoint is where a commit's work left the base branch, or "" for unrelated histories.
func (rm Remotes) forkPoint(base, commit string) (string, error) {
	tips, err := rm.tips(base)
	if err != nil {
		return "", err
	}
	id, _, err := rm.r.Here.Maybe(append([]string{"merge-base", commit}, tips...)...)
	return id, err
}

// local returns the commit of a branch here, or "" if there is no such branch.
func (rm Remotes) local(branch string) (string, error) {
	if branch == "" {
		return "", nil
	}
	return rm.r.Here.Commit("refs/heads/" + branch)
}

// newBranch makes a dated branch of a ticket, under the first name that is free.
func (rm Remotes) newBranch(kind string, name Name, commit string) (string, error) {
	stem := fmt.Sprintf("%s/%s-%d", kind, name, time.Now().Unix())
	branch := stem
	for n := 2; ; n++ {
		taken, err := rm.local(branch)
		if err != nil {
			return "", err
		}
		if taken == "" {
			return branch, rm.r.Here.Refs().CreateBranch(branch, commit, "chalk: "+kind)
		}
		branch = fmt.Sprint(stem, "-", n)
	}
}
