package tool

import (
	"context"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

var setTitle = define[titleArgs]("set_title", "Name this session in a few words.",
	`{"type":"object","properties":{"title":{"type":"string"}},"required":["title"]}`)

type titleArgs struct{ Title string }

func (a titleArgs) subject() string { return a.Title }

func (a titleArgs) run(_ context.Context, b *Executor) (Result, error) {
	title := text.Flatten(a.Title, 100)
	if title == "" {
		return Result{}, callError("The title is empty.")
	}
	return Result{Text: "The title is now: " + title}, b.Gate.Log(sessionlog.SessionTitle{Title: title})
}
