package workspace

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"chock/internal/base/text"
	"chock/internal/sandbox"
	"chock/internal/sandbox/toolchain"
	"chock/internal/workspace/toolmade"
)

// shownMade lists what this workspace shows of all that tools made. A bind of the same path takes its place.
func (w *Workspace) shownMade() (shown []Made) {
	p := w.Project
	for _, m := range p.Made {
		isBound := slices.ContainsFunc(w.Binds, func(b Bound) bool { return text.Within(m.Path, b.path) })
		switch {
		case slices.Contains(w.Denied, m.Path), p.Deny.Covers(m.Path, m.IsDir):
		case m.Kind != toolmade.Dependency && (w.Clean || isBound):
		default:
			shown = append(shown, m)
		}
	}
	return shown
}

// MadePaths lists the paths outside git that are shown because a tool made them.
func (w *Workspace) MadePaths() (paths []string) {
	for _, m := range w.shownMade() {
		paths = append(paths, m.Path)
	}
	return paths
}

// madeMounts shows the folders that tools made, and the files that are too large to copy.
func (w *Workspace) madeMounts(layers toolchain.Layers) (mounts []sandbox.Mount) {
	p := w.Project
	for _, made := range w.shownMade() {
		if !made.IsDir {
			continue
		}
		m := w.madeMount(layers, made)
		// A build may have copied one of the project's own files there, such as a key for its tests.
		m.Hidden = slices.DeleteFunc(toolmade.Private(m.Source), func(rel string) bool {
			return slices.ContainsFunc(p.files, func(file string) bool { return path.Base(file) == rel })
		})
		mounts = append(mounts, m)
	}
	for _, made := range w.linkedFiles() {
		m := layers.Mount(filepath.Join(p.Root, path.Dir(made.Path)), linkedAt(made))
		m.File = path.Base(made.Path)
		mounts = append(mounts, m)
	}
	return mounts
}

func (w *Workspace) madeMount(layers toolchain.Layers, made Made) sandbox.Mount {
	dir := filepath.Join(w.Project.Root, made.Path)
	m := layers.Mount(dir, dir)
	m.Seamless = true
	if made.Kind != toolmade.Build || w.Project.plain {
		return m
	}
	// What was built from one checkout's files would pass for fresh in another's, so no two share a layer.
	suffix := "-" + shortHash(w.ID())
	m.Layer += suffix
	m.Below = nil
	if m.Over != "" {
		m.Over += suffix
	}
	return m
}

// DropBuilds removes a sandbox's changes to the person's build folders. They suit only the files that they were
// built from.
func (w *Workspace) DropBuilds(layers toolchain.Layers) (err error) {
	for _, made := range w.builds() {
		err = errors.Join(err, RemoveAll(w.madeMount(layers, made).Layer))
	}
	return err
}

// Files are copied into the checkout up to these sizes. A larger one is a link to an overlay, which costs the same at
// any size, and which a build replaces as it would the file.
const (
	mostCopiedEach  = 8 << 20
	mostCopiedInAll = 32 << 20
	mostLinked      = 100
)

func linkedAt(m Made) string {
	return path.Join(toolchain.Inside, "made", shortHash(m.Path), path.Base(m.Path))
}

// madeFiles divides the shown files. The overlay of a project that is not in git has them already.
func (w *Workspace) madeFiles() (copied, linked []Made) {
	if w.Project.plain {
		return nil, nil
	}
	files := slices.DeleteFunc(w.shownMade(), func(m Made) bool { return m.IsDir })
	slices.SortStableFunc(files, func(a, b Made) int { return cmp.Compare(a.size, b.size) })
	var total int64
	for _, m := range files {
		total += m.size
		// Node finds a module's neighbours from its real path, so code in text is never a link.
		isBinary := m.Kind == toolmade.Compiled || m.Kind == toolmade.Object
		switch {
		case !isBinary || m.size <= mostCopiedEach && total <= mostCopiedInAll:
			copied = append(copied, m)
		case m.Kind == toolmade.Object: // a build makes it again in any case
		case len(linked) < mostLinked:
			linked = append(linked, m)
		default:
			copied = append(copied, m)
		}
	}
	return copied, linked
}

// linkedFiles lists the files to which the checkout has a link, or is about to get one.
func (w *Workspace) linkedFiles() []Made {
	copied, linked := w.madeFiles()
	if !w.Ready() {
		return linked
	}
	return slices.DeleteFunc(slices.Concat(copied, linked), func(m Made) bool {
		target, _ := os.Readlink(filepath.Join(w.Files(), m.Path))
		return target != linkedAt(m)
	})
}

// longAgo is older than any source file, and new enough for a zip archive.
var longAgo = time.Date(1980, time.January, 2, 0, 0, 0, 0, time.UTC)

// addMadeFiles puts the files that tools made into a new checkout. A path that the commit uses is left to the commit.
func (fl filler) addMadeFiles() error {
	copied, linked := fl.w.madeFiles()
	if len(copied)+len(linked) == 0 {
		return nil
	}
	root, err := os.OpenRoot(fl.w.Files()) // so that no link of the commit's leads outside
	if err != nil {
		return err
	}
	defer root.Close()
	for i := range linked {
		linked[i].link = linkedAt(linked[i])
	}
	for _, m := range slices.Concat(copied, linked) {
		if _, err := root.Lstat(m.Path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := root.MkdirAll(path.Dir(m.Path), 0o755); err != nil {
			return err
		}
		if err := fl.addMadeFile(root, m); err != nil {
			return err
		}
	}
	return nil
}

func (fl filler) addMadeFile(root *os.Root, m Made) error {
	if m.link != "" {
		return root.Symlink(m.link, m.Path)
	}
	const flags = os.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	from, err := os.OpenFile(filepath.Join(fl.w.Project.Root, m.Path), flags, 0)
	if err != nil {
		return nil // the person's own build has just removed it
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := root.OpenFile(m.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err := errors.Join(err, to.Close()); err != nil {
		return err
	}
	modified := info.ModTime()
	if m.Kind == toolmade.Object {
		// The list of the headers that it was made from stays out, so make would miss a change to one.
		modified = longAgo
	}
	return root.Chtimes(m.Path, time.Time{}, modified)
}

// openFolder opens a folder, and never a link to one.
func openFolder(dir string) (*os.File, error) {
	// Without O_NONBLOCK, Go sets and clears that flag itself, in four more system calls.
	return os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}
