package toolchain

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/sandbox"
)

// Every host folder that the sandbox shows passes through a folderFilter. It hides environment files, logins, keys and
// repositories wherever they are, and applies the folder's own rule to the rest.

// rule says what may be seen of a folder.
type rule struct {
	// kinds lists the files that the folder is shown for. If it is empty, the folder is an installation.
	kinds []*kind
	// inPackage is set inside a library, whose data files are part of it.
	inPackage bool
	// public leaves only what every user may read.
	public bool
	// added is set for a folder that the person named. No installer has filled it, so all of it is looked at.
	added bool
	// levels, unless it is zero, is how many levels are looked at.
	levels int
}

// installedTrees are filled by installers, with files by the ten thousand. Looking at each would slow every start.
var installedTrees = []string{
	"node_modules", "site-packages", "dist-packages", "gems", "pkgs", "rustlib", "jmods", "include",
	"python[23].*", "pypy3*", "perl*",
	"man", "doc", "locale", "terminfo", "zoneinfo", "icons", "fonts", "*-linux-gnu*", "python-build", "ruby-build",
}

func matches(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// Most patterns end in a plain letter, which rules out most names at a small part of the cost.
		if last := pattern[len(pattern)-1:]; !strings.ContainsAny(last, "*?]") && !strings.HasSuffix(name, last) {
			return false
		}
		matched, _ := filepath.Match(pattern, name) // the patterns are constants
		return matched
	})
}

func isGoRoot(dir string) bool {
	return isDir(filepath.Join(dir, "src", "runtime")) && isDir(filepath.Join(dir, "pkg", "tool"))
}

// mostEntries bounds the look through a folder that is no installation. What lies past it is hidden.
const mostEntries = 100_000

// filterFolder applies the filter to a folder that is shown in addition to the system folders.
func (f *finder) filterFolder() {
	skipped := []string{f.Project}
	for _, m := range f.mounts {
		skipped = append(skipped, m.Target)
	}
	for i, m := range f.mounts {
		r, asked := f.rules[m.Target]
		isInstallation := len(r.kinds) == 0
		isInstalledTree := isInstallation && !r.added && matches(filepath.Base(m.Target), installedTrees)
		if m.Kind != sandbox.ReadOnly || !asked || isInstalledTree {
			continue
		}
		s := folderFilter{rules: f.rules, skipped: skipped}
		s.apply(m.Source, r)
		if !isInstallation && len(s.hidden) > 0 { // much may be hidden here, and its names are private too
			f.mounts[i].Layer = f.Layers.Mount(m.Source, m.Target).Layer
		}
		for _, path := range s.hidden {
			f.hide(path)
		}
	}
}

// folderFilter is one pass over a shown folder.
type folderFilter struct {
	// rules holds the paths that were asked for by name. No other rule hides them.
	rules map[string]rule
	// skipped are the folders on which something else is mounted.
	skipped []string
	seen    int
	hidden  []string
}

// apply records what must be hidden in a folder, and reports whether anything is left of it.
func (s *folderFilter) apply(dir string, r rule) (left bool) {
	entries, _ := os.ReadDir(dir) // the sandbox cannot list it either
	s.seen += len(entries)
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	if has("VERSION") && isGoRoot(dir) {
		return true
	}
	if has("conda-meta") && len(r.kinds) == 0 { // conda has filled every folder in it
		r.levels = 1
	}
	for _, k := range r.kinds {
		r.inPackage = r.inPackage || k.packageMark != "" && has(k.packageMark) && !has(".git") && !s.isAskedFor(dir)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		before := len(s.hidden)
		if s.keeps(path, entry, r) {
			left = true
		} else {
			s.hidden = append(s.hidden[:before], path) // one path stands for all that is below it
		}
	}
	return left
}

func (s *folderFilter) isAskedFor(path string) bool {
	_, found := s.rules[path]
	return found
}

func (s *folderFilter) leadsToAskedFor(dir string) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(s.skipped), maps.Keys(s.rules)), func(path string) bool {
		return text.Within(path, dir)
	})
}

func (s *folderFilter) keeps(path string, entry fs.DirEntry, r rule) bool {
	own, asked := s.rules[path]
	switch {
	case asked && entry.IsDir():
		if len(own.kinds) > 0 {
			own.kinds = slices.Concat(own.kinds, r.kinds)
		}
		s.apply(path, own)
		return true
	case asked, slices.Contains(s.skipped, path):
		return true
	case entry.Type() == fs.ModeSymlink:
		return true // it leads only to what is shown anyway
	case r.public && !isPublic(path, entry):
		return false
	case entry.IsDir():
		return s.keepsFolder(path, r)
	case secret.IsPrivateFile(path):
		return false
	case len(r.kinds) == 0:
		return true
	case slices.ContainsFunc(r.kinds, func(k *kind) bool { return k.includes(entry) }):
		return true
	}
	return r.inPackage && !secret.IsSecretName(entry.Name())
}

func (s *folderFilter) keepsFolder(dir string, r rule) bool {
	name := filepath.Base(dir)
	switch {
	case secret.IsPrivateFolder(name):
		return false
	case r.added:
		if name != "node_modules" && name != "site-packages" {
			s.apply(dir, r)
		}
		return true
	case len(r.kinds) == 0:
		if r.levels != 1 && !matches(name, installedTrees) {
			r.levels = max(r.levels-1, 0)
			s.apply(dir, r)
		}
		return true
	case slices.ContainsFunc(r.kinds, func(k *kind) bool { return matches(name, k.trees) }):
		return true
	case strings.HasPrefix(name, ".") || name == "node_modules" || s.seen > mostEntries:
		return s.leadsToAskedFor(dir) && s.apply(dir, rule{kinds: []*kind{{}}})
	}
	return s.apply(dir, r)
}

// isPublic is false for what only this user's identity opens. Root keeps
// that identity in the sandbox, and with it /etc/shadow and the host's keys.
func isPublic(path string, entry fs.DirEntry) bool {
	info, err := entry.Info()
	if err != nil {
		return true // it is gone
	}
	if info.IsDir() {
		return info.Mode().Perm()&0o005 == 0o005 || unix.Access(path, unix.X_OK) != nil
	}
	return info.Mode().Perm()&0o004 != 0 || unix.Access(path, unix.R_OK) != nil
}
