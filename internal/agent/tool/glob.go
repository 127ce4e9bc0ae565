package tool

import (
	"context"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chock/internal/sandbox/fileop"
)

var glob = define[globArgs]("glob",
	"Find files by pattern, such as **/*_test.go. Skips what git ignores, unless it is named.",
	`{"type":"object","properties":{
		"pattern":{"type":"string"},
		"path":{"type":"string","description":"Directory"}
	},"required":["pattern"]}`)

// outerStarts begin a pattern that names its own folder, outside the project.
var outerStarts = []string{"", "~", ".."}

type globArgs struct{ Pattern, Path string }

func (a globArgs) subject() string { return searchOptions(a.Pattern, a.Path) }

func searchOptions(pattern, path string) string {
	if path == "" || path == "." {
		return pattern
	}
	return pattern + " in " + path
}

func (a globArgs) run(ctx context.Context, b *Executor) (Result, error) {
	if rest, absolute := strings.CutPrefix(a.Pattern, b.Root+"/"); absolute {
		a.Pattern = rest
		a.Path = ""
	} else if first, _, _ := strings.Cut(a.Pattern, "/"); a.Pattern != "" && slices.Contains(outerStarts, first) {
		a.Path, a.Pattern = doublestar.SplitPattern(a.Pattern)
	}
	path := b.locate(a.Path)
	return b.runFileOp(ctx, path, fileop.Request{Glob: &fileop.Glob{Pattern: a.Pattern, Path: path}})
}
