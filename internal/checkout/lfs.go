package checkout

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
	"strings"
	"sync"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// Chock moves LFS objects itself, so that nothing is downloaded and git-lfs reads no settings of the agent's.

// MaxLFSPointer is the size that the LFS specification keeps a pointer under.
const MaxLFSPointer = 1024

var lfsPointer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^version https://git-lfs\S*\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})$`)
})

// LFSPointers returns the id of each LFS object that content points to.
func LFSPointers(content string) (ids []string) {
	for _, found := range lfsPointer().FindAllStringSubmatch(content, -1) {
		ids = append(ids, found[1])
	}
	return ids
}

// LFSPath is where a store keeps an object.
func LFSPath(id string) string { return filepath.Join(id[:2], id[2:4], id) }

// HasLFS reports whether the user has set git-lfs up.
func (s Settings) HasLFS() bool { return s["filter.lfs.process"] != "" || s["filter.lfs.clean"] != "" }

// LFS reads and fills the repository's store of large files.
type LFS struct {
	c *Checkout
}

// LFS returns the [LFS].
func (c *Checkout) LFS() LFS { return LFS{c} }

// LFSStore is the folder of the repository's large files.
func (lf LFS) LFSStore() string { return filepath.Join(lf.c.CommonDir, "lfs", "objects") }

// UsesLFS reports whether the repository keeps large files with git-lfs.
func (lf LFS) UsesLFS(s Settings) bool { return s.HasLFS() && exists(lf.LFSStore()) }

// pointedTo returns the object that a file points to, or "" if it is no pointer.
func pointedTo(path string) string {
	content, _ := text.ReadFile(path, MaxLFSPointer) // a larger file is no pointer
	if ids := LFSPointers(string(content)); len(ids) > 0 {
		return ids[0]
	}
	return ""
}

// inLFSStore reports whether the store has the object that pointer names, with the same bytes as a file.
func (lf LFS) inLFSStore(pointer, path string) bool {
	id := pointedTo(pointer)
	if id == "" {
		return false
	}
	object, objectErr := lf.c.writer().read(filepath.Join(lf.LFSStore(), LFSPath(id)))
	found, err := lf.c.writer().read(path)
	return objectErr == nil && err == nil && object.ID == found.ID
}

// FillLFS replaces the pointers among r's files by what the store has. R's files are not the person's.
// It returns the files that the attributes give to LFS, and that were stored as they are.
func (lf LFS) FillLFS(r git.Repo) (plain []string, _ error) {
	out, err := r.WithPatterns().Run("ls-files", "-z", "--stage", "--", ":(attr:filter=lfs)")
	if err != nil {
		return nil, err
	}
	var filled strings.Builder
	for _, line := range git.SplitZ(out) {
		_, rel, _ := strings.Cut(line, "\t")
		info, err := lstat(r.Dir, rel)
		if err != nil {
			return nil, err
		}
		if info == nil || !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		path := filepath.Join(r.Dir, rel)
		id := pointedTo(path)
		if id == "" {
			plain = append(plain, rel)
			continue
		}
		object, err := os.Open(filepath.Join(lf.LFSStore(), LFSPath(id)))
		if err != nil {
			continue // it was never downloaded, so the pointer stays
		}
		if err := errors.Join(writeHashed(path, object, info.Mode().Perm(), id), object.Close()); err != nil {
			return nil, err
		}
		filled.WriteString(line + "\x00")
	}
	// Entering them again makes git forget their sizes, by which it would call them changed.
	_, err = r.Input(filled.String(), "update-index", "-z", "--index-info")
	return plain, err
}

// AddLFSObject puts content in the store, if it has the hash id.
func (lf LFS) AddLFSObject(id string, content io.Reader) error {
	path := filepath.Join(lf.LFSStore(), LFSPath(id))
	if exists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return writeHashed(path, content, 0o644, id)
}

// writeHashed writes a file whole, and only if its content has the SHA-256 hash.
func writeHashed(path string, content io.Reader, perm fs.FileMode, hash string) error {
	temp := filepath.Join(filepath.Dir(path), fmt.Sprint(tempPrefix, os.Getpid()))
	sum := sha256.New()
	if err := writeNewAt(temp, io.TeeReader(content, sum), perm); err != nil {
		return err
	}
	defer os.Remove(temp)
	if hex.EncodeToString(sum.Sum(nil)) != hash {
		return fmt.Errorf("the LFS object %s does not match its hash; run: git lfs fsck", hash)
	}
	return os.Rename(temp, path)
}
