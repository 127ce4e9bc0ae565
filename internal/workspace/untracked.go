package workspace

import (
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// untrackedEntries is what git does not track in one of the project's folders.
type untrackedEntries struct {
	dir     string
	entries []fs.DirEntry
	// whole is false if the folder has more entries than were read.
	whole bool
}

// listUntracked reads the project's folders on every core, since a start waits for it.
func (p *Project) listUntracked() []untrackedEntries {
	all := make([]untrackedEntries, len(p.dirs))
	var reading sync.WaitGroup
	readers := runtime.GOMAXPROCS(0)
	for first := range readers {
		reading.Go(func() {
			for i := first; i < len(all); i += readers {
				all[i] = p.untrackedIn(p.dirs[i])
			}
		})
	}
	reading.Wait()
	return all
}

func (p *Project) untrackedIn(dir string) untrackedEntries {
	prefix, files := p.filesBelow(dir)
	entries, whole := readSome(filepath.Join(p.Root, dir), len(files)+mostBeside)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		// Nearly every entry is a tracked file, which this finds without joining a path.
		_, isFile := slices.BinarySearchFunc(files, entry.Name(),
			func(file, name string) int { return strings.Compare(file[len(prefix):], name) })
		return isFile || entry.Name() == ".git" || p.tracks(path.Join(dir, entry.Name()))
	})
	return untrackedEntries{dir, slices.Clone(entries), whole}
}

// filesBelow returns the project's files that lie below a folder, and the text that they all start with.
func (p *Project) filesBelow(dir string) (prefix string, files []string) {
	if dir == "." {
		return "", p.files
	}
	first, _ := slices.BinarySearch(p.files, dir+"/")
	end, _ := slices.BinarySearch(p.files, dir+"0") // the character after the slash
	return dir + "/", p.files[first:end]
}
