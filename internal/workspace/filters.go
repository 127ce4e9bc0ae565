package workspace

import (
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
)

// FilterRefusal names the files of an agent's commits that cannot pass the person's git filters, and why.
type FilterRefusal []string

func (r FilterRefusal) Error() string {
	return "the commits were not taken, because they would bypass a git filter: " + text.ListSome(r)
}

// mainCheckout is where the person's own versions of tracked scripts and attributes are.
// A ticket's worktree will not do, because the agent's commits land there.
func mainCheckout(p *Project) (checkout.Checkout, error) {
	if p.Dir == p.Root {
		return p.Checkout, nil
	}
	main, err := p.Worktree(p.Root)
	if err != nil {
		return checkout.Checkout{}, err
	}
	return main.Checkout, main.RequireGit()
}

// cleaner filters work that is in a review repository. Known lists commits of the person's beside the origin's.
func (cm Commits) cleaner(r *review, known ...string) (*checkout.Cleaner, error) {
	main, err := mainCheckout(cm.w.Project)
	if err != nil {
		return nil, err
	}
	return main.NewCleaner(filepath.Join(r.dir, "git", "objects"), cm.w.Base, append(known, cm.w.Snapshot)...)
}

// filterOffer sets the commit that the project is to get, and returns what became of the commit landed.
func (cm Commits) filterOffer(ctx context.Context, o *Offer, landed string) (string, error) {
	if cm.w.Relayed { // the person's filters are on their machine, and run there
		o.Filtered = o.Head
		return landed, nil
	}
	cleaner, err := cm.cleaner(o.review, append([]string{o.Tip}, o.known...)...)
	if err != nil {
		return "", err
	}
	defer cleaner.Close()
	o.Filtered, err = cleaner.Commit(ctx, o.Head)
	switch {
	case err != nil:
		return "", err
	case len(cleaner.Refused) > 0:
		return "", FilterRefusal(cleaner.Refused)
	case cm.w.sub != "" && o.Filtered != o.Head:
		// The outer commits point to this one by its id, so it cannot be replaced.
		paths := slices.Sorted(maps.Keys(cleaner.Decoded))
		return "", FilterRefusal{text.ListSome(paths) + " cannot be filtered in a submodule"}
	}
	return cleaner.Rewritten(landed), nil
}

// incoming is an object of the agent's that has passed the person's filters, and is not yet in the project.
type incoming struct {
	review *review
	id     string
	// refused names the files that were left out of it, and why.
	refused []string
}

// receiveFiltered brings a tree, a commit or a tag into a review repository, and filters it there.
// The caller closes that repository.
func (cm Commits) receiveFiltered(ctx context.Context, id string) (*incoming, error) {
	r, err := cm.receive(ctx, id)
	if err != nil {
		return nil, err
	}
	in := &incoming{review: r, id: id}
	if err := cm.filterIncoming(ctx, in); err != nil {
		r.close()
		return nil, err
	}
	return in, nil
}

func (cm Commits) filterIncoming(ctx context.Context, in *incoming) error {
	cleaner, err := cm.cleaner(in.review)
	if err != nil {
		return err
	}
	defer cleaner.Close()
	if cm.w.decoded == nil {
		cm.w.decoded = cleaner.Decoded
	}
	cleaner.Decoded = cm.w.decoded
	about, err := in.review.Input(in.id+"^{}\n", "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return err
	}
	target, kind, _ := strings.Cut(about, " ")
	filtered := target
	switch kind {
	case "tree":
		filtered, err = cleaner.Tree(ctx, target)
	case "commit":
		filtered, err = cleaner.Commit(ctx, target)
	}
	if filtered != target { // a tag of the unfiltered object is dropped
		in.id = filtered
	}
	in.refused = cleaner.Refused
	return err
}

// copyTo stores the object in the project of w.
func (in *incoming) copyTo(w *Workspace) error {
	return transfer(w.Project.Repo, in.review.settings, func(pack io.Writer) error {
		return in.review.Stream(strings.NewReader(git.Revisions(in.id, w.Base)), pack, packArgs...)
	})
}
