// Package mirror keeps a copy of a laptop's checkout on the host that runs its sessions.
//
// The laptop describes its checkout as a [State], and packs the objects that the host lacks. The host makes its
// [Mirror] match. To a session the mirror is an ordinary project, but nothing is ever applied to it: work goes to the
// laptop, and comes back here with the next state.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/fsutil"
	"chock/internal/base/git"
	"chock/internal/checkout"
	"chock/internal/config"
)

// Name tells one laptop's checkout from every other.
type Name struct {
	// Key is a hash of the laptop's own id and the checkout's path, and Folder is the last part of that path.
	Key, Folder string
	// Format is the name of the repository's hash.
	Format string
}

// State is all of a checkout that is not an object. Names are bytes, since they need not be UTF-8.
type State struct {
	// Refs has a line for each branch and tag: its object's id, a space and its name.
	Refs []byte
	// Links maps each symbolic ref, such as a remote's default branch, to its target.
	Links map[string]string
	// Head is "" on a branch with no commit, and Branch is empty if HEAD is detached.
	Head   string
	Branch []byte
	// Snapshot and Index, if set, are the commits with the uncommitted work and the part of it that is staged.
	Snapshot, Index string
	// Conflict, if set, is the one that the person's git has stopped at. The snapshot has its files.
	Conflict *checkout.Conflict
	// Config holds the few settings of git's that a session needs.
	Config map[string]string
	// GitFiles are for the git folder, and Settings for the checkout. A nil content means that there is no such file.
	GitFiles, Settings map[string][]byte
	// Modules are the submodules that are checked out, at any depth, each before those inside it.
	Modules []Module
}

// Mirror is a host's copy of one checkout.
type Mirror struct {
	// Root is the project's folder.
	Root   string
	gitDir string
	// format is the name of the repository's hash.
	format string
	repo   git.Repo
}

// filesRef keeps the snapshot whose files are checked out, if there is one.
const filesRef = "refs/chock-mirror/files"

// At returns the mirror of that name, which need not exist yet.
func At(dirs config.Dirs, name Name) (*Mirror, error) {
	for _, part := range []string{name.Key, name.Folder} {
		if !filepath.IsLocal(part) || filepath.Base(part) != part || part == "." {
			return nil, fmt.Errorf("%q cannot name a project's folder", part)
		}
	}
	parent := filepath.Join(dirs.Mirrors(), name.Key)
	if err := os.MkdirAll(filepath.Join(parent, name.Folder), 0o700); err != nil {
		return nil, err
	}
	root, err := filepath.EvalSymlinks(filepath.Join(parent, name.Folder))
	return newMirror(root, filepath.Join(root, ".git"), name.Format), err
}

func newMirror(root, gitDir, format string) *Mirror {
	return &Mirror{Root: root, gitDir: gitDir, format: format, repo: git.Private(gitDir, root)}
}

// Lock waits until no other session is changing the mirror, or copying from it.
func (m *Mirror) Lock(ctx context.Context) (unlock func(), _ error) {
	lock, err := fsutil.LockForChildren(ctx, filepath.Dir(m.Root), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return func() { fsutil.Unlock(lock) }, nil
}

// Holdings says what a mirror has already.
type Holdings struct {
	// Tips lists objects whose history it has, as far back as its list of shallow commits.
	Tips    []string
	Shallow []byte
	// TakesLFS is set if the host has git-lfs, and LFS lists the large files that the mirror has.
	TakesLFS bool
	LFS      []string
	// Modules holds the same for each submodule, by the name of its repository.
	Modules map[string]Holdings
}

// Holdings makes the repository if there is none, and says what it has.
func (m *Mirror) Holdings() (has Holdings, err error) {
	if err := m.create(); err != nil {
		return has, err
	}
	has.TakesLFS = hasGitLFS()
	if has.LFS, err = fs.Glob(os.DirFS(m.gitPath("lfs/objects")), "*/*/*"); err != nil {
		return has, err
	}
	if has.Modules, err = m.moduleHoldings(); err != nil {
		return has, err
	}
	out, err := m.repo.Run("for-each-ref", "--format=%(objectname)")
	if err != nil {
		return has, err
	}
	head, _, err := m.repo.Maybe("rev-parse", "--quiet", "--verify", "HEAD")
	if err != nil {
		return has, err
	}
	has.Tips = slices.Compact(slices.Sorted(slices.Values(strings.Fields(out + " " + head))))
	has.Shallow, err = readOptional(m.gitPath("shallow"))
	return has, err
}

func (m *Mirror) create() error {
	if _, err := os.Stat(m.gitPath("HEAD")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err := m.repo.Run("init", "--quiet", "--template=", "--object-format="+m.format)
	return err
}

func hasGitLFS() bool {
	_, err := exec.LookPath("git-lfs")
	return err == nil
}

func (m *Mirror) gitPath(name string) string { return filepath.Join(m.gitDir, name) }

// receivePack stores a pack. Nothing refers to its objects until Set.
func (m *Mirror) receivePack(pack io.Reader) error {
	header := make([]byte, packHeaderSize)
	if _, err := io.ReadFull(pack, header); err != nil {
		return err
	}
	if strings.HasSuffix(string(header), "\x00\x00\x00\x00") { // it counts no objects
		_, err := io.Copy(io.Discard, pack)
		return err
	}
	whole := io.MultiReader(strings.NewReader(string(header)), pack)
	return m.repo.Stream(whole, io.Discard, "index-pack", "--stdin", "--fix-thin")
}

const packHeaderSize = 12

// Set makes the refs and the files those of a state, whose objects the mirror has. Ignored files stay,
// so that what a person installs here serves every session.
func (m *Mirror) Set(s State) error {
	for _, step := range []func(State) error{
		m.dropModules, m.setGitFiles, m.setRefs, m.setFiles, m.setConflict, m.setSettings, m.setConfig, m.setModules,
	} {
		if err := step(s); err != nil {
			return fmt.Errorf("the copy of the project at %s cannot be brought up to date: %w", m.Root, err)
		}
	}
	return nil
}

func (m *Mirror) setGitFiles(s State) error {
	if err := os.RemoveAll(m.gitPath("hooks")); err != nil {
		return err
	}
	return writeFiles(m.gitPath(""), s.GitFiles, 0o755)
}

func (m *Mirror) setSettings(s State) error { return writeFiles(m.Root, s.Settings, 0o644) }

// writeFiles leaves alone a file that is right already, so that git need not read it again.
func writeFiles(dir string, files map[string][]byte, mode fs.FileMode) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		old, readErr := root.ReadFile(name)
		switch {
		case content == nil && readErr != nil, content != nil && readErr == nil && slices.Equal(old, content):
		case content == nil:
			err = root.Remove(name)
		default:
			_ = root.Remove(name) // it may be a link, or not be there
			if err = root.MkdirAll(filepath.Dir(name), 0o755); err == nil {
				err = root.WriteFile(name, content, mode)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func parseRefs(lines string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(lines) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[name] = id
	}
	return refs
}

func (m *Mirror) setRefs(s State) error {
	out, err := m.repo.Run(slices.Concat([]string{"for-each-ref", refFormat}, sharedRefs, []string{sessionRefs})...)
	if err != nil {
		return err
	}
	had := parseRefs(out)
	wanted := parseRefs(string(s.Refs))
	var deletions, updates strings.Builder
	for name := range had {
		if wanted[name] == "" && s.Links[name] == "" && !strings.HasPrefix(name, sessionRefs) {
			fmt.Fprintf(&deletions, "delete %s\n", name)
		}
	}
	for name, id := range wanted {
		if had[name] != id {
			fmt.Fprintf(&updates, "update %s %s\n", name, id)
		}
	}
	// The deletions go first, since a branch may have given way to a folder of the same name.
	for _, commands := range []string{deletions.String(), updates.String()} {
		if commands == "" {
			continue
		}
		if _, err := m.repo.Input(commands, "update-ref", "--no-deref", "--stdin"); err != nil {
			return err
		}
	}
	for name, target := range s.Links {
		if _, err := m.repo.Run("symbolic-ref", name, target); err != nil {
			return err
		}
	}
	if len(s.Branch) == 0 {
		_, err = m.repo.Run("update-ref", "--no-deref", "HEAD", s.Head)
	} else {
		_, err = m.repo.Run("symbolic-ref", "HEAD", "refs/heads/"+string(s.Branch))
	}
	return err
}

func (m *Mirror) setFiles(s State) error {
	var commands [][]string
	// The last snapshot's new files go only if the index lists them.
	last, wasDirty, err := m.repo.Maybe("rev-parse", "--quiet", "--verify", filesRef)
	if err != nil {
		return err
	}
	if wasDirty {
		commands = append(commands, []string{"read-tree", "--reset", last}, []string{"update-ref", "-d", filesRef})
	}
	switch {
	case s.Snapshot != "":
		commands = append(commands, []string{"read-tree", "--reset", "-u", s.Snapshot},
			[]string{"update-ref", filesRef, s.Snapshot}, []string{"read-tree", "--reset", s.Index})
	case s.Head != "":
		commands = append(commands, []string{"read-tree", "--reset", "-u", s.Head})
	default:
		empty, err := m.repo.Run("mktree")
		if err != nil {
			return err
		}
		commands = append(commands, []string{"read-tree", "--reset", "-u", empty})
	}
	for _, command := range commands {
		if _, err := m.repo.WithConfig("checkout.workers=0").Run(command...); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) setConfig(s State) error {
	entries, err := m.repo.UserConfig()
	if err != nil {
		return err
	}
	had := map[string]string{}
	wanted := map[string]string{lfsSetting: ""}
	for _, entry := range entries {
		key := entry.Key
		had[key] = entry.Value
		if strings.HasPrefix(key, "remote.") || strings.HasPrefix(key, "branch.") {
			wanted[key] = ""
		}
	}
	maps.Copy(wanted, s.Config)
	if !hasGitLFS() {
		wanted[lfsSetting] = ""
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		switch value := wanted[key]; {
		case had[key] == value:
		case value == "":
			_, err = m.repo.Run("config", "--unset-all", key)
		default:
			_, err = m.repo.Run("config", "--replace-all", key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Tidy packs the objects together once there are many packs.
func (m *Mirror) Tidy() error {
	_, err := m.repo.WithConfig("gc.auto=6700", "gc.autoDetach=false").Run("gc", "--auto", "--quiet")
	return err
}
