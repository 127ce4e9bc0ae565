package fileop

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/text"
)

// List names the entries of a directory.
type List struct{ Path string }

func (l List) do() (Result, error) {
	entries, err := os.ReadDir(l.Path)
	if err != nil {
		return Result{}, err
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		} else if entry.Type()&fs.ModeSymlink != 0 {
			target, _ := os.Readlink(filepath.Join(l.Path, name))
			name += " -> " + target
		}
		names = append(names, name)
	}
	return listing(names, l.Path+" is empty."), nil
}

// Glob finds the files below Path whose path from there matches Pattern.
type Glob struct{ Pattern, Path string }

func (g Glob) do() (Result, error) {
	pattern, err := newPattern(g.Pattern)
	if err != nil {
		return Result{}, err
	}
	var mu sync.Mutex
	var found []string
	w := walker{spelled: spelledOut(g.Pattern)}
	err = w.walk(startOf(g.Path, g.Pattern), func() visitor {
		return func(path string, _ fs.FileMode) {
			if pattern.matches(below(g.Path, path)) {
				mu.Lock()
				defer mu.Unlock()
				found = append(found, path)
			}
		}
	})
	slices.Sort(found)
	return listing(found, "No files match. Ignored files are left out, and only ** crosses directories."), err
}

func below(dir, path string) string {
	return strings.TrimPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func listing(names []string, ifNone string) Result {
	if len(names) == 0 {
		return Result{Text: ifNone}
	}
	var b strings.Builder
	for i, name := range names {
		name = text.Line(name)
		if b.Len()+len(name) > pageRoom {
			fmt.Fprintf(&b, "[%d more not shown. Ask for less.]\n", len(names)-i)
			break
		}
		b.WriteString(name + "\n")
	}
	return Result{Text: b.String()}
}
