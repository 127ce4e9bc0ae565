package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/gitignore"
	"chock/internal/checkout"
)

const branchPrefix = "refs/heads/"

// Mirror gives a workspace its copy of the project's branches, remote-tracking branches and tags.
// It keeps a record of that copy where the agent cannot write, which later shows what the agent has moved.
type Mirror struct {
	w *Workspace
}

func (mr Mirror) recordFile() string { return filepath.Join(mr.w.Dir, "refs.json") }

// Copied returns each ref as the agent was last given it. A submodule's workspace has none.
// Without the record, every ref counts as the agent's work, which loses nothing.
func (mr Mirror) Copied() checkout.RefList {
	if mr.w.sub != "" {
		return checkout.RefList{}
	}
	if mr.w.Distant != nil {
		return maps.Clone(mr.w.Distant.Copied)
	}
	return readRecord[string](mr.recordFile())
}

func (mr Mirror) record(copied checkout.RefList) error { return writeRecord(mr.recordFile(), copied) }

// initial returns the refs that a new workspace is to have.
func (mr Mirror) initial() (refs checkout.RefList, err error) {
	if mr.w.RecordedRefs == nil {
		refs, err = mr.w.Project.Refs().List()
	} else {
		refs, err = mr.stillThere(mr.w.RecordedRefs)
	}
	if err != nil || mr.w.Branch == "" {
		return refs, err
	}
	delete(refs, branchPrefix+mr.w.Branch)
	if mr.w.Base != "" {
		refs[branchPrefix+mr.w.Branch] = mr.w.Base
	}
	return refs, nil
}

// stillThere drops the refs whose objects the project no longer has.
func (mr Mirror) stillThere(recorded checkout.RefList) (checkout.RefList, error) {
	refs := maps.Clone(recorded)
	maps.DeleteFunc(refs, func(name, id string) bool {
		return !plainRef.MatchString(name) || !objectID.MatchString(id)
	})
	out, err := mr.w.Project.Input(strings.Join(refs.IDs(""), "\n"), "cat-file", "--batch-check")
	maps.DeleteFunc(refs, func(_, id string) bool { return strings.Contains(out, id+" missing") })
	return refs, err
}

var plainRef = regexp.MustCompile(`^refs/(heads|remotes|tags)/[^\x00- ]+$`)

// write puts refs in a repository that the agent has not had yet.
func (mr Mirror) write(refs checkout.RefList) error {
	files := map[string]string{}
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if refs.IsSymbolic(name) {
			files[name] = refs[name] + "\n"
		} else {
			packed.WriteString(refs[name] + " " + name + "\n")
		}
	}
	files["packed-refs"] = packed.String()
	return errors.Join(writeFiles(mr.w.gitDir(), files), mr.record(refs))
}

// agentsRefs is what the agent's git claims about its refs.
type agentsRefs struct {
	refs checkout.RefList
	// branch is the one that is checked out, or "" on a detached HEAD.
	branch string
}

const refsScript = `echo "$(git symbolic-ref --quiet HEAD)"
git for-each-ref --format='%(objectname) %(refname) %(symref)' refs/heads refs/remotes refs/tags refs/notes refs/stash`

func (mr Mirror) read(ctx context.Context) (agentsRefs, error) {
	out := &bounded{limit: 32 << 20}
	err := agentGit{Workspace: mr.w}.streamScript(ctx, out, refsScript)
	head, listing, _ := strings.Cut(out.String(), "\n")
	found := agentsRefs{refs: checkout.RefList{}}
	if branch, onBranch := strings.CutPrefix(head, branchPrefix); onBranch {
		found.branch = branch
	}
	for line := range strings.Lines(listing) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		if len(fields) == 3 && fields[2] == "" && objectID.MatchString(fields[0]) {
			found.refs[fields[1]] = fields[0]
		}
	}
	return found, err
}

// moved returns the refs that the agent made or moved, but no remote-tracking branch.
func (mr Mirror) moved(ctx context.Context) (agentsRefs, error) {
	found, err := mr.read(ctx)
	copied := mr.Copied()
	maps.DeleteFunc(found.refs, func(name, id string) bool {
		return copied[name] == id || strings.HasPrefix(name, "refs/remotes/")
	})
	return found, err
}

// Refresh brings the copy in line with the project, and returns the names of the refs that changed. It leaves alone
// the branch that the agent has checked out, and any branch or tag that the agent has moved.
func (mr Mirror) Refresh(ctx context.Context, deniedNow gitignore.Rules) (changed []string, _ error) {
	theirs, err := mr.w.Project.Refs().List()
	if err != nil {
		return nil, err
	}
	agents, err := mr.read(ctx)
	if err != nil {
		return nil, err
	}
	if err := mr.w.Lender().lendRefs(ctx, deniedNow, theirs); err != nil {
		return nil, err
	}
	copied := mr.Copied()
	names := slices.AppendSeq(slices.Collect(maps.Keys(theirs)), maps.Keys(copied))
	slices.Sort(names)
	var deletions, updates strings.Builder
	for _, name := range slices.Compact(names) {
		untouched := agents.refs[name] == copied[name] || strings.HasPrefix(name, "refs/remotes/")
		symbolic := theirs.IsSymbolic(name) || copied.IsSymbolic(name)
		if symbolic || !untouched || name == branchPrefix+agents.branch || theirs[name] == copied[name] {
			continue
		}
		changed = append(changed, name)
		if theirs[name] == "" {
			fmt.Fprintf(&deletions, "delete %s\n", name)
			delete(copied, name)
		} else {
			fmt.Fprintf(&updates, "update %s %s\n", name, theirs[name])
			copied[name] = theirs[name]
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	// Deletions go first and alone, since a new ref may need an old one's name for a folder.
	for _, commands := range []string{deletions.String(), updates.String()} {
		if err := (agentGit{Workspace: mr.w}).stream(ctx, commands, io.Discard, "update-ref", "--stdin"); err != nil {
			return nil, err
		}
	}
	return changed, mr.record(copied)
}

// noteBase records that the agent's branch has been brought up to the workspace's base.
func (mr Mirror) noteBase() error {
	if mr.w.Branch == "" || mr.w.Base == "" {
		return nil
	}
	copied := mr.Copied()
	copied[branchPrefix+mr.w.Branch] = mr.w.Base
	return mr.record(copied)
}

// remoteSettings returns the part of a git config file that names the project's remotes and upstream branches.
// Git reaches each remote through the helper that shareSettings writes, and so through the session.
func remoteSettings(s checkout.Settings) string {
	var conf strings.Builder
	known := map[string]bool{".": true}
	for _, remote := range s.Remotes() {
		known[remote.Name] = true
		fmt.Fprintf(&conf, "[remote %s]\n\turl = %s\n\tvcs = chock\n\tfetch = +refs/heads/*:refs/remotes/%s/*\n",
			git.Quote(remote.Name), git.Quote(remote.URL), remote.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		rest, isBranch := strings.CutPrefix(key, "branch.")
		branch, isRemote := strings.CutSuffix(rest, ".remote")
		if merge := s["branch."+branch+".merge"]; isBranch && isRemote && known[s[key]] && merge != "" {
			fmt.Fprintf(&conf, "[branch %s]\n\tremote = %s\n\tmerge = %s\n",
				git.Quote(branch), git.Quote(s[key]), git.Quote(merge))
		}
	}
	return conf.String()
}

// RemoteHost is the name at which the sandbox's proxy serves the project's remotes.
const RemoteHost = "remotes.chock.invalid"

// remoteHelper has git's own HTTP transport talk to the session in place of a remote.
const remoteHelper = `#!/bin/sh
no_proxy= NO_PROXY= exec git remote-http "$1" "http://` + RemoteHost + `/$1"
`
