package tool

import (
	"context"

	"chock/internal/sandbox/fileop"
)

var writeFile = define[writeArgs]("write_file",
	"Create a file, with its directories, or replace one whole.",
	`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`)

type writeArgs struct{ Path, Content string }

func (a writeArgs) subject() string { return a.Path }

func (a writeArgs) run(ctx context.Context, b *Executor) (Result, error) {
	path := b.locate(a.Path)
	return b.runFileOp(ctx, path,
		fileop.Request{Write: &fileop.Write{Path: path, Content: a.Content, Known: b.Known.versions[path]}})
}
