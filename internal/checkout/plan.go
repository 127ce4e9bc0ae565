package checkout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// plan is what a move will do, worked out without touching the checkout.
type plan struct {
	*Locked
	Move
	swaps
	settings Settings
	// git works on the new index, and starts none of the person's filters.
	git git.Repo
	// changes are how To differs from From, and byPath holds the same.
	changes []change
	byPath  map[string]change
	// broughtIn and broughtInStaged are the snapshot's files and index, where they differ from From.
	broughtIn, broughtInStaged map[string]change
	// settled marks the paths whose index entry is already the new one. The move leaves their files alone.
	settled map[string]bool
	// seen marks the paths that the plan has dealt with.
	seen map[string]bool
	// lost lists what stands in the way.
	lost []string
	// replaced is the local changes that yield.
	replaced localChanges
}

func (l *Locked) plan(m Move) (*plan, error) {
	settings, err := l.Settings()
	if err != nil {
		return nil, err
	}
	p := &plan{Locked: l, Move: m, settings: settings, settled: map[string]bool{}, seen: map[string]bool{}}
	p.git = settings.withoutFilters(l.writer().withIndex(l.writer().stage(newIndex)), l.LFS().UsesLFS(settings)).
		WithEnv("GIT_LFS_SKIP_SMUDGE=1")
	if p.From, err = l.Tree(m.From); err != nil {
		return nil, err
	}
	steps := []func() error{p.compareTrees, p.checkIndex, p.writeNewFiles, p.findSwaps, p.checkFiles}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if len(p.lost) > 0 {
		slices.Sort(p.lost)
		return nil, Obstacle(WouldLose + text.ListSome(slices.Compact(p.lost)))
	}
	return p, nil
}

func byPath(changes []change) map[string]change {
	index := make(map[string]change, len(changes))
	for _, c := range changes {
		index[c.path] = c
	}
	return index
}

func (p *plan) compareTrees() (err error) {
	if p.changes, err = diff(p.Repo, "diff-tree", p.From, p.To); err != nil {
		return err
	}
	p.byPath = byPath(p.changes)
	if p.Snapshot == "" {
		return nil
	}
	files, err := diff(p.Repo, "diff-tree", p.From, p.Snapshot)
	if err != nil {
		return err
	}
	index, err := p.SnapshotIndex(p.Snapshot)
	if err != nil {
		return err
	}
	staged, err := diff(p.Repo, "diff-tree", p.From, index)
	p.broughtIn = byPath(files)
	p.broughtInStaged = byPath(staged)
	return err
}

// checkIndex copies the index, and takes out of the copy the staged changes that collide with the move.
func (p *plan) checkIndex() error {
	if p.filesOnly { // the real index plays no part
		_, err := p.git.Run("read-tree", p.From)
		return err
	}
	for _, name := range []string{oldIndex, newIndex} {
		if err := p.writer().copyIndex(p.writer().stage(name)); err != nil {
			return err
		}
	}
	staged, err := diff(p.git, "diff-index", "--cached", p.From)
	if err != nil {
		return err
	}
	needed := map[string]bool{} // the folders that To's new files lie in
	for _, c := range p.changes {
		if c.after.present() {
			for _, dir := range parents(c.path) {
				needed[dir] = true
			}
		}
	}
	becomesFile := func(dir string) bool { return p.byPath[dir].after.present() }
	var unstaged []file
	for _, s := range staged {
		c, changed := p.byPath[s.path]
		inTheWay := s.after.present() && (needed[s.path] || slices.ContainsFunc(parents(s.path), becomesFile))
		switch {
		case s.unmerged:
			return Obstacle("the checkout has an unresolved conflict in " + s.path)
		case changed && s.after == c.after:
			p.settled[s.path] = true
		case changed || inTheWay:
			if !p.wasBroughtIn(s) {
				p.lost = append(p.lost, s.path)
			}
			p.replaced.staged = append(p.replaced.staged, file{s.path, s.after})
			unstaged = append(unstaged, file{s.path, s.before})
		}
	}
	return p.writer().setEntries(p.git, unstaged)
}

func (p *plan) wasBroughtIn(staged change) bool {
	for _, snapshot := range []map[string]change{p.broughtInStaged, p.broughtIn} {
		if c, ok := snapshot[staged.path]; ok && c.after == staged.after {
			return true
		}
	}
	// After `git add -N` the entry is empty, and only the file holds anything.
	return !staged.before.present() && staged.after.ID == p.writer().emptyBlob() &&
		p.broughtIn[staged.path].after.present()
}

// writeNewFiles has git do the checkout in an empty folder. So git decides line endings, modes and what a sparse
// checkout leaves out, and keeps the index's other entries and flags.
func (p *plan) writeNewFiles() error {
	if len(p.lost) > 0 {
		return nil
	}
	aside := p.git.WithEnv("GIT_DIR="+p.AdminDir, "GIT_WORK_TREE="+p.writer().stage(newFiles))
	aside.Dir = p.writer().stage(newFiles)
	if _, err := aside.Run("read-tree", "-m", "-u", p.From, p.To); err != nil {
		return err
	}
	if p.LFS().UsesLFS(p.settings) {
		if _, err := p.LFS().FillLFS(aside); err != nil {
			return err
		}
	}
	if err := p.smudgeNewFiles(aside); err != nil {
		return err
	}
	// Git could not see the real files, so it must go on doubting those that are as new as the old index.
	if info, err := os.Stat(p.writer().stage(oldIndex)); err == nil {
		return os.Chtimes(p.writer().stage(newIndex), info.ModTime(), info.ModTime())
	}
	return nil
}

// findSwaps lists the files that come in, and all that stands where they go.
func (p *plan) findSwaps() error {
	// Removals go first. Where letter case is ignored, a file that is renamed by case is then known by its old name.
	removals := slices.DeleteFunc(slices.Clone(p.changes), func(c change) bool { return c.after.present() })
	others := slices.DeleteFunc(slices.Clone(p.changes), func(c change) bool { return !c.after.present() })
	for _, c := range append(removals, others...) {
		if p.settled[c.path] {
			continue
		}
		written, err := lstat(p.writer().stage(newFiles), c.path)
		if err != nil {
			return err
		}
		// A folder there belongs to other paths, unless it is a submodule's.
		arrives := c.after.present() && written != nil
		found, info, err := locate(p.Dir, c.path)
		if err != nil {
			return err
		}
		switch {
		case info == nil:
		case !info.IsDir() && (arrives || found == c.path):
			err = p.takeOut(found)
		case info.IsDir() && arrives && !written.IsDir():
			err = p.takeOutFolder(c.path)
		case c.before.Mode == gitlinkMode && !c.after.present():
			p.Emptied = append(p.Emptied, c.path)
		}
		if err == nil && arrives {
			err = p.bringIn(c.path, written)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) takeOut(rel string) error {
	key := rel
	if p.settings.Bool("core.ignorecase", false) {
		key = strings.ToLower(rel)
	}
	if p.seen[key] {
		return nil
	}
	p.seen[key] = true
	found, err := p.writer().read(p.path(rel))
	if errors.Is(err, text.ErrNotRegular) || errors.Is(err, fs.ErrPermission) {
		p.lost = append(p.lost, rel)
		return nil
	}
	p.Out = append(p.Out, swapped{rel, found.Mode, found.ID})
	return err
}

func (p *plan) takeOutFolder(rel string) error {
	return filepath.WalkDir(p.path(rel), func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		inner := rel + strings.TrimPrefix(path, p.path(rel))
		if !d.IsDir() {
			return p.takeOut(inner)
		}
		if exists(filepath.Join(path, ".git")) {
			p.lost = append(p.lost, inner+" (a git repository of its own)")
			return fs.SkipDir
		}
		info, err := d.Info()
		if err == nil {
			p.OldFolders = append(p.OldFolders, folder{inner, info.Mode().Perm()})
		}
		return err
	})
}

func (p *plan) bringIn(rel string, written fs.FileInfo) error {
	folders := parents(rel)
	if written.IsDir() { // a submodule, which git leaves empty
		folders = append(folders, rel)
	} else {
		made, err := p.writer().read(filepath.Join(p.writer().stage(newFiles), rel))
		if err != nil {
			return err
		}
		p.In = append(p.In, swapped{rel, made.Mode, made.ID})
	}
	for _, dir := range folders {
		if p.seen[dir+"/"] {
			continue
		}
		p.seen[dir+"/"] = true
		info, err := lstat(p.Dir, dir)
		if err != nil {
			return err
		}
		if info == nil || !info.IsDir() {
			p.NewFolders = append(p.NewFolders, dir)
		}
	}
	return nil
}
