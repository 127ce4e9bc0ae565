package tool

import (
	"cmp"
	"context"

	"chock/internal/sandbox/fileop"
)

var listDirectory = define[listArgs]("list_directory",
	"List the entries of one directory.",
	`{"type":"object","properties":{"path":{"type":"string"}}}`)

type listArgs struct{ Path string }

func (a listArgs) subject() string { return cmp.Or(a.Path, ".") }

func (a listArgs) run(ctx context.Context, b *Executor) (Result, error) {
	path := b.locate(a.Path)
	return b.runFileOp(ctx, path, fileop.Request{List: &fileop.List{Path: path}})
}
