package fileop

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// pattern is a glob in each way that it can be read, since real names hold brackets and braces: app/[slug]/*.tsx.
type pattern []string

var (
	literalBrackets = strings.NewReplacer("[", `\[`, "]", `\]`)
	literalBraces   = strings.NewReplacer("{", `\{`, "}", `\}`)
)

func newPattern(glob string) (pattern, error) {
	glob = strings.TrimPrefix(glob, "./")
	if !doublestar.ValidatePattern(glob) && !strings.Contains(glob, "[[") {
		return nil, fmt.Errorf("%q is not a valid glob; check its brackets and braces", glob)
	}
	brackets := literalBrackets.Replace(glob)
	readings := slices.Compact([]string{glob, brackets, literalBraces.Replace(brackets)})
	return slices.DeleteFunc(readings, func(reading string) bool { return !doublestar.ValidatePattern(reading) }), nil
}

func (p pattern) matches(name string) bool {
	return slices.ContainsFunc(p, func(reading string) bool { return doublestar.MatchUnvalidated(reading, name) })
}

// spelledOut returns the names that a glob gives whole, alone or as alternatives.
func spelledOut(glob string) []string {
	return append(strings.Split(glob, "/"),
		strings.FieldsFunc(glob, func(r rune) bool { return strings.ContainsRune("/{,}", r) })...)
}

// startOf returns the deepest folder below dir that a glob spells out from its start.
func startOf(dir, glob string) string {
	names := strings.Split(strings.TrimPrefix(glob, "./"), "/")
	for _, name := range names[:len(names)-1] {
		if name == ".." || strings.ContainsAny(name, `*?[{\`) {
			break
		}
		if info, err := os.Stat(path.Join(dir, name)); err != nil || !info.IsDir() {
			break
		}
		dir = path.Join(dir, name)
	}
	return dir
}
