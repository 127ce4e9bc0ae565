package objectstore

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/git"
)

// Loan is one workspace's share of a repository's objects.
type Loan struct {
	// Dir gets the folders objects and lfs, which is all that a sandbox needs of it.
	Dir string
}

// Made reports whether anything was lent yet.
func (l Loan) Made() bool { return readManifest(l.Dir).Key != "" }

// Withheld returns the blobs for which the loan has an empty stand-in.
func (l Loan) Withheld() map[string]bool {
	m := readManifest(l.Dir)
	withheld := withheldBy(m.Layers...)
	for _, id := range m.Shown {
		delete(withheld, id)
	}
	return withheld
}

// Lend makes sure that a loan has the project's branches and tags as they were when it was made,
// and some commits besides.
func (s Stores) Lend(ctx context.Context, source Source, loan Loan, starts ...string) error {
	m := readManifest(loan.Dir)
	isLent := func(commit string) bool { return commit == "" || slices.Contains(m.Starts, commit) }
	starts = slices.DeleteFunc(slices.Clone(starts), isLent)
	if m.Key == source.key() && len(starts) == 0 {
		return nil
	}
	p, err := newPacker(ctx, source, loan.Dir)
	if err != nil {
		return err
	}
	had := len(m.Layers)
	if m.Key != source.key() {
		starts = append(m.Starts, starts...)
		had = 0
		if m, err = s.link(ctx, p); err != nil {
			return err
		}
	}
	if err := p.add(&m, starts); err != nil {
		return err
	}
	for _, l := range m.Layers[had:] {
		if err := p.fillLoan(l); err != nil {
			return err
		}
	}
	return m.write(loan.Dir)
}

// link gives a loan the store's packs, in place of any that it had.
func (s Stores) link(ctx context.Context, loan *packer) (manifest, error) {
	dir := string(s.Of(loan.CommonDir))
	held, err := lock(ctx, dir)
	if err != nil {
		return manifest{}, err
	}
	defer unlock(held)
	m, err := s.update(ctx, loan.Source)
	if err != nil {
		return m, err
	}
	for _, old := range []string{manifestFile, "objects", "lfs"} {
		if err := os.RemoveAll(filepath.Join(loan.dir, old)); err != nil {
			return m, err
		}
	}
	err = os.MkdirAll(loan.packs(), 0o755)
	for _, l := range m.Layers {
		for _, extension := range []string{".pack", ".idx"} {
			if name := l.Pack + extension; l.Pack != "" && err == nil {
				err = linkOrCopy(filepath.Join(dir, "objects", "pack", name), filepath.Join(loan.packs(), name))
			}
		}
	}
	m.Refs = nil
	return m, err
}

// add packs what the commits need that a loan lacks.
func (p *packer) add(m *manifest, starts []string) error {
	m.Starts = append(m.Starts, starts...)
	lent := tipsOf(m.Layers)
	if fresh := slices.DeleteFunc(slices.Clone(starts),
		func(id string) bool { return slices.Contains(lent, id) }); len(fresh) > 0 {
		l, err := p.newLayer(fresh, m.Layers)
		if err != nil {
			return err
		}
		spoiled, err := p.holdsAny(m.Layers, l.Withheld)
		m.Layers = append(m.Layers, l)
		if spoiled && err == nil {
			err = p.packAgain(m)
		}
		if err != nil {
			return err
		}
	}
	return p.topUp(m, starts)
}

// packAgain replaces a loan's packs, of which one holds a blob that turns out to be a denied file's.
func (p *packer) packAgain(m *manifest) (err error) {
	if m.Layers, err = p.atOnce(tipsOf(m.Layers)); err != nil {
		return err
	}
	m.Shown = nil
	return errors.Join(p.fillLoan(m.Layers[0]), p.removeOthers(m.Layers))
}

// topUp adds the files of the starts that are no secret and may still be missing: those that a partial clone
// fetched late, and those that a denied file once equalled, as .env may equal .env.example.
func (p *packer) topUp(m *manifest, starts []string) error {
	withheld := withheldBy(m.Layers...)
	if !p.Partial && len(withheld) == 0 {
		return nil
	}
	var wanted, trees []string
	for _, start := range starts {
		listing, err := p.repo.Run("ls-tree", "-r", "-z", start)
		if err != nil {
			continue // the project has dropped that commit
		}
		trees = append(trees, start+"^{tree}")
		for _, entry := range git.SplitZ(listing) {
			about, path, _ := strings.Cut(entry, "\t")
			id := about[strings.LastIndexByte(about, ' ')+1:]
			if withheld[id] && !p.Denied(path) && !slices.Contains(m.Shown, id) {
				wanted = append(wanted, id)
				m.Shown = append(m.Shown, id)
			}
		}
	}
	if p.Partial && len(trees) > 0 {
		ids, err := p.list(trees, nil)
		if err == nil {
			ids, err = p.lacks(slices.DeleteFunc(ids, func(id string) bool { return withheld[id] }))
		}
		if err != nil {
			return err
		}
		wanted = append(wanted, ids...)
	}
	if len(wanted) == 0 {
		return nil
	}
	var l layer
	err := p.pack(&l, wanted) // git looks in packs first, so the stand-ins can stay
	m.Layers = append(m.Layers, l)
	return err
}

// fillLoan puts beside a layer's pack what git needs to use it.
func (p *packer) fillLoan(l layer) (err error) {
	if p.Partial && l.Pack != "" { // git then accepts that objects are missing
		err = os.WriteFile(filepath.Join(p.packs(), l.Pack+".promisor"), nil, 0o644)
	}
	for _, id := range l.Withheld {
		err = errors.Join(err, p.standIn(id))
	}
	for _, id := range l.Large {
		path := filepath.Join(id[:2], id[2:4], id)
		copyErr := linkOrCopy(filepath.Join(p.largeStore(), path), filepath.Join(p.dir, "lfs", "objects", path))
		if !errors.Is(copyErr, fs.ErrNotExist) { // it was never downloaded
			err = errors.Join(err, copyErr)
		}
	}
	return err
}

var emptyObject = sync.OnceValue(func() []byte {
	var object bytes.Buffer
	w := zlib.NewWriter(&object)
	_, _ = io.WriteString(w, "blob 0\x00") // a buffer takes everything
	_ = w.Close()
	return object.Bytes()
})

// standIn stores an empty blob under the id of a withheld one. Git does not hash what it reads, so log, diff and
// blame work, and a commit names the real file.
func (p *packer) standIn(id string) error {
	dir := filepath.Join(p.dir, "objects", id[:2])
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, id[2:]), emptyObject(), 0o644))
}

func linkOrCopy(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	partial, err := os.Create(to + ".partial")
	if err != nil {
		return err
	}
	_, err = io.Copy(partial, source)
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), to)
}

// Lacks returns those of some tips that were not lent.
func (l Loan) Lacks(tips []string) []string {
	lent := tipsOf(readManifest(l.Dir).Layers)
	slices.Sort(lent)
	return slices.DeleteFunc(slices.Clone(tips), func(tip string) bool {
		_, found := slices.BinarySearch(lent, tip)
		return found
	})
}

// LendTips adds to a loan the history of refs that have moved since it was made.
func (s Stores) LendTips(ctx context.Context, source Source, loan Loan, tips []string) error {
	fresh := loan.Lacks(tips)
	if len(fresh) == 0 {
		return nil
	}
	return s.Lend(ctx, source, loan, fresh...)
}
