package tool

import (
	"context"
	"fmt"

	"chock/internal/sandbox/fileop"
)

var readFile = define[readArgs]("read_file",
	"Read a text file as numbered lines, in pages if it is long.",
	`{"type":"object","properties":{
		"path":{"type":"string"},
		"offset":{"type":"integer","description":"First line, from 1"},
		"limit":{"type":"integer","description":"Most lines"}
	},"required":["path"]}`)

type readArgs struct {
	Path          string
	Offset, Limit int
}

func (a readArgs) subject() string {
	if a.Offset > 1 {
		return fmt.Sprintf("%s from line %d", a.Path, a.Offset)
	}
	return a.Path
}

func (a readArgs) run(ctx context.Context, b *Executor) (Result, error) {
	path := b.locate(a.Path)
	return b.runFileOp(ctx, path, fileop.Request{Read: &fileop.Read{Path: path, Offset: a.Offset, Limit: a.Limit}})
}
