package tool

import (
	"context"
	"fmt"

	"chock/internal/fileop"
)

var readFile = define[readArgs]("read_file",
	"Read a text file as numbered lines. A long file comes in pages, and the result says where the next one starts.",
	`{"type":"object","properties":{
		"path":{"type":"string"},
		"offset":{"type":"integer","description":"First line to show, from 1"},
		"limit":{"type":"integer","description":"Most lines to show"}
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

func (a readArgs) run(ctx context.Context, b *Box) (Result, error) {
	path, err := b.readable(a.Path)
	if err != nil {
		return Result{}, err
	}
	return b.operate(ctx, path, fileop.Request{Read: &fileop.Read{Path: path, Offset: a.Offset, Limit: a.Limit}})
}
