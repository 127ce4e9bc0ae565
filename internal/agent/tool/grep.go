package tool

import (
	"context"

	"chock/internal/sandbox/fileop"
)

var grep = define[grepArgs]("grep",
	"Search lines with a regular expression (RE2). Skips binaries and what git ignores.",
	`{"type":"object","properties":{
		"pattern":{"type":"string"},
		"path":{"type":"string","description":"File or directory"},
		"glob":{"type":"string","description":"Such as *.go"},
		"ignore_case":{"type":"boolean"},
		"context":{"type":"integer","description":"Lines around each match"}
	},"required":["pattern"]}`)

type grepArgs struct {
	Pattern, Path, Glob string
	IgnoreCase          bool `json:"ignore_case"`
	Context             int
}

func (a grepArgs) subject() string { return searchOptions(a.Pattern, a.Path) }

func (a grepArgs) run(ctx context.Context, b *Executor) (Result, error) {
	a.Path = b.locate(a.Path)
	return b.runFileOp(ctx, a.Path, fileop.Request{Grep: new(fileop.Grep(a))})
}
