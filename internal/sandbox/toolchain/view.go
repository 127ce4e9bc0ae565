package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/sandbox"
)

// view collects the parts of the host that a sandbox shows, each at its own path.
type view struct {
	mounts []sandbox.Mount
	// project is the workspace's place; nothing of the host is shown inside it.
	project string
	// private folders are never shown whole, though parts of them may be.
	private []string
	// rules says, for each path that was asked for, how much of it is wanted.
	rules map[string]rule
	// folders holds the result of realPath for each folder that it has passed through.
	folders map[string]string
}

// realPath follows the links in a path, and returns "" if nothing is there. Most paths that are asked about share
// their folders, so each of those is looked at once.
func (v *view) realPath(path string) string {
	if !filepath.IsAbs(path) || path == "/" || path != filepath.Clean(path) {
		resolved, _ := filepath.EvalSymlinks(path)
		return resolved
	}
	parent := filepath.Dir(path)
	dir, known := v.folders[parent]
	if !known {
		dir = v.realPath(parent)
		if v.folders == nil {
			v.folders = map[string]string{}
		}
		v.folders[parent] = dir
	}
	if dir == "" {
		return ""
	}
	path = filepath.Join(dir, filepath.Base(path))
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	if info.Mode().Type() == fs.ModeSymlink {
		path, _ = filepath.EvalSymlinks(path)
	}
	return path
}

// covering returns the innermost mount that path lies in.
func (v *view) covering(path string) (inner sandbox.Mount) {
	for _, m := range v.mounts {
		if text.Within(path, m.Target) && len(m.Target) >= len(inner.Target) {
			inner = m
		}
	}
	return inner
}

// shows reports whether the host's own file is at the resolved path.
func (v *view) shows(path string) bool {
	m := v.covering(path)
	return m.Target != "" && m.Source == m.Target
}

// resolve follows the links in path, and recreates each in the sandbox so that
// the path works there as written. It returns "" if nothing is there.
func (v *view) resolve(path string) string {
	resolved := v.realPath(path)
	if resolved == "" || !filepath.IsAbs(path) {
		return ""
	}
	at := "/"
	for rest := strings.Split(path, "/"); resolved != path && len(rest) > 0; rest = rest[1:] {
		next := filepath.Join(at, rest[0])
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		link := sandbox.Mount{Kind: sandbox.Symlink, Source: target, Target: next}
		if !v.shows(next) && !text.Within(next, v.project) && v.covering(next).Target != next {
			v.mounts = append(v.mounts, link)
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = slices.Concat(rest[:1], strings.Split(target, "/"), rest[1:])
	}
	return resolved
}

// admits reports whether the resolved path may be shown whole.
func (v *view) admits(path string) bool {
	return path != "" && !text.Within(path, v.project) &&
		!slices.ContainsFunc(v.private, func(dir string) bool { return text.Within(dir, path) })
}

// show makes path readable, and returns it resolved, or "" if it is not shown.
// If kinds are given, only such files of it are wanted.
func (v *view) show(path string, kinds ...*kind) string {
	path = v.resolve(path)
	if !v.admits(path) {
		return ""
	}
	if v.rules == nil {
		v.rules = map[string]rule{}
	}
	if old, asked := v.rules[path]; len(kinds) == 0 {
		v.rules[path] = rule{}
	} else if !asked || len(old.kinds) > 0 {
		v.rules[path] = rule{kinds: slices.Concat(old.kinds, kinds)}
	}
	if !v.shows(path) {
		v.add(sandbox.Mount{Kind: sandbox.ReadOnly, Source: path, Target: path})
	}
	return path
}

// add drops the links and read-only mounts that a wider one makes needless.
func (v *view) add(m sandbox.Mount) {
	v.mounts = append(slices.DeleteFunc(v.mounts, func(old sandbox.Mount) bool {
		return m.Source == m.Target && text.Within(old.Target, m.Target) &&
			(old.Kind == sandbox.Symlink || old.Kind == sandbox.ReadOnly || old.Target == m.Target && isCover(old))
	}), m)
}

func isCover(m sandbox.Mount) bool { return m.Kind == sandbox.EmptyDir || m.Kind == sandbox.EmptyFile }

// hide takes a path of the host out of every mount that shows it.
func (v *view) hide(path string) {
	path = v.realPath(path)
	if path == "" || text.Within(path, v.project) {
		return
	}
	for i, m := range v.mounts {
		if rel, below := strings.CutPrefix(path, m.Source+"/"); below && m.Layer != "" {
			v.mounts[i].Hidden = append(v.mounts[i].Hidden, rel)
		}
	}
	if m := v.covering(path); !v.shows(path) || m.Layer != "" && m.Target != path {
		return
	}
	kind := sandbox.EmptyFile
	if isDir(path) {
		kind = sandbox.EmptyDir
	}
	v.mounts = append(v.mounts, sandbox.Mount{Kind: kind, Target: path})
}

// hideEntries hides the entries of a folder, except those that keep accepts. Keep may be nil.
func (v *view) hideEntries(dir string, keep func(name string) bool) {
	entries, _ := os.ReadDir(dir) // the sandbox cannot list it either
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink && (keep == nil || !keep(entry.Name())) {
			v.hide(filepath.Join(dir, entry.Name()))
		}
	}
}

// glob lists the paths under a folder that match a pattern. The folder's own name is no pattern.
func glob(dir, pattern string) []string {
	found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
	for i, rel := range found {
		found[i] = filepath.Join(dir, rel)
	}
	return found
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
