package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
)

// Remotes is the host's side of the agent's git fetch and git push. The agent never holds a login for a remote.
type Remotes struct {
	w *Workspace
}

// FindRemote returns the project's remote with a name. With "", it returns origin, or else the only remote.
func FindRemote(p *Project, name string) (checkout.Remote, error) {
	settings, err := p.Settings()
	if err != nil {
		return checkout.Remote{}, err
	}
	all := settings.Remotes()
	for _, remote := range all {
		if remote.Name == cmp.Or(name, "origin") || name == "" && len(all) == 1 {
			return remote, nil
		}
	}
	return checkout.Remote{}, fmt.Errorf("the project has no remote named %s; add it with git remote add",
		text.Truncate(cmp.Or(name, "origin"), 100))
}

// Fetched lends the workspace what the user's git has just fetched from a remote.
// It returns the remote's branches and the tags, under the names that they have on the remote.
func (rm Remotes) Fetched(ctx context.Context, remote string) (checkout.RefList, error) {
	all, err := rm.w.Project.Refs().List()
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(all, func(name, _ string) bool {
		return !strings.HasPrefix(name, "refs/tags/") && !strings.HasPrefix(name, trackingPrefix(remote))
	})
	if err := rm.w.Lender().lendRefs(ctx, nil, all); err != nil {
		return nil, err
	}
	copied := rm.w.mirror().Copied()
	maps.Copy(copied, all)
	return rm.asOnRemote(remote, all), rm.w.mirror().record(copied)
}

func trackingPrefix(remote string) string { return "refs/remotes/" + remote + "/" }

// Known returns a remote's branches as the agent last learned of them, under the names that they have there.
func (rm Remotes) Known(remote string) checkout.RefList {
	tracked := rm.w.mirror().Copied()
	maps.Copy(tracked, rm.pushed(tracked))
	maps.DeleteFunc(tracked, func(name, _ string) bool { return !strings.HasPrefix(name, trackingPrefix(remote)) })
	return rm.asOnRemote(remote, tracked)
}

// asOnRemote renames tracking branches, and gives the agent's own id for a commit that was signed or filtered.
func (rm Remotes) asOnRemote(remote string, refs checkout.RefList) checkout.RefList {
	originals := map[string]string{}
	for original, sent := range rm.w.commits().copies() {
		originals[sent] = original
	}
	renamed := checkout.RefList{}
	for name, id := range refs {
		if refs.IsSymbolic(name) {
			continue
		}
		for originals[id] != "" {
			id = originals[id]
		}
		renamed[strings.Replace(name, trackingPrefix(remote), branchPrefix, 1)] = id
	}
	return renamed
}

// DefaultBranch returns the branch of a remote that requests go to.
func (rm Remotes) DefaultBranch(remote string) string {
	copied := rm.w.mirror().Copied()
	if _, branch, found := strings.Cut(copied[trackingPrefix(remote)+"HEAD"], trackingPrefix(remote)); found {
		return branch
	}
	for _, branch := range []string{"main", "master", rm.w.Branch} {
		if copied[trackingPrefix(remote)+branch] != "" {
			return branch
		}
	}
	return "main"
}

// pushedFile records the tracking branches that this workspace's pushes have moved. They are kept apart from the
// Mirror's record, because their commits are the agent's work and not the user's.
func (rm Remotes) pushedFile() string { return filepath.Join(rm.w.Dir, "pushed.json") }

// pushRecord says that a push moved a remote's branch.
type pushRecord struct{ From, To string }

// pushRecords reads pushedFile. Without it, the lease of a force push is stale, and git refuses the push.
func (rm Remotes) pushRecords() map[string]pushRecord { return readRecord[pushRecord](rm.pushedFile()) }

// pushed returns the tracking branches that a push has moved, and no fetch since. Copied is the Mirror's record.
func (rm Remotes) pushed(copied checkout.RefList) checkout.RefList {
	refs := checkout.RefList{}
	for name, record := range rm.pushRecords() {
		if copied[name] == record.From {
			refs[name] = record.To
		}
	}
	return refs
}

// Pushes is what a workspace knows of its pushes, on its way from the person's machine to a host.
type Pushes struct {
	Moves map[string]pushRecord
	// Copies maps the agent's commits to those that were signed or filtered in their place.
	Copies map[string]string
}

// Pushes returns what the workspace knows of its pushes.
func (rm Remotes) Pushes() *Pushes {
	return &Pushes{Moves: rm.pushRecords(), Copies: rm.w.commits().copies()}
}

// NotePushes takes in the pushes that the person's machine has made for the workspace. They may be nil.
func (rm Remotes) NotePushes(pushes *Pushes) error {
	if pushes == nil {
		return nil
	}
	return errors.Join(writeRecord(rm.pushedFile(), pushes.Moves), rm.w.commits().saveCopies(pushes.Copies))
}

// Subjects returns the first lines of those outgoing commits that another of the remote's branches lacks, oldest first.
func (rm Remotes) Subjects(out *Outgoing, branch string) ([]string, error) {
	published := cmp.Or(rm.Known(out.Remote.Name).Branch(branch), rm.w.Base)
	log, err := out.review.Input(exclude(out.Head, []string{published}),
		"log", "--stdin", "--ignore-missing", "--reverse", "-z", "--format=%s")
	return git.SplitZ(log), err
}

// Outgoing is a commit of the agent's that is checked, and ready to be pushed.
type Outgoing struct {
	*Offer
	Remote checkout.Remote
	// CIFiles lists the changed files that the forge runs with the repository's secrets.
	CIFiles []string
	// Sent lists the agent's commits that Push added to the branch, by the ids that they have there.
	Sent []string
	// lease is where the remote's branch is thought to be.
	lease string
}

// Prepare collects what a push of a commit to a remote's branch would publish. It sends nothing.
// The result's Rewrites is set if the push must be forced.
func (rm Remotes) Prepare(ctx context.Context, remote checkout.Remote, branch, head string) (*Outgoing, error) {
	cm := rm.w.commits()
	if !objectID.MatchString(head) {
		return nil, errors.New("there is no commit to push")
	}
	if err := rm.w.Project.Refs().CheckBranchName(branch); err != nil {
		return nil, err
	}
	tracking := trackingPrefix(remote.Name) + branch
	copied := rm.w.mirror().Copied()
	known := rm.Known(remote.Name)
	out := &Outgoing{Remote: remote, lease: cmp.Or(rm.pushed(copied)[tracking], copied[tracking])}
	offer, err := cm.collect(ctx, head, func(o *Offer) (string, error) {
		o.Branch = branch
		o.Elsewhere = true
		if tip := known.Branch(branch); tip != "" {
			kept, _ := o.review.Contains(head, tip) // a commit that is gone is not kept
			o.Rewrites = !kept
			o.Tip = out.lease
		}
		return "", nil
	})
	if err != nil {
		return nil, err
	}
	out.Offer = offer
	if err := errors.Join(cm.CheckSecrets(offer), out.listUnpublished(known)); err != nil {
		offer.Close()
		return nil, err
	}
	return out, nil
}

// listUnpublished makes the offer show every commit that the remote lacks, whether the agent or the user made it.
func (out *Outgoing) listUnpublished(onRemote checkout.RefList) error {
	published := exclude(out.Filtered, append(onRemote.IDs(""), out.lease))
	log := []string{"log", "--stdin", "--ignore-missing", "--reverse", "-z"}
	commits, err := out.review.Input(published, append(log, "--format=%h %s")...)
	if err != nil {
		return err
	}
	out.Commits = git.SplitZ(commits)
	files, err := out.review.Input(published, append(log, "--format=", "--name-only", "--no-renames", "--cc")...)
	for _, file := range git.SplitZ(files) {
		file = strings.TrimPrefix(file, "\n")
		if checkout.IsCIFile(file) && !slices.Contains(out.CIFiles, file) {
			out.CIFiles = append(out.CIFiles, file)
		}
	}
	return err
}

// Push sends the commits with the user's git, after the checks that every push has. A forced push always has a lease.
// The caller must have had a person's yes for any CIFiles. Stored is called once the project has the commit, and may
// add a note to go with it. An error from it stops the push. After a *checkout.NotesError the branch has arrived.
func (rm Remotes) Push(ctx context.Context, out *Outgoing, stored func(commit string) error) error {
	cm := rm.w.commits()
	if err := cm.Store(out.Offer); err != nil {
		return err
	}
	commit, err := cm.sign(ctx, out.Offer, out.Filtered, "")
	if err != nil {
		return err
	}
	if out.Sent, err = cm.gained(out.Offer, commit, out.lease); err != nil {
		return err
	}
	if err := stored(commit); err != nil {
		return err
	}
	push := checkout.Push{
		Remote: out.Remote.Name, Ref: branchPrefix + out.Branch, Commit: commit, Secrets: rm.w.Project.Granted,
		Notes: true,
	}
	if out.Rewrites {
		push.Replaces = out.lease
	}
	push.PrePush = func(ctx context.Context, _ string) (string, error) { return rm.runPrePush(ctx, out) }
	pusher := rm.w.Project.Pusher()
	findings, err := pusher.Predict(ctx, push, checkout.CIFiles)
	if err != nil {
		return err
	}
	for _, finding := range findings {
		if slices.Contains(out.CIFiles, finding.Path) {
			push.Approved = append(push.Approved, finding.Key)
		}
	}
	pushErr := pusher.Push(ctx, push)
	if _, onlyNotes := errors.AsType[*checkout.NotesError](pushErr); pushErr != nil && !onlyNotes {
		return pushErr
	}
	if err := rm.notePush(out, commit); err != nil {
		return err
	}
	return pushErr
}

func (rm Remotes) notePush(out *Outgoing, commit string) error {
	if out.Filtered != out.Head {
		copies := rm.w.commits().copies()
		copies[out.Head] = out.Filtered
		if err := rm.w.commits().saveCopies(copies); err != nil {
			return err
		}
	}
	tracking := trackingPrefix(out.Remote.Name) + out.Branch
	records := rm.pushRecords()
	records[tracking] = pushRecord{From: rm.w.mirror().Copied()[tracking], To: commit}
	return writeRecord(rm.pushedFile(), records)
}
