package workspace

import (
	"context"
	"fmt"
	"io"

	"chock/internal/base/text"
	"chock/internal/checkout"
)

// Distant stands for an agent whose files and sandbox are on another machine. A workspace that has one holds only
// review repositories and records. Its Commits can offer, store and integrate work, as for an agent that is here.
type Distant struct {
	Source Source
	// Copied is what the agent was given of the project's refs.
	Copied checkout.RefList
	// RunHook has that machine call [Workspace.RunHook]. Only a push needs it.
	RunHook func(context.Context, Hook) (refusal string, _ error)
}

// receiveDistant fills a review repository from another machine. The pack is kept as it is, so that it takes no more
// room than was sent, and git may not allocate more than a gigabyte for any one object.
func (cm Commits) receiveDistant(ctx context.Context, r *review, head string, send func(io.Writer) error) error {
	check := "--strict"
	if r.settings.Partial() { // --strict would also want each file that a new tree names, fetched or not
		check = "--fsck-objects"
	}
	limited := &review{Repo: r.Until(ctx).WithEnv("GIT_ALLOC_LIMIT=1g")}
	if err := pipePack(limited.Repo, []string{"index-pack", "--stdin", check}, send); err != nil {
		return err
	}
	return limited.checkBounds(head, append(cm.Copied().IDs(""), cm.w.Base))
}

// CheckID returns an error unless a text is the id of a git object, and so is safe in a git command.
func CheckID(id string) error {
	if !objectID.MatchString(id) {
		return fmt.Errorf("%q is not an id from git", text.Truncate(id, 100))
	}
	return nil
}

// Copied returns the project's refs as the agent was last given them.
func (cm Commits) Copied() checkout.RefList { return cm.w.mirror().Copied() }

// Pin keeps a `git gc` in the project from taking what the workspace began with.
func (cm Commits) Pin(commit string) error { return cm.w.Project.Refs().SetRef(cm.w.pin(), commit) }

// Unpin removes the refs that only the workspace needed.
func (cm Commits) Unpin() error { return unpin(cm.w) }

// HeadTree returns the files of the agent's commit, before any filter.
func (o *Offer) HeadTree() (string, error) { return o.review.Run("rev-parse", o.Head+"^{tree}") }

// NoteFilesTaken makes a commit from AllFiles the workspace's snapshot, once the person's checkout on another machine
// has those files.
func (cm Commits) NoteFilesTaken(ctx context.Context, all string) error {
	r, err := cm.receive(ctx, all)
	if err != nil {
		return err
	}
	defer r.close()
	if err := cm.send(r, cm.resultRef(), all, ""); err != nil {
		return err
	}
	snapshot, err := cm.keepSnapshot(ctx, all)
	if err == nil {
		cm.w.Snapshot = snapshot
	}
	return err
}
