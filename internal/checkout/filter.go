package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/base/git"
)

const (
	attributesFile = ".gitattributes"
	lfsFilter      = "lfs"
	// filterTime bounds one run of a filter, which may be waiting for a passphrase that nobody will type.
	filterTime = 10 * time.Minute
)

// hasFilter reports whether the person's configuration defines a filter.
func (s Settings) hasFilter(name string) bool {
	return s.runsFilter(name, "clean") || s.runsFilter(name, "smudge")
}

// runsFilter reports whether a filter has a program for one direction, "clean" or "smudge".
func (s Settings) runsFilter(name, direction string) bool {
	return s["filter."+name+"."+direction] != "" || s["filter."+name+".process"] != ""
}

// FilterCommands lists the shell commands of all the person's filters.
func (s Settings) FilterCommands() []string {
	var commands []string
	for key, command := range s {
		if isFilterCommand(key) {
			commands = append(commands, command)
		}
	}
	return commands
}

func isFilterCommand(key string) bool {
	return strings.HasPrefix(key, "filter.") &&
		slices.Contains([]string{".clean", ".smudge", ".process"}, path.Ext(key))
}

// filterNames maps each of the paths that has a filter attribute to the filter's name.
func filterNames(r git.Repo, paths []string, options ...string) (map[string]string, error) {
	names := map[string]string{}
	if len(paths) == 0 {
		return names, nil
	}
	args := slices.Concat([]string{"check-attr", "-z", "--stdin"}, options, []string{"filter"})
	out, err := r.Input(strings.Join(paths, "\x00")+"\x00", args...)
	if err != nil {
		return nil, err
	}
	for answer := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(answer) == 3 && !slices.Contains([]string{"unspecified", "unset", "set", ""}, answer[2]) {
			names[answer[0]] = answer[2]
		}
	}
	return names, nil
}

// filterRunner runs the person's filters on single blobs. It runs them in the person's checkout, so a filter finds
// its key there, and a tracked script is the person's version of it.
type filterRunner struct {
	checkout *Checkout
	settings Settings
	// repo is git in the checkout. It may read and write objects elsewhere.
	repo    git.Repo
	scratch string
}

// newFilterRunner reads and writes objects in the folder objects, which must borrow the checkout's own.
// With "", it uses the checkout's own.
func (c *Checkout) newFilterRunner(objects string) (*filterRunner, error) {
	settings, err := c.Settings()
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "chock-filter-")
	if err != nil {
		return nil, err
	}
	repo := c.WithConfig("core.safecrlf=false").WithEnv("GIT_LFS_SKIP_SMUDGE=1")
	if objects != "" {
		repo = repo.WithEnv("GIT_OBJECT_DIRECTORY=" + objects)
	}
	return &filterRunner{checkout: c, settings: settings, repo: repo, scratch: scratch}, nil
}

// Close removes the temporary files.
func (f *filterRunner) Close() { _ = os.RemoveAll(f.scratch) }

// emptyIndex returns git with a new, empty index of its own.
func (f *filterRunner) emptyIndex() (git.Repo, error) {
	index := filepath.Join(f.scratch, "index")
	repo := f.repo.Writable().WithEnv("GIT_INDEX_FILE=" + index)
	return repo.WithConfig("core.splitIndex=false", "core.sparseCheckout=false"), os.RemoveAll(index)
}

// namesIn is filterNames as it would be if tree were checked out.
func (f *filterRunner) namesIn(tree string, paths []string) (map[string]string, error) {
	const pathsAtOnce = 500
	candidates := []string{attributesFile}
	for _, file := range paths {
		for _, dir := range parents(file) {
			candidates = append(candidates, dir+"/"+attributesFile)
		}
	}
	slices.Sort(candidates)
	var entries strings.Builder
	for some := range slices.Chunk(slices.Compact(candidates), pathsAtOnce) {
		found, err := f.repo.Run(append([]string{"ls-tree", "-z", tree, "--"}, some...)...)
		if err != nil {
			return nil, err
		}
		for _, line := range git.SplitZ(found) {
			if strings.HasPrefix(line, "100") {
				entries.WriteString(line + "\x00")
			}
		}
	}
	index, err := f.emptyIndex()
	if err == nil && entries.Len() > 0 {
		_, err = index.Input(entries.String(), "update-index", "-z", "--index-info")
	}
	if err != nil {
		return nil, err
	}
	return filterNames(index, paths, "--cached")
}

// using returns git set to run one filter. Git otherwise passes a file on unfiltered if the filter fails,
// or if the checkout lacks the file with the attribute, as a sparse one may.
func (f *filterRunner) using(name string) (git.Repo, error) {
	fallback := filepath.Join(f.scratch, "attributes")
	err := os.WriteFile(fallback, []byte("* filter="+name+"\n"), 0o600)
	return f.repo.WithConfig("filter."+name+".required=true", "core.attributesFile="+fallback), err
}

func withFilterTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, filterTime, fmt.Errorf("a git filter did not finish in %v", filterTime))
}

// clean returns the blob that `git add` would store for a file with the given blob's bytes.
func (f *filterRunner) clean(ctx context.Context, name string, of file, options ...string) (string, error) {
	if !f.settings.runsFilter(name, "clean") {
		return of.ID, nil
	}
	repo, err := f.using(name)
	if err != nil {
		return "", err
	}
	content, feed, err := os.Pipe()
	if err != nil {
		return "", err
	}
	ctx, cancel := withFilterTime(ctx)
	defer cancel()
	fed := make(chan error, 1)
	go func() { fed <- errors.Join(f.repo.Stream(nil, feed, "cat-file", "blob", of.ID), feed.Close()) }()
	var id bytes.Buffer
	args := append([]string{"hash-object", "--stdin", "--path=" + of.Path}, options...)
	err = repo.Until(ctx).Stream(content, &id, args...)
	_ = content.Close() // this ends the feed if git has failed
	if feedErr := <-fed; err == nil {
		err = feedErr
	}
	return strings.TrimSpace(id.String()), err
}

// smudge writes to a new file what `git checkout` would write for a blob.
func (f *filterRunner) smudge(ctx context.Context, name string, of file, to string, perm os.FileMode) error {
	repo, err := f.using(name)
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	ctx, cancel := withFilterTime(ctx)
	defer cancel()
	err = repo.Until(ctx).Stream(nil, out, "cat-file", "--filters", "--path="+of.Path, of.ID)
	return errors.Join(err, out.Close())
}

// decodes reports whether checking a blob out gives other bytes than those that are stored.
func (f *filterRunner) decodes(ctx context.Context, name string, of file) (bool, error) {
	if !f.settings.runsFilter(name, "smudge") {
		return false, nil
	}
	path := filepath.Join(f.scratch, "smudged")
	defer os.Remove(path)
	if err := f.smudge(ctx, name, of, path, 0o600); err != nil {
		return false, err
	}
	smudged, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	var stored bytes.Buffer
	err = f.repo.Stream(nil, &stored, "cat-file", "blob", of.ID)
	// Git converts line endings in the same step, which is not the filter's doing.
	withoutCR := func(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }
	before := withoutCR(stored.Bytes())
	after := withoutCR(smudged)
	if err != nil || bytes.Equal(before, after) {
		return false, err
	}
	if !bytes.Contains(before, after) {
		return true, nil
	}
	// Git-crypt drops a short file that is not encrypted. A part of the blob counts only if it cleans back to the blob.
	repo, err := f.using(name)
	if err != nil {
		return false, err
	}
	ctx, cancel := withFilterTime(ctx)
	defer cancel()
	id, err := repo.Until(ctx).Input(string(smudged), "hash-object", "--stdin", "--path="+of.Path)
	return id == of.ID, err
}

// isLFSPointer reports whether a blob is in the form that git-lfs stores. That of an empty file is empty.
func (f *filterRunner) isLFSPointer(id string) (bool, error) {
	size, err := f.repo.Run("cat-file", "-s", id)
	if err != nil || len(size) > len(fmt.Sprint(MaxLFSPointer)) {
		return false, err
	}
	content, err := f.repo.Run("cat-file", "blob", id)
	return size == "0" || len(LFSPointers(content+"\n")) > 0, err
}
