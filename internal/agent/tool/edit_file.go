package tool

import (
	"context"

	"chock/internal/sandbox/fileop"
)

var editFile = define[editArgs]("edit_file",
	"Replace text in a file. Each old_text must occur exactly once, so include enough lines, without line numbers. "+
		"For several changes give edits, which apply in order, all or none.",
	`{"type":"object","properties":{
		"path":{"type":"string"},
		"old_text":{"type":"string"},
		"new_text":{"type":"string"},
		"replace_all":{"type":"boolean"},
		"edits":{"type":"array","items":{"type":"object","properties":{
			"old_text":{"type":"string"},"new_text":{"type":"string"},"replace_all":{"type":"boolean"}
		},"required":["old_text","new_text"]}}
	},"required":["path"]}`)

// mostEdits bounds the edits of one call, since each reads the whole file.
const mostEdits = 200

type oneEdit struct {
	Old string `json:"old_text"`
	// New is nil if it was left out, which must not pass for a deletion.
	New *string `json:"new_text"`
	All bool    `json:"replace_all"`
}

type editArgs struct {
	Path string
	oneEdit
	Edits []oneEdit
}

func (a editArgs) subject() string { return a.Path }

// changes returns the edits, whichever way they were given.
func (a editArgs) changes() ([]fileop.Change, error) {
	edits := a.Edits
	switch {
	case len(edits) > mostEdits:
		return nil, callErrorf("One call takes at most %d edits, %s.", mostEdits, notRun)
	case len(edits) > 0 && (a.Old != "" || a.New != nil && *a.New != ""):
		return nil, callError("Both edits and old_text or new_text are given, " + notRun +
			". Put every change in edits.")
	case len(edits) > 0:
	case a.New == nil:
		return nil, callError(`The argument "new_text" is missing, ` + notRun +
			`. Give old_text and new_text, or edits.`)
	default:
		edits = []oneEdit{a.oneEdit}
	}
	changes := make([]fileop.Change, len(edits))
	for i, edit := range edits {
		changes[i] = fileop.Change{Old: edit.Old, New: *edit.New, All: edit.All || a.All}
	}
	return changes, nil
}

func (a editArgs) run(ctx context.Context, b *Executor) (Result, error) {
	changes, err := a.changes()
	if err != nil {
		return Result{}, err
	}
	path := b.locate(a.Path)
	return b.runFileOp(ctx, path,
		fileop.Request{Edit: &fileop.Edit{Path: path, Changes: changes, Known: b.Known.versions[path]}})
}
