package mirror

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/workspace"
)

// Module is a submodule that the person has checked out.
type Module struct {
	// Path is from the project's root.
	Path []byte
	// Format is the name of the repository's hash.
	Format string
	State
}

// name is that of the submodule's repository on the host. It is safe in any path.
func (mod Module) name() string { return fmt.Sprintf("%.8x", sha256.Sum256(mod.Path)) }

// describeModules leaves out a partial clone, which then stays empty on the host.
func describeModules(project *workspace.Project, session string) (modules []Module, _ error) {
	all, err := project.Submodules()
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		sub := all[path]
		head, _, headErr := sub.Head()
		settings, err := sub.Settings()
		if err := cmp.Or(headErr, err); err != nil {
			return nil, fmt.Errorf("in the submodule %s: %w", path, err)
		}
		if head == "" || settings.Partial() {
			continue
		}
		state, err := describe(sub, session, head, "", "")
		if err != nil {
			return nil, fmt.Errorf("in the submodule %s: %w", path, err)
		}
		modules = append(modules, Module{Path: []byte(path), Format: sub.ObjectFormat, State: state})
	}
	return modules, nil
}

// The submodules' repositories lie in the mirror's git folder, so that they can be filled before their folders exist.
const (
	modulesFolder = "modules"
	// pathFile, in such a repository, holds the submodule's path while it is checked out.
	pathFile = "chock-path"
)

// store returns the repository of the submodule with a name, for all but its files.
func (m *Mirror) store(name, format string) (*Mirror, error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%q cannot name a submodule", name)
	}
	dir := m.gitPath(filepath.Join(modulesFolder, name))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	store := newMirror(dir, dir, format)
	return store, store.create()
}

func (m *Mirror) moduleNames() []string {
	heads, _ := fs.Glob(os.DirFS(m.gitPath(modulesFolder)), "*/HEAD") // the pattern is well formed
	for i, head := range heads {
		heads[i] = filepath.Dir(head)
	}
	return heads
}

func (m *Mirror) moduleHoldings() (map[string]Holdings, error) {
	all := map[string]Holdings{}
	for _, name := range m.moduleNames() {
		store, err := m.store(name, "")
		if err != nil {
			return nil, err
		}
		if all[name], err = store.Holdings(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// dropModules empties the folder of each submodule that the person no longer has checked out.
func (m *Mirror) dropModules(s State) error {
	root, err := os.OpenRoot(m.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range m.moduleNames() {
		note := m.gitPath(filepath.Join(modulesFolder, name, pathFile))
		path, _ := os.ReadFile(note) // without it, nothing is checked out
		if len(path) == 0 || slices.ContainsFunc(s.Modules, func(mod Module) bool { return mod.name() == name }) {
			continue
		}
		if err := errors.Join(root.RemoveAll(string(path)), os.Remove(note)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) setModules(s State) error {
	for _, mod := range s.Modules {
		if err := m.setModule(mod); err != nil {
			return fmt.Errorf("in the submodule %s: %w", mod.Path, err)
		}
	}
	return nil
}

func (m *Mirror) setModule(mod Module) error {
	store, err := m.store(mod.name(), mod.Format)
	if err != nil {
		return err
	}
	if err := os.WriteFile(store.gitPath(pathFile), mod.Path, 0o600); err != nil {
		return err
	}
	link := map[string][]byte{filepath.Join(string(mod.Path), ".git"): []byte("gitdir: " + store.gitDir + "\n")}
	if err := writeFiles(m.Root, link, 0o644); err != nil {
		return err
	}
	// These undo what git inferred when the repository was made with no files.
	mod.Config = maps.Clone(mod.Config)
	mod.Config["core.bare"] = "false"
	mod.Config["core.worktree"] = ""
	return newMirror(filepath.Join(m.Root, string(mod.Path)), store.gitDir, mod.Format).Set(mod.State)
}
