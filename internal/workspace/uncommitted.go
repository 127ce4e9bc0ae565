package workspace

import (
	"cmp"
	"context"

	"chock/internal/base/text"
	"chock/internal/checkout"
)

// This file brings the agent's changes back as uncommitted files.

// AllFiles returns a commit of the workspace's files as they are, committed or not. The same files give the same
// commit.
func (cm Commits) AllFiles(ctx context.Context) (string, error) {
	now, err := cm.w.trees().State(ctx)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "The files of a Chock session", now.Tree}
	if now.Head != "" {
		args = append(args, "-p", now.Head)
	}
	return agentGit{Workspace: cm.w, extraEnv: fixedDates}.id(ctx, args...)
}

// fixedDates are the variables with which git makes the same commit each time.
var fixedDates = []string{"GIT_AUTHOR_DATE=@1000000000 +0000", "GIT_COMMITTER_DATE=@1000000000 +0000"}

// OfferFiles offers what a commit from AllFiles changes in the files that the user and the agent last had in common.
func (cm Commits) OfferFiles(ctx context.Context, all string, past Past) (*Offer, error) {
	return cm.collect(ctx, all, func(o *Offer) (_ string, err error) {
		o.Files = true
		if o.from, err = cm.w.syncer().common(o.review, past.Exchanged); err != nil {
			return "", err
		}
		o.Tip, o.Branch, err = cm.w.Project.Head()
		return "", err
	})
}

// Resolves reports whether the agent has changed a file of the conflict that the workspace began with.
func (cm Commits) Resolves(ctx context.Context) (bool, error) {
	if cm.w.Conflict == nil {
		return false, nil
	}
	now, err := cm.w.trees().State(ctx)
	if err != nil {
		return false, err
	}
	changed, err := cm.w.trees().Differences(ctx, State{Tree: cmp.Or(cm.w.Snapshot, cm.w.Base)}, now)
	return len(among(changed, cm.w.Conflict.Paths, true)) > 0, err
}

// WriteFiles merges a stored offer of files into the user's own, and leaves their index and branch alone.
// The agent's files then become the workspace's snapshot, since both sides have them.
func (cm Commits) WriteFiles(ctx context.Context, o *Offer) error {
	locked, err := cm.w.Project.Lock(ctx)
	if err != nil {
		return err
	}
	defer locked.Unlock()
	changed, err := o.review.Changed(o.from, o.Filtered)
	if err != nil {
		return err
	}
	users, err := cm.usersFiles(changed)
	if err != nil {
		return err
	}
	merged, err := mergeInto(o, users)
	if err != nil {
		return err
	}
	if err := cm.send(o.review, cm.resultRef(), merged, users); err != nil {
		return err
	}
	snapshot, err := cm.keepSnapshot(ctx, o.Filtered)
	if err != nil {
		return err
	}
	if _, err := locked.WriteFiles(ctx, checkout.Write{From: users, To: merged, Owner: cm.w.ID()}); err != nil {
		return err
	}
	cm.w.Snapshot = snapshot
	return nil
}

// keepSnapshot makes a snapshot of a stored commit's files, which the agent can read.
func (cm Commits) keepSnapshot(ctx context.Context, commit string) (string, error) {
	snapshot, err := cm.w.Project.Refs().Keep(cm.w.pin(), cm.w.Base, func() (string, error) {
		return checkout.SnapshotOf(&cm.w.Project.Checkout, cm.w.Base, commit)
	})
	if err != nil || cm.w.Distant != nil {
		return snapshot, err
	}
	return snapshot, cm.w.Lender().LendObjects(ctx, snapshot)
}

// usersFiles returns a commit that has the user's present version of some paths, or "" if the project is empty.
func (cm Commits) usersFiles(paths []string) (string, error) {
	head, _, err := cm.w.Project.Head()
	if err != nil {
		return "", err
	}
	snapshot, err := cm.Keep(func() (string, error) { return cm.w.Project.snapshotOnly(head, paths) })
	return cmp.Or(snapshot, head), err
}

// mergeInto returns a child of the commit users that has the offer's changes too.
func mergeInto(o *Offer, users string) (string, error) {
	r := o.review
	files, err := r.Tree(users)
	if err != nil {
		return "", err
	}
	tree := o.Filtered + "^{tree}"
	if differences, err := r.Changed(o.from, files); err != nil {
		return "", err
	} else if len(differences) > 0 {
		var conflicts []string
		if tree, conflicts, err = r.mergeFiles(o.from, o.Filtered, files); err != nil {
			return "", err
		}
		if len(conflicts) > 0 {
			return "", checkout.Obstacle("it conflicts with your own changes in " + text.ListSome(conflicts))
		}
	}
	commit := []string{"commit-tree", "-m", "The user's files, with those of a Chock session", tree}
	if users != "" {
		commit = append(commit, "-p", users)
	}
	return r.Run(commit...)
}
