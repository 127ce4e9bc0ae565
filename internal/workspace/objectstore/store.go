package objectstore

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"chock/internal/base/fsutil"
	"chock/internal/base/git"
	"chock/internal/config"
)

const (
	manifestFile = "manifest.json"
	// mostLayers bounds the packs that git has to search.
	mostLayers = 8
	// unsettled is how many of the newest commits stay out of the first layer, since a rebase would spoil all of it.
	unsettled = "HEAD~200"
)

// manifest says what a store or a loan holds. It is written last, so a pack that it does not name is a leftover.
type manifest struct {
	Source string  `json:"source"`
	Key    string  `json:"key"`
	Layers []layer `json:"layers"`
	// Refs are the tips that a store was last brought in line with.
	Refs []string `json:"refs,omitempty"`
	// Starts are the commits that a loan was asked for, and Shown the withheld blobs that it has all the same.
	Starts []string `json:"starts,omitempty"`
	Shown  []string `json:"shown,omitempty"`
}

// readManifest returns the zero value for one that is missing or damaged, since all of it can be made again.
func readManifest(dir string) (m manifest) {
	data, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err != nil || json.Unmarshal(data, &m) != nil {
		return manifest{}
	}
	return m
}

func (m manifest) write(dir string) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return fsutil.WritePrivate(filepath.Join(dir, manifestFile), string(data))
}

// Stores is the folder that holds every project's store.
type Stores string

// Of returns one repository's store.
func (s Stores) Of(commonDir string) Store {
	return Store(filepath.Join(string(s), config.ProjectKey(strings.TrimSuffix(commonDir, "/.git"))))
}

func lock(ctx context.Context, dir string) (*flock.Flock, error) {
	for {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		held := flock.New(filepath.Join(dir, "lock"))
		_, err := held.TryLockContext(ctx, 5*time.Millisecond)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(context.Cause(ctx), err)
		}
		// The store may have been removed meanwhile, and its lock with it.
		locked, lockedErr := held.Stat()
		now, nowErr := os.Stat(held.Path())
		if errors.Join(err, lockedErr, nowErr) == nil && os.SameFile(locked, now) {
			return held, nil
		}
		unlock(held)
	}
}

func unlock(held *flock.Flock) { _ = held.Close() } // the lock goes with the process at the latest

// Store is the folder of one repository's store.
type Store string

// All lists the stores that hold anything.
func (s Stores) All() (stores []Store) {
	entries, _ := os.ReadDir(string(s)) // there is no such folder before the first session
	for _, entry := range entries {
		if dir := filepath.Join(string(s), entry.Name()); readManifest(dir).Source != "" {
			stores = append(stores, Store(dir))
		}
	}
	return stores
}

// Clear removes a store. Workspaces keep what they were lent.
func (s Store) Clear(ctx context.Context) error {
	dir := string(s)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	held, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock(held)
	// The lock goes last, so that nobody starts to fill what is still being removed.
	for _, name := range []string{manifestFile, "objects", "refs", "HEAD", "config", ""} {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	_ = os.Remove(filepath.Dir(dir)) // it goes only if it is empty
	return nil
}

// sweep removes the stores of repositories that are gone.
func (s Stores) sweep() {
	for _, store := range s.All() {
		source := readManifest(string(store)).Source
		if _, err := os.Stat(source); source != "" && errors.Is(err, fs.ErrNotExist) {
			_ = os.RemoveAll(string(store)) // this only saves room
		}
	}
}

// refs lists what the project's branches and tags point to.
func refs(ctx context.Context, source Source) (tips []string, _ error) {
	out, err := git.Repo{Dir: source.CommonDir}.Until(ctx).WithEnv("GIT_DIR="+source.CommonDir).Run(
		"for-each-ref", "--format=%(objectname) %(objecttype) %(*objecttype)", "refs/heads/",
		"refs/tags/", "refs/remotes/")
	for line := range strings.Lines(out) {
		// A tag of a tree or a blob has no path by which to tell whether it is denied.
		if fields := strings.Fields(line); source.Denied == nil || fields[len(fields)-1] == "commit" {
			tips = append(tips, fields[0])
		}
	}
	slices.Sort(tips)
	return slices.Compact(tips), err
}

// update brings a store, which is locked, in line with the project's branches and tags.
func (s Stores) update(ctx context.Context, source Source) (manifest, error) {
	dir := string(s.Of(source.CommonDir))
	tips, err := refs(ctx, source)
	if err != nil {
		return manifest{}, err
	}
	m := readManifest(dir)
	if m.Key != source.key() || !m.whole(dir) {
		s.sweep()
		m = manifest{Source: source.CommonDir, Key: source.key()}
	} else if slices.Equal(m.Refs, tips) {
		return m, nil
	}
	p, err := newPacker(ctx, source, dir)
	if err != nil {
		return m, err
	}
	m.Layers = p.stillReached(m.Layers, tips)
	m.Refs = tips
	if len(m.Layers) >= mostLayers {
		m.Layers = m.Layers[:1]
	}
	if m.Layers, err = p.extend(ctx, m.Layers, tips); err != nil {
		return m, err
	}
	if err := m.write(dir); err != nil {
		return m, err
	}
	return m, p.removeOthers(m.Layers)
}

func (m manifest) whole(dir string) bool {
	return !slices.ContainsFunc(m.Layers, func(l layer) bool {
		pack := filepath.Join(dir, "objects", "pack", l.Pack)
		_, packErr := os.Stat(pack + ".pack")
		_, indexErr := os.Stat(pack + ".idx")
		return l.Pack != "" && (packErr != nil || indexErr != nil)
	})
}

// stillReached returns the layers below the first that holds something which no branch or tag reaches any more.
func (p *packer) stillReached(layers []layer, tips []string) []layer {
	for i, l := range layers {
		moved := slices.DeleteFunc(slices.Clone(l.Tips), func(tip string) bool {
			_, found := slices.BinarySearch(tips, tip)
			return found
		})
		if len(moved) == 0 {
			continue
		}
		// The store's own packs answer for a tip that the project has dropped.
		lost, err := p.repo.Input(revisions(moved, tips), "rev-list", "--objects", "--missing=allow-any",
			"--max-count=1", "--stdin")
		if err != nil || lost != "" {
			return layers[:i]
		}
	}
	return layers
}

func (p *packer) extend(ctx context.Context, layers []layer, tips []string) ([]layer, error) {
	had := tipsOf(layers)
	slices.Sort(had)
	steps := [][]string{slices.DeleteFunc(slices.Clone(tips), func(tip string) bool {
		_, found := slices.BinarySearch(had, tip)
		return found
	})}
	if len(layers) == 0 {
		if settled := p.isUpToDate(ctx); settled != "" {
			steps = slices.Insert(steps, 0, []string{settled})
		}
	}
	for _, step := range steps {
		if len(step) == 0 {
			continue
		}
		l, err := p.newLayer(step, layers)
		if err != nil {
			return nil, err
		}
		spoiled, err := p.holdsAny(layers, l.Withheld)
		if err != nil {
			return nil, err
		}
		if spoiled { // a file was moved to a denied path, so its earlier self must go too
			return p.atOnce(tips)
		}
		layers = append(layers, l)
	}
	return layers, nil
}

// isUpToDate returns an old commit of the main checkout's branch, or "".
func (p *packer) isUpToDate(ctx context.Context) string {
	project := git.Repo{Dir: p.CommonDir}.Until(ctx).WithEnv("GIT_DIR=" + p.CommonDir)
	out, err := project.Run("rev-parse", unsettled, "--symbolic-full-name", "HEAD", "--")
	if commit, head, _ := strings.Cut(out, "\n"); err == nil && strings.HasPrefix(head, "refs/heads/") {
		return commit
	}
	return ""
}

func (p *packer) atOnce(tips []string) ([]layer, error) {
	l, err := p.newLayer(tips, nil)
	return []layer{l}, err
}

// holdsAny reports whether some layers have one of the blobs.
func (p *packer) holdsAny(layers []layer, blobs []string) (bool, error) {
	withheld := withheldBy(layers...)
	blobs = slices.DeleteFunc(slices.Clone(blobs), func(id string) bool { return withheld[id] })
	if len(layers) == 0 || len(blobs) == 0 {
		return false, nil
	}
	missing, err := p.lacks(blobs)
	return len(missing) < len(blobs), err
}

// lacks returns those of the objects that the packer's own folder does not have.
func (p *packer) lacks(ids []string) (missing []string, _ error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := p.own.Input(strings.Join(ids, "\n")+"\n", "cat-file", "--batch-check")
	for line := range strings.Lines(out) {
		if id, lacking := strings.CutSuffix(strings.TrimSpace(line), " missing"); lacking {
			missing = append(missing, id)
		}
	}
	return missing, err
}

// removeOthers deletes every file among the packs that is not one of the layers'.
func (p *packer) removeOthers(layers []layer) error {
	entries, err := os.ReadDir(p.packs())
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))
		if name == "" || !slices.ContainsFunc(layers, func(l layer) bool { return l.Pack == name }) {
			err = errors.Join(err, os.Remove(filepath.Join(p.packs(), entry.Name())))
		}
	}
	return err
}
