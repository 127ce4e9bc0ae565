package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"chock/internal/fileop"
	"chock/internal/git"
)

// Chock moves LFS objects itself, so that nothing is downloaded and git-lfs reads no settings of the agent's.

const lfsSettings = `[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	process = git-lfs filter-process
	required = true
[lfs]
	skipdownloaderrors = true
`

// maxPointer is the size that the LFS specification keeps a pointer under.
const maxPointer = 1024

var pointer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^version https://git-lfs\S*\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})$`)
})

func (s settings) hasLFS() bool { return s["filter.lfs.process"] != "" || s["filter.lfs.clean"] != "" }

func (p *Project) lfsStore() string { return filepath.Join(p.commonDir, "lfs", "objects") }

func (p *Project) usesLFS(s settings) bool { return s.hasLFS() && exists(p.lfsStore()) }

func lfsPath(id string) string { return filepath.Join(id[:2], id[2:4], id) }

// fillPointers replaces the pointers in r's files, or in some of them, by what the project's store has.
func (p *Project) fillPointers(r git.Repo, only []string) error {
	out, err := r.WithPatterns().Run("ls-files", "-z", "--stage", "--", ":(attr:filter=lfs)")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var filled []string
	for _, entry := range git.SplitZ(out) {
		_, file, _ := strings.Cut(entry, "\t")
		info, statErr := root.Lstat(file)
		if statErr != nil || !info.Mode().IsRegular() || info.Size() > maxPointer || only != nil && !slices.Contains(only, file) {
			continue
		}
		data, _ := root.ReadFile(file)
		if found := pointer().FindSubmatch(data); found != nil {
			if object, openErr := os.Open(filepath.Join(p.lfsStore(), lfsPath(string(found[1])))); openErr == nil {
				err = errors.Join(err, replace(root, file, info.Mode(), object, string(found[1])), object.Close())
				filled = append(filled, entry+"\x00")
			}
		}
	}
	// Entering them again makes git forget their sizes, by which it would call them changed.
	_, indexErr := r.Input(strings.Join(filled, ""), "update-index", "-z", "--index-info")
	return errors.Join(err, indexErr)
}

// replace writes a file whole, and only if its content has the hash.
func replace(root *os.Root, file string, mode fs.FileMode, content io.Reader, hash string) error {
	temp := filepath.Join(filepath.Dir(file), fmt.Sprint(fileop.TempPrefix, os.Getpid()))
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	sum := sha256.New()
	if _, err = io.Copy(io.MultiWriter(f, sum), content); err == nil && hex.EncodeToString(sum.Sum(nil)) != hash {
		err = fmt.Errorf("the LFS object %s does not match its hash", hash)
	}
	if err = errors.Join(err, f.Close()); err == nil {
		return root.Rename(temp, file)
	}
	return errors.Join(err, root.Remove(temp))
}

// sendLFS copies the large files that the offer's commits point to into the project's store.
func (w *Workspace) sendLFS(o *Offer, base string) error {
	theirs, err := os.OpenRoot(filepath.Join(w.Dir, "git")) // the agent cannot replace this one by a link
	if err != nil {
		return err
	}
	defer theirs.Close()
	from := filepath.Join(w.module(), "lfs", "objects")
	if _, err := theirs.Lstat(from); err != nil {
		return nil
	}
	ids, err := o.pointers(base)
	for _, id := range ids {
		to := filepath.Join(w.Project.lfsStore(), lfsPath(id))
		if info, statErr := theirs.Lstat(filepath.Join(from, lfsPath(id))); statErr == nil && info.Mode().IsRegular() && !exists(to) {
			err = errors.Join(err, copyObject(theirs, filepath.Join(from, lfsPath(id)), to))
		}
	}
	return err
}

func copyObject(theirs *os.Root, from, to string) error {
	object, err := openPlain(theirs, from)
	if err != nil {
		return err
	}
	defer object.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	ours, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer ours.Close()
	return replace(ours, filepath.Base(to), 0o644, object, filepath.Base(to))
}

// pointers lists the LFS objects that the offer's new files point to.
func (o *Offer) pointers(base string) (ids []string, _ error) {
	r := o.review
	objects, err := r.Input(revisions(o.Head, base), "rev-list", "--objects", "--no-object-names", "--stdin")
	if err != nil || objects == "" {
		return nil, err
	}
	sizes, err := r.Input(objects+"\n", "cat-file", "--batch-check")
	var small strings.Builder
	for line := range strings.Lines(sizes) {
		if words := strings.Fields(line); len(words) == 3 && words[1] == "blob" {
			if size, _ := strconv.Atoi(words[2]); size <= maxPointer {
				small.WriteString(words[0] + "\n")
			}
		}
	}
	blobs, readErr := r.Input(small.String(), "cat-file", "--batch")
	for _, found := range pointer().FindAllStringSubmatch(blobs, -1) {
		ids = append(ids, found[1])
	}
	return ids, errors.Join(err, readErr)
}
