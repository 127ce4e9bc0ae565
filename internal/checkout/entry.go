package checkout

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// Git's modes.
const (
	fileMode       = "100644"
	executableMode = "100755"
	linkMode       = "120000"
	gitlinkMode    = "160000"
)

// entry is what a tree, the index or the disk has at a path. The zero value means nothing.
type entry struct{ Mode, ID string }

func (e entry) present() bool { return e.ID != "" }

func (e entry) regular() bool { return e.Mode == fileMode || e.Mode == executableMode }

// file is an entry at a path from the checkout's root.
type file struct {
	Path string
	entry
}

// change is how a path differs between two trees, or a tree and the index.
type change struct {
	path          string
	before, after entry
	unmerged      bool
}

// diff runs diff-tree or diff-index.
func diff(r git.Repo, command string, args ...string) ([]change, error) {
	options := []string{command, "-r", "-z", "--no-renames", "--ignore-submodules=none"}
	if command == "diff-tree" {
		r = r.WithoutIndex()
	}
	out, err := r.Run(append(options, args...)...)
	if err != nil {
		return nil, err
	}
	parse := func(mode, id string) entry {
		if mode == "000000" {
			return entry{}
		}
		return entry{mode, id}
	}
	var changes []change
	for pair := range slices.Chunk(git.SplitZ(out), 2) {
		fields := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		changes = append(changes, change{
			path:     pair[1],
			before:   parse(fields[0], fields[2]),
			after:    parse(fields[1], fields[3]),
			unmerged: fields[4] == "U",
		})
	}
	return changes, nil
}

// writer changes the files and the index, in steps that survive a crash.
type writer struct {
	c *Checkout
}

func (c *Checkout) writer() writer { return writer{c} }

// setEntries puts files in r's index. An entry that is not present removes its path.
func (wr writer) setEntries(r git.Repo, files []file) error {
	if len(files) == 0 {
		return nil
	}
	var removed, added strings.Builder
	for _, f := range files {
		if f.present() {
			fmt.Fprintf(&added, "%s %s\t%s\x00", f.Mode, f.ID, f.Path)
		} else {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", strings.Repeat("0", len(wr.emptyBlob())), f.Path)
		}
	}
	_, err := r.Input(removed.String()+added.String(), "update-index", "-z", "--index-info")
	return err
}

// blobID is the id that git gives to content of the given size.
func (wr writer) blobID(content io.Reader, size int64) (string, error) {
	sum := sha1.New()
	if wr.c.ObjectFormat == "sha256" {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", size)
	_, err := io.Copy(sum, content)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (wr writer) emptyBlob() string {
	id, _ := wr.blobID(strings.NewReader(""), 0) // reading a string cannot fail
	return id
}

// read returns the entry for the exact bytes of a file or link, with no filter or conversion.
// Any other kind of file gives text.ErrNotRegular.
func (wr writer) read(path string) (entry, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return entry{}, err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		if err != nil {
			return entry{}, err
		}
		id, err := wr.blobID(strings.NewReader(target), int64(len(target)))
		return entry{linkMode, id}, err
	}
	if !info.Mode().IsRegular() {
		return entry{}, fmt.Errorf("%s: %w", path, text.ErrNotRegular)
	}
	f, info, err := text.Open(path)
	if err != nil {
		return entry{}, err
	}
	defer f.Close()
	found := entry{Mode: fileMode}
	if info.Mode()&0o100 != 0 {
		found.Mode = executableMode
	}
	found.ID, err = wr.blobID(f, info.Size())
	return found, err
}

// parents lists the folders above a path, from the top.
func parents(rel string) []string {
	var dirs []string
	for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}

// locate follows rel below root, and never through a link. It returns rel, or the file or link that stands where
// one of its folders should be. Info describes that path, and is nil if nothing is there.
func locate(root, rel string) (found string, info fs.FileInfo, err error) {
	for _, found = range append(parents(rel), rel) {
		info, err = os.Lstat(filepath.Join(root, found))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
			return rel, nil, nil
		}
		if err != nil || !info.IsDir() {
			break
		}
	}
	return found, info, err
}

// lstat is os.Lstat for a path that no link leads to. It returns nil if there is no such path.
func lstat(root, rel string) (fs.FileInfo, error) {
	found, info, err := locate(root, rel)
	if found != rel {
		return nil, err
	}
	return info, err
}
