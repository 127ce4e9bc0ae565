package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sandbox"
)

// A workspace with a Veil stays pristine: its sandboxes write to an overlay, so the
// checkout is always exactly one commit, and the host's git may keep it up to date.

// Advance makes a pristine checkout that of another commit.
func (ru Reuser) Advance(commit string) error {
	var pinning errgroup.Group
	pinning.Go(func() error { return ru.w.Project.Refs().SetRef(ru.w.pin(), commit) })
	advanced := ru.w.Ready() && (commit == ru.w.Base || ru.step(commit) == nil)
	ru.w.Base = commit
	if err := pinning.Wait(); err != nil {
		return errors.Join(err, ru.w.Forget())
	}
	if advanced {
		return nil
	}
	if err := errors.Join(ru.w.Forget(), ru.w.Prepare()); err != nil {
		return err
	}
	return ru.w.filler().fillOnce()
}

// step writes only what differs. If it fails, a new checkout does the job.
func (ru Reuser) step(commit string) error {
	p := ru.w.Project
	// The repository's own list of borrowed objects has the sandbox's paths by now.
	r := git.Private(ru.w.gitDir(), ru.w.Files()).
		WithEnv("GIT_OBJECT_DIRECTORY=" + filepath.Join(p.CommonDir, "objects"))
	r.Hold = ru.w.lock
	trees, err := r.Run("rev-parse", ru.w.Base+"^{tree}", commit+"^{tree}")
	if before, after, _ := strings.Cut(trees, "\n"); err == nil && before == after {
		_, err := r.Run("update-ref", "HEAD", commit)
		return err
	}
	_ = ru.dateIndex(time.Now().Add(time.Second)) // no file has changed, so git need doubt none
	if err := runAll(r, []string{"read-tree", "-m", "-u", ru.w.Base, commit},
		[]string{"update-ref", "HEAD", commit}); err != nil || !exists(p.LFS().LFSStore()) {
		return err
	}
	_, err = p.LFS().FillLFS(r)
	return err
}

// Made lists what a pristine workspace's sandbox added to the checkout, as binds for other sandboxes.
// Altered are the files of the commit that it changed.
func (ru Reuser) Made() (made []Bound, altered []string, err error) {
	upper := sandbox.Upper(ru.w.WriteLayer)
	mounted := append(ru.w.boundPaths(), ".git")
	var c comparison
	if c.upper, err = os.OpenRoot(upper); err != nil {
		return nil, nil, err
	}
	defer c.upper.Close()
	if c.lower, err = os.OpenRoot(ru.w.Files()); err != nil {
		return nil, nil, err
	}
	defer c.lower.Close()
	err = filepath.WalkDir(upper, func(source string, d fs.DirEntry, err error) error {
		rel := strings.TrimPrefix(source, upper+"/")
		if source == upper || err != nil {
			return nil
		}
		b := Bound{path: rel, source: source, mode: config.TempCopy, isDir: d.IsDir()}
		switch {
		case slices.Contains(mounted, rel) || d.Name() == "__pycache__":
		case d.IsDir() && (isFolder(ru.w.Files(), rel) || slices.ContainsFunc(mounted,
			func(m string) bool { return text.Within(m, rel) })):
			return nil
		case exists(filepath.Join(ru.w.Files(), rel)):
			if !c.sameContent(rel) {
				altered = append(altered, rel)
			}
		case d.Type() == fs.ModeSymlink:
			b.link, _ = os.Readlink(source)
			made = append(made, b)
		case d.IsDir() || d.Type().IsRegular():
			made = append(made, b)
		}
		if d.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return made, altered, err
}
