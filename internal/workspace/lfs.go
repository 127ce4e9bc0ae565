package workspace

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"chock/internal/base/git"
	"chock/internal/checkout"
)

const lfsSettings = `[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	process = git-lfs filter-process
	required = true
[lfs]
	skipdownloaderrors = true
`

// sendLFS copies the large files that the offer's commits point to into the project's store.
func (cm Commits) sendLFS(o *Offer, base string) error {
	// The search reads every small new file, which most projects can be spared.
	if cm.w.Distant == nil && !exists(filepath.Join(cm.w.gitDir(), "lfs", "objects")) {
		return nil
	}
	ids, err := o.pointers(base)
	for _, id := range ids {
		err = errors.Join(err, cm.sendLFSObject(id))
	}
	return err
}

func (cm Commits) sendLFSObject(id string) error {
	lfs := cm.w.Project.LFS()
	if exists(filepath.Join(lfs.LFSStore(), checkout.LFSPath(id))) {
		return nil
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(cm.w.Source().LFS(context.Background(), cm.w.sub, id, to)) }()
	object := bufio.NewReader(io.LimitReader(from, maxPack)) // a longer one fails the check of its hash
	if _, err := object.Peek(1); errors.Is(err, io.EOF) {
		return nil // the agent made no such object
	} else if err != nil {
		return err
	}
	return lfs.AddLFSObject(id, object)
}

// pointers lists the LFS objects that the offer's new files point to.
func (o *Offer) pointers(base string) ([]string, error) {
	r := o.review
	objects, err := r.Input(git.Revisions(o.Filtered, base), "rev-list", "--objects", "--no-object-names", "--stdin")
	if err != nil || objects == "" {
		return nil, err
	}
	return lfsPointersAmong(r.Repo, objects)
}

// LFSFiles lists the LFS objects that a commit's files point to, and that the project has.
func (p *Project) LFSFiles(commit string) ([]string, error) {
	objects, err := p.Run("rev-list", "--objects", "--no-object-names", "--no-walk", commit)
	if err != nil {
		return nil, err
	}
	ids, err := lfsPointersAmong(p.Repo, objects)
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool {
		return !exists(filepath.Join(p.LFS().LFSStore(), checkout.LFSPath(id)))
	}), err
}

// lfsPointersAmong reads those of some objects, one a line, that are small enough to be pointers.
func lfsPointersAmong(r git.Repo, objects string) ([]string, error) {
	sizes, err := r.Input(objects+"\n", "cat-file", "--batch-check")
	var small strings.Builder
	for line := range strings.Lines(sizes) {
		if args := strings.Fields(line); len(args) == 3 && args[1] == "blob" {
			if size, _ := strconv.Atoi(args[2]); size <= checkout.MaxLFSPointer {
				small.WriteString(args[0] + "\n")
			}
		}
	}
	blobs, readErr := r.Input(small.String(), "cat-file", "--batch")
	return checkout.LFSPointers(blobs), errors.Join(err, readErr)
}
