package acp

import (
	"context"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/base/text"
	"chock/internal/protocol"
)

// ask puts a question to the editor in the background, and sets t.withdraw.
func (t *thread) ask(conn protocol.Conn, q protocol.Question) {
	ctx, cancel := context.WithCancel(t.ctx)
	var asking sync.WaitGroup
	t.withdraw = func() {
		cancel()
		asking.Wait()
	}
	asking.Go(func() {
		defer cancel()
		answer := protocol.Answer{Name: t.requestPermission(ctx, q), By: "editor", Who: protocol.UserName()}
		if ctx.Err() == nil {
			conn.Answer(protocol.Reply{Question: q.ID, Answer: answer})
		}
	})
}

// requestPermission returns the name of the user's choice. An editor that fails to ask has said no.
func (t *thread) requestPermission(ctx context.Context, q protocol.Question) string {
	if q.Choices == nil { // ACP has no request for free text
		return "(They can answer only with their next message. End your reply with the question.)"
	}
	about := fenced("", strings.Join(q.Detail, "\n"))
	if q.HasDiff {
		about += fenced("diff", q.Diff)
	}
	id := sdk.ToolCallId("ask-" + q.ID)
	title := text.Line(q.Prompt)
	request := sdk.RequestPermissionRequest{
		SessionId: t.id,
		ToolCall: sdk.ToolCallUpdate{
			ToolCallId: id,
			Title:      sdk.PatchSet(title),
			Content:    sdk.PatchSet(content(about)),
		},
	}
	for i, choice := range q.Choices {
		option := sdk.PermissionOption{OptionId: sdk.PermissionOptionId(choice.Name), Name: choice.Meaning}
		switch {
		case i == 0:
			option.Kind = sdk.PermissionOptionKindRejectOnce
		case choice.Lasts():
			option.Kind = sdk.PermissionOptionKindAllowAlways
		default:
			option.Kind = sdk.PermissionOptionKindAllowOnce
		}
		request.Options = append(request.Options, option)
	}
	t.send(sdk.StartToolCall(id, title, sdk.WithStartStatus(sdk.ToolCallStatusPending)))
	response, err := t.editor.RequestPermission(ctx, request)
	name := q.Choices[0].Name
	if chosen := response.Outcome.Selected; err == nil && chosen != nil && q.Offers(string(chosen.OptionId)) {
		name = string(chosen.OptionId)
	}
	t.send(ended(id, "", name == q.Choices[0].Name))
	return name
}
