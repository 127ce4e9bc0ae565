package tool

import (
	"context"
	"slices"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/protocol"
	"chock/internal/sandbox/fileop"
)

// maxPreview keeps a diff quick, as its time can grow with the square of its size.
const maxPreview = 256 << 10

// patch has a hunk header with line numbers only if the two are whole files.
func patch(before, after string, whole bool) string {
	lines := func(s string) string {
		s = text.Clean([]byte(text.Head(s, maxPreview)))
		if s == "" {
			return s
		}
		return strings.TrimSuffix(s, "\n") + "\n"
	}
	var out strings.Builder
	for i, line := range slices.Collect(strings.Lines(udiff.Unified("", "", lines(before), lines(after)))) {
		if !whole && strings.HasPrefix(line, "@@") {
			line = "@@\n"
		}
		if i >= 2 {
			out.WriteString(line)
		}
	}
	if max(len(before), len(after)) > maxPreview {
		out.WriteString("\\ only the first " + text.Size(maxPreview) + " are shown\n")
	}
	return out.String()
}

// Display describes a call for a client.
func Display(call chat.Call) protocol.Call {
	return protocol.Call{ID: call.ID, Name: call.Name, Script: script(call), Hunks: preview(call)}
}

// preview returns the hunks of what a call writes, as far as its arguments tell, or "".
func preview(call chat.Call) string {
	inv, _ := Set{editFile, writeFile}.parse(call)
	switch a := inv.(type) {
	case editArgs:
		return a.hunks()
	case writeArgs:
		return patch("", a.Content, true)
	}
	return ""
}

// script returns the script of a call that hands one to a shell, or "".
func script(call chat.Call) string {
	inv, _ := Set{runCommand}.parse(call)
	c, _ := inv.(command)
	if args := c.argv(); len(args) == 3 && args[1] == "-c" && (args[0] == "sh" || args[0] == "bash") && !c.Background {
		return args[2]
	}
	return ""
}

func (a editArgs) diff(context.Context, *Executor) string { return a.hunks() }

func (a editArgs) hunks() string {
	changes, _ := a.changes() // a malformed call changes nothing
	var all strings.Builder
	for _, change := range changes {
		all.WriteString(patch(change.Old, change.New, false))
	}
	return all.String()
}

func (a writeArgs) diff(ctx context.Context, b *Executor) string {
	var before string
	if path := b.locate(a.Path); b.Ready(ctx) == nil {
		if old, _ := b.runFileOp(ctx, path,
			fileop.Request{Fetch: &fileop.Fetch{Path: path, Limit: fileop.MaxEdit}}); old.Image != nil {
			before = string(old.Image.Data)
		}
	}
	return patch(before, a.Content, true)
}
