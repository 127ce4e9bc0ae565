package workspace

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"chock/internal/workspace/toolmade"
)

// These move the dependency folders that an agent made in its checkout, such as a first node_modules, between a
// workspace that ends and the session's next one. Any error only costs the agent another install.

// madeDependencies lists such folders. It looks beside each manifest, and near the root.
func (w *Workspace) madeDependencies() (places []string) {
	queue := []string{"."}
	for _, file := range w.Project.files {
		if named(file, manifests) && !slices.Contains(queue, path.Dir(file)) {
			queue = append(queue, path.Dir(file))
		}
	}
	mounted := w.boundPaths()
	for i := 0; i < len(queue); i++ {
		entries, _ := readSome(filepath.Join(w.Files(), queue[i]), mostBeside)
		for _, entry := range entries {
			switch rel := path.Join(queue[i], entry.Name()); {
			case !entry.IsDir() || rel == ".git" || slices.Contains(mounted, rel):
			case !w.Project.tracks(rel) && toolmade.Folder(filepath.Join(w.Files(), rel)) == toolmade.Dependency:
				places = append(places, rel)
			case i == 0 && !slices.Contains(queue, rel):
				queue = append(queue, rel)
			}
		}
	}
	slices.Sort(places)
	return places
}

// TakeDependencies moves those folders into dir, and returns their paths in the project.
func (w *Workspace) TakeDependencies(dir string) (taken []string) {
	if w.isOverlay() {
		return nil
	}
	for _, rel := range w.madeDependencies() {
		w.atParentOf(rel, func(parent int) {
			if unix.Renameat(parent, path.Base(rel), unix.AT_FDCWD, filepath.Join(dir, shortHash(rel))) == nil {
				taken = append(taken, rel)
			}
		})
	}
	return taken
}

// PutDependency moves one of them back, unless the checkout now has something there.
func (w *Workspace) PutDependency(dir, rel string) {
	w.atParentOf(rel, func(parent int) {
		_ = renameIfFree(filepath.Join(dir, shortHash(rel)), parent, path.Base(rel))
	})
}

// atParentOf opens the checkout's folder that holds rel, by a way on which no link leads outside.
func (w *Workspace) atParentOf(rel string, use func(fd int)) {
	if parent, err := os.OpenInRoot(w.Files(), path.Dir(rel)); err == nil {
		defer parent.Close()
		use(int(parent.Fd()))
	}
}

// InstalledAt returns when a package manager last changed one of the person's dependency folders.
func (p *Project) InstalledAt(rel string) (last time.Time) {
	dir := os.DirFS(filepath.Join(p.Root, rel))
	var marks []string
	for _, pattern := range []string{".package-lock.json", ".modules.yaml", ".yarn-*", "lib/*/site-packages"} {
		found, _ := fs.Glob(dir, pattern) // the patterns are valid
		marks = append(marks, found...)
	}
	if len(marks) == 0 { // the folder's own time also changes when a tool makes its cache there
		marks = []string{"."}
	}
	for _, mark := range marks {
		if info, err := fs.Stat(dir, mark); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}
