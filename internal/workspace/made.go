package workspace

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/workspace/toolmade"
)

// Made is a file or a folder outside git that a tool made.
type Made struct {
	Path  string
	Kind  toolmade.Kind
	IsDir bool
	// link is the text of a link to another such path, as libfoo.so is to libfoo.so.1.
	link string
	size int64
}

// The search is bounded, so that a start takes no longer in a project with more ignored files.
const (
	// mostBeside is how many entries are read beyond the project's own, in a folder that git tracks.
	mostBeside = 4000
	// mostInside is how many are read in a folder that it does not, with all that is below.
	mostInside = 400
	// mostFolders is how many of those below such a folder are searched for a marker, and deepest how far down.
	mostFolders, deepest = 48, 4
	// mostOpened is how many files are opened in all.
	mostOpened = 3000
)

// usualPlaces are tried in a folder that has too many entries to read.
var usualPlaces = []string{"node_modules", ".venv", "venv", "env", "vendor", "target", "build"}

// finder sorts the paths that git does not track into those that a tool made and the rest.
type finder struct {
	p    *Project
	made []Made
	// links wait until all that they could lead to is known.
	links []string
	// others are the paths beside the tracked ones that are not wholly a tool's. Folders end in a slash.
	others []string
	opened int
}

// findMade fills in Made, Dependencies and others. It asks git only if it finds something that must be ignored to
// count.
func (sv surveyor) findMade() {
	p := sv.p
	f := &finder{p: p}
	if p.plain {
		for _, rel := range p.withheld {
			if info, err := os.Lstat(filepath.Join(p.Root, rel)); err == nil {
				f.top(rel, info.Mode().Type())
			}
		}
	} else {
		for _, listed := range p.listUntracked() {
			f.beside(listed)
		}
	}
	f.followLinks()
	p.Made = f.withoutWork()
	p.others = f.others
	slices.SortFunc(p.Made, func(a, b Made) int { return strings.Compare(a.Path, b.Path) })
	for _, m := range p.Made {
		if m.Kind == toolmade.Dependency && m.IsDir {
			p.Dependencies = append(p.Dependencies, m.Path)
		}
	}
}

// readSome lists a real folder in order. Whole is false if it has more than most entries.
func readSome(dir string, most int) (entries []fs.DirEntry, whole bool) {
	opened, err := openFolder(dir)
	if err != nil {
		return nil, true
	}
	defer opened.Close()
	entries, _ = opened.ReadDir(most + 1) // what cannot be read stays out
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, len(entries) <= most
}

// beside looks at what git does not track in one of its folders.
func (f *finder) beside(listed untrackedEntries) {
	p := f.p
	dir := listed.dir
	if len(listed.entries) == 0 {
		return
	}
	// A link in place of a tracked folder could lead anywhere.
	if resolved, _ := filepath.EvalSymlinks(filepath.Join(p.Root, dir)); resolved != filepath.Join(p.Root, dir) {
		return
	}
	for _, entry := range listed.entries {
		f.top(path.Join(dir, entry.Name()), entry.Type())
	}
	if listed.whole {
		return
	}
	for _, name := range usualPlaces {
		wasRead := slices.ContainsFunc(listed.entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
		if rel := path.Join(dir, name); !wasRead && !p.tracks(rel) && isFolder(p.Root, rel) {
			f.top(rel, fs.ModeDir)
		}
	}
}

// top sorts a path whose folder is the project's own.
func (f *finder) top(rel string, mode fs.FileMode) {
	switch {
	case isLitter(rel):
	case !mode.IsDir():
		if !f.file(rel, mode) {
			f.others = append(f.others, rel)
		}
	case !f.search(rel):
		f.others = append(f.others, rel+"/")
	}
}

// search looks for what tools made in an untracked folder, level by level. It reports whether that is all there is.
func (f *finder) search(top string) (all bool) {
	all = true
	left := mostInside
	var files []string
	queue := []string{top}
	for visited := 0; visited < len(queue) && visited < mostFolders; visited++ {
		dir := queue[visited]
		whole := filepath.Join(f.p.Root, dir)
		if kind := toolmade.Folder(whole); kind != toolmade.Unknown {
			f.made = append(f.made, Made{Path: dir, Kind: kind, IsDir: true})
			continue
		}
		entries, fits := readSome(whole, left)
		isTooDeep := strings.Count(strings.TrimPrefix(dir, top), "/") == deepest
		if !fits || isTooDeep || exists(whole+"/.git") || secret.IsPrivateFolder(path.Base(dir)) {
			all = false
			left -= len(entries) / 2 // so that many large folders cost no more than a few
			continue
		}
		left -= len(entries)
		for _, entry := range entries {
			switch rel := path.Join(dir, entry.Name()); {
			case isLitter(rel):
			case entry.IsDir():
				queue = append(queue, rel)
			default:
				files = append(files, rel)
			}
		}
	}
	return f.files(files) && all && len(queue) <= mostFolders
}

// files sorts the files of an untracked folder, and reports whether tools made them all.
func (f *finder) files(files []string) (all bool) {
	all = true
	first := len(f.made)
	var empty []string
	for _, rel := range files {
		info, err := os.Lstat(filepath.Join(f.p.Root, rel))
		switch {
		case err != nil:
		case path.Base(rel) == "__init__.py" && info.Mode().IsRegular() && info.Size() == 0:
			empty = append(empty, rel)
		case !f.file(rel, info.Mode().Type()):
			all = false
		}
	}
	for _, rel := range empty { // it makes a package of the generated code beside it
		if slices.ContainsFunc(f.made[first:], func(m Made) bool { return text.Within(m.Path, path.Dir(rel)) }) {
			f.made = append(f.made, Made{Path: rel, Kind: toolmade.Generated})
		}
	}
	return all
}

// file notes a file if a tool made it, and reports whether one did.
func (f *finder) file(rel string, mode fs.FileMode) bool {
	if mode == fs.ModeSymlink {
		f.links = append(f.links, rel)
	}
	whole := filepath.Join(f.p.Root, rel)
	if !mode.IsRegular() || f.opened == mostOpened || !toolmade.Possible(whole) {
		return false
	}
	f.opened++
	kind := toolmade.File(whole)
	if kind == toolmade.Unknown {
		return false
	}
	info, err := os.Lstat(whole)
	if err == nil {
		f.made = append(f.made, Made{Path: rel, Kind: kind, size: info.Size()})
	}
	return err == nil
}

// followLinks adds the links that lead to something that a tool made.
func (f *finder) followLinks() {
	for _, rel := range f.links {
		target := f.p.surveyor().linked(rel)
		i := slices.IndexFunc(f.made, func(m Made) bool { return m.link == "" && text.Within(target, m.Path) })
		link, err := os.Readlink(filepath.Join(f.p.Root, rel))
		if i >= 0 && err == nil {
			f.made = append(f.made, Made{Path: rel, Kind: f.made[i].Kind, link: link})
		}
	}
}

// mayBeWork reports whether a path could be uncommitted work, as a new generated file or vendored code is until git
// ignores it.
func (p *Project) mayBeWork(m Made) bool {
	isVendored := m.Kind == toolmade.Dependency && slices.Contains(strings.Split(m.Path, "/"), "vendor")
	return !m.IsDir || isVendored || m.Kind == toolmade.Build && toolmade.MayBeWritten(filepath.Join(p.Root, m.Path))
}

func (f *finder) withoutWork() []Made {
	var doubtful []string
	for _, m := range f.made {
		if f.p.mayBeWork(m) {
			doubtful = append(doubtful, m.Path)
		}
	}
	ignored := f.p.ignoredAmong(doubtful)
	return slices.DeleteFunc(f.made, func(m Made) bool { return f.p.mayBeWork(m) && !ignored[m.Path] })
}

// ignoredAmong returns those of some untracked paths that git ignores. If git cannot say, there are none.
func (p *Project) ignoredAmong(paths []string) map[string]bool {
	ignored := map[string]bool{}
	if p.plain { // only what is withheld is ever asked about
		for _, rel := range paths {
			ignored[rel] = true
		}
		return ignored
	}
	var own strings.Builder
	inner := map[submodule][]string{}
	for _, rel := range paths {
		i := slices.IndexFunc(p.submodules, func(s submodule) bool { return strings.HasPrefix(rel, s.path+"/") })
		if i < 0 {
			own.WriteString("./" + rel + "\x00") // it takes no literal pathspecs
		} else {
			sub := p.submodules[i]
			inner[sub] = append(inner[sub], strings.TrimPrefix(rel, sub.path+"/"))
		}
	}
	for sub, paths := range inner {
		for rel := range sub.project.ignoredAmong(paths) {
			ignored[sub.path+"/"+rel] = true
		}
	}
	if own.Len() > 0 {
		// It exits with 1 if none is ignored.
		out, _ := p.WithPatterns().Input(own.String(), "check-ignore", "--no-index", "-z", "--stdin")
		for _, rel := range git.SplitZ(out) {
			ignored[strings.TrimPrefix(rel, "./")] = true
		}
	}
	return ignored
}

// litter holds the names of what editors, interpreters and agents leave about, which no build reads.
var litter = []string{
	"__pycache__", ".DS_Store", ".idea", ".vscode", ".claude", ".codex", "CLAUDE.local.md", ".envrc", AdoptedDir,
}

func isLitter(rel string) bool {
	return slices.Contains(litter, path.Base(rel)) || strings.HasSuffix(rel, "~") ||
		slices.Contains([]string{".pyc", ".swp", ".swo", ".iml"}, path.Ext(rel))
}
