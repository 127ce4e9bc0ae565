package workspace

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// A small pack can stand for far more: a few trees that name each other hold a billion paths, and a short delta makes
// a file of gigabytes. Git would use up the machine's memory on those before any question was asked. The walk that
// finds them costs time on a large project, so it is made only for work from another machine.

const (
	// maxListing bounds the paths of one commit, and the paths that all of the work's commits change, in bytes.
	maxListing = 512 << 20
	// entryCost is about what git keeps for a path, beside its name.
	entryCost = 100
	// maxTrees bounds the stored size of the folders that are read to find that out.
	maxTrees = 256 << 20
)

// checkBounds returns an error unless head is a commit whose work is small enough to be looked at.
// Known lists commits of the person's own.
func (r *review) checkBounds(head string, known []string) error {
	if kind, err := r.Run("cat-file", "-t", head); err != nil {
		return err
	} else if kind != "commit" {
		return fmt.Errorf("%s is a %s, and not a commit", git.Short(head), kind)
	}
	commits, err := r.Input(exclude(head, known), "rev-list", "--ignore-missing", "--stdin")
	if err != nil || commits == "" {
		return err
	}
	if err := r.checkUnpackedSize(head, known); err != nil {
		return err
	}
	if err := r.checkListings(commits); err != nil {
		return err
	}
	changes := &counter{limit: maxListing}
	err = r.Stream(strings.NewReader(commits+"\n"), changes,
		"diff-tree", "--stdin", "-r", "-m", "--root", "--no-renames")
	if changes.passed() {
		return tooLarge("the list of the files that its commits change", maxListing)
	}
	return err
}

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("%s is over %s; have the agent leave the bulk out of its commits", what, text.Size(limit))
}

func (r *review) checkUnpackedSize(head string, known []string) error {
	objects, err := r.Input(exclude(head, known), "rev-list", "--ignore-missing", "--missing=allow-any", "--objects",
		"--no-object-names", "--stdin")
	if err != nil {
		return err
	}
	sizes, err := r.Input(objects+"\n", "cat-file", "--batch-check=%(objectsize)")
	var total int64
	for line := range strings.Lines(sizes) {
		size, _ := strconv.ParseInt(strings.TrimSpace(line), 10, 64) // a partial clone may lack the object
		total += min(size, maxPack+1)
		if total > maxPack {
			return tooLarge("its unpacked size", maxPack)
		}
	}
	return err
}

// checkListings works out how long the list of each commit's files is, and reads each folder only once for that.
func (r *review) checkListings(commits string) error {
	ids, err := r.Input(commits+"\n", "rev-list", "--no-walk", "--objects", "--filter=blob:none", "--missing=allow-any",
		"--no-object-names", "--stdin")
	if err != nil {
		return err
	}
	var batch bytes.Buffer
	size := &counter{limit: maxTrees}
	err = r.Stream(strings.NewReader(ids+"\n"), io.MultiWriter(size, &batch), "cat-file", "--batch")
	if size.passed() {
		return tooLarge("the size of its commits and folders", maxTrees)
	}
	if err != nil {
		return err
	}
	f := forest{trees: treesIn(batch.Bytes()), listings: map[string]listing{}}
	for id := range f.trees {
		if f.measure(id, 0).bytes > maxListing {
			return tooLarge("the list of one commit's files", maxListing)
		}
	}
	return nil
}

// treesIn picks the trees from the output of `git cat-file --batch`, by their ids in binary.
func treesIn(batch []byte) map[string][]byte {
	trees := map[string][]byte{}
	for len(batch) > 0 {
		var header []byte
		header, batch, _ = bytes.Cut(batch, []byte("\n"))
		fields := strings.Fields(string(header))
		if len(fields) != 3 {
			continue // it is missing
		}
		size, _ := strconv.Atoi(fields[2])
		if id, _ := hex.DecodeString(fields[0]); fields[1] == "tree" {
			trees[string(id)] = batch[:size]
		}
		batch = batch[size+1:]
	}
	return trees
}

// listing is the size of the list of all the paths in a folder.
type listing struct{ paths, bytes int64 }

// forest measures trees that git has found to be well formed.
type forest struct {
	trees    map[string][]byte
	listings map[string]listing
}

// measure stops counting once the listing is over maxListing.
func (f forest) measure(id string, depth int) (total listing) {
	const deepest = 2048 // no file system takes a longer path
	if depth > deepest {
		return listing{bytes: maxListing + 1}
	}
	if known, found := f.listings[id]; found {
		return known
	}
	for entries := f.trees[id]; len(entries) > 0 && total.bytes <= maxListing; {
		modeAndName, rest, _ := bytes.Cut(entries, []byte{0})
		n := min(len(id), len(rest))
		var inner listing
		if bytes.HasPrefix(modeAndName, []byte("40000 ")) {
			inner = f.measure(string(rest[:n]), depth+1)
		}
		total.paths += inner.paths + 1
		total.bytes += inner.bytes + (inner.paths+1)*int64(len(modeAndName)) + entryCost
		entries = rest[n:]
	}
	f.listings[id] = total
	return total
}

// counter is a writer that fails once it has been given more than a limit.
type counter struct{ written, limit int64 }

func (c *counter) passed() bool { return c.written > c.limit }

func (c *counter) Write(p []byte) (int, error) {
	c.written += int64(len(p))
	if c.passed() {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}
