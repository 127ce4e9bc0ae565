package tool

import (
	"context"
	"errors"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/policy"
)

var requestAction = define[request]("request_action",
	"Have your commits approved now. Seldom needed: the person is asked when you end.",
	`{"type":"object","properties":{"action":{"type":"string","enum":["`+policy.WorkspaceApply+
		`"]},"reason":{"type":"string"}},"required":["action","reason"]}`)

type request struct{ Action, Reason string }

func (r request) subject() string { return r.Action }

func (r request) run(ctx context.Context, b *Executor) (Result, error) {
	if r.Action != policy.WorkspaceApply {
		return Result{}, callErrorf("Only %s can be requested. Any other action is decided when you try it.",
			policy.WorkspaceApply)
	}
	message, err := b.Offer(ctx, text.Flatten(r.Reason, 300))
	if _, fromGit := errors.AsType[*git.Error](err); fromGit {
		return Result{}, callErrorf("Nothing was stored: %v.", err)
	}
	return Result{Text: message}, err
}
