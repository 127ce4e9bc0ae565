package workspace

import (
	"errors"
	"os"
	"path/filepath"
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
	theirs, err := os.OpenRoot(filepath.Join(cm.w.Dir, "git")) // the agent cannot replace this one by a link
	if err != nil {
		return err
	}
	defer theirs.Close()
	from := filepath.Join(cm.w.modules().module(), "lfs", "objects")
	if _, err := theirs.Lstat(from); err != nil {
		return nil
	}
	ids, err := o.pointers(base)
	for _, id := range ids {
		err = errors.Join(err, cm.sendLFSObject(theirs, filepath.Join(from, checkout.LFSPath(id)), id))
	}
	return err
}

func (cm Commits) sendLFSObject(theirs *os.Root, path, id string) error {
	if info, err := theirs.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil // the agent made no such object
	}
	object, err := openPlain(theirs, path)
	if err != nil {
		return err
	}
	defer object.Close()
	return cm.w.Project.LFS().AddLFSObject(id, object)
}

// pointers lists the LFS objects that the offer's new files point to.
func (o *Offer) pointers(base string) ([]string, error) {
	r := o.review
	objects, err := r.Input(git.Revisions(o.Filtered, base), "rev-list", "--objects", "--no-object-names", "--stdin")
	if err != nil || objects == "" {
		return nil, err
	}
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
