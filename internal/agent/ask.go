package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/text"
)

// ask gets the model's next reply into the log, and returns its calls.
func (a *Agent) ask(ctx context.Context, nudge []sessionlog.Body) ([]chat.Call, error) {
	if err := a.withinBudget(ctx); err != nil {
		return nil, err
	}
	if err := a.compactIfFull(ctx); err != nil {
		return nil, err
	}
	news, err := a.News(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.Log(append(a.notices(news), nudge...)...); err != nil {
		return nil, err
	}
	for squeezes := 0; ; squeezes++ {
		a.Screen.Doing("waiting for the model")
		req := a.State.Request()
		reply, err := a.request(ctx, req, a.Screen.Text)
		switch {
		case err == nil:
			return a.record(req, reply)
		case errors.Is(err, chat.ErrTooLong):
			err = a.squeeze(ctx, squeezes, err)
		case errors.Is(err, chat.ErrRejected) && a.State.sendsPrivate():
			err = a.Log(sessionlog.ReasoningDropped{Cause: err.Error()})
		case Billable(reply, err):
			if err := a.Log(a.usage(turnPurpose, req, reply)); err != nil {
				return nil, err
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

func (a *Agent) request(ctx context.Context, req chat.Request, onText func(string)) (chat.Reply, error) {
	if err := a.withinBudget(ctx); err != nil {
		return chat.Reply{}, err
	}
	return a.Model.Reply(ctx, req, chat.Stream{Text: onText, Retry: func(attempt, of int, wait time.Duration, cause string) error {
		return a.Log(sessionlog.ModelRetry{Attempt: attempt, Of: of, WaitMS: wait.Milliseconds(), Cause: cause})
	}})
}

// What a request was for.
const (
	turnPurpose    = "turn"
	summaryPurpose = "summary"
)

func (a *Agent) usage(purpose string, req chat.Request, reply chat.Reply) sessionlog.ModelUsage {
	u := Bill(a.Model, req.Tokens(), reply)
	u.Origin, u.Purpose = a.State.Setup.Origin, purpose
	return u
}

func (a *Agent) record(req chat.Request, reply chat.Reply) ([]chat.Call, error) {
	// Results find their calls by id, and servers repeat ids or send none.
	used := maps.Clone(a.State.callIDs)
	if used == nil {
		used = map[string]bool{}
	}
	reply.Parts = slices.Clone(reply.Parts)
	for i, p := range reply.Parts {
		if p.Call != nil {
			call := *p.Call
			call.ID = chat.UniqueID(call.ID, used)
			reply.Parts[i].Call = &call
		}
	}
	message := sessionlog.AssistantMessage{Origin: a.State.Setup.Origin, Reply: reply}
	if err := a.Log(message, a.usage(turnPurpose, req, reply)); err != nil {
		return nil, err
	}
	calls := chat.Calls(reply.Parts)
	switch {
	case reply.Refusal != nil:
		return nil, refusal(reply)
	case len(calls) == 0 && text.Blank(chat.Text(reply.Parts)):
		return nil, ErrEmptyReply
	}
	return calls, nil
}

func refusal(reply chat.Reply) error {
	r := reply.Refusal
	return fmt.Errorf("%w (%s): %s", ErrRefused, text.Brief(r.Category, 80), cmp.Or(text.Brief(r.Explanation, 600), "it gave no explanation"))
}
