package fileop

import (
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"chock/internal/ignore"
)

// visitor is given files by one goroutine, so it may keep buffers.
type visitor func(path string, kind fs.FileMode)

// walk visits, in parallel, each file at or below root that git would not
// ignore. Root itself is always entered, and links below it never are.
func walk(root string, newVisitor func() visitor) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		newVisitor()(root, info.Mode().Type())
		return nil
	}
	w := walker{batches: make(chan []file, 64)}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			visit := newVisitor()
			for batch := range w.batches {
				for _, f := range batch {
					visit(f.path, f.kind)
				}
			}
		})
	}
	w.descend(root, rulesAbove(root))
	close(w.batches)
	workers.Wait()
	return nil
}

type file struct {
	path string
	kind fs.FileMode
}

type walker struct{ batches chan []file }

func rulesAbove(dir string) ignore.Rules {
	if path.IsAbs(dir) {
		return nil
	}
	if dir == "." {
		return ignore.Rules{}.With(".", ".git/info/exclude")
	}
	parent := path.Dir(dir)
	return rulesAbove(parent).With(parent, path.Join(parent, ".gitignore"))
}

func (w walker) descend(dir string, rules ignore.Rules) {
	entries, _ := os.ReadDir(dir) // an unreadable folder hides only itself
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }) {
		rules = rules.With(dir, path.Join(dir, ".gitignore"))
	}
	var files []file
	for _, entry := range entries {
		child := strings.TrimPrefix(dir+"/"+entry.Name(), "./")
		switch {
		case entry.Name() == ".git" || rules.Match(child, entry.IsDir()):
		case entry.IsDir():
			w.descend(child, rules)
		default:
			files = append(files, file{child, entry.Type()})
		}
	}
	for batch := range slices.Chunk(files, 32) {
		w.batches <- batch
	}
}
