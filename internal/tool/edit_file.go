package tool

import (
	"context"

	"chock/internal/fileop"
)

var editFile = define[editArgs]("edit_file",
	"Replace old_text with new_text in a file. old_text must occur exactly once, so include enough lines, without line numbers.",
	`{"type":"object","properties":{
		"path":{"type":"string"},
		"old_text":{"type":"string"},
		"new_text":{"type":"string"},
		"replace_all":{"type":"boolean","description":"Replace every occurrence"}
	},"required":["path","old_text","new_text"]}`)

type editArgs struct {
	Path string
	Old  string `json:"old_text"`
	New  string `json:"new_text"`
	All  bool   `json:"replace_all"`
}

func (a editArgs) subject() string { return a.Path }

func (a editArgs) run(ctx context.Context, b *Box) (Result, error) {
	path, err := inProject(b.Root, a.Path)
	if err != nil {
		return Result{}, err
	}
	return b.operate(ctx, path, fileop.Request{Edit: &fileop.Edit{Path: path, Old: a.Old, New: a.New, All: a.All, Known: b.Known.versions[path]}})
}
