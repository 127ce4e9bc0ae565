package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// requestReply gets the model's next reply into the log, and returns its calls.
func (a *Agent) requestReply(ctx context.Context, nudge []sessionlog.Body) ([]chat.Call, error) {
	if err := a.withinBudget(ctx); err != nil {
		return nil, err
	}
	if err := a.compactIfFull(ctx); err != nil {
		return nil, err
	}
	news, err := a.Notices(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.Log(append(a.notices(news), nudge...)...); err != nil {
		return nil, err
	}
	for squeezes := 0; ; squeezes++ {
		a.Screen.Activity("waiting for the model")
		req := a.State.Request()
		reply, err := a.request(ctx, turnPurpose, req, a.Screen.Text)
		if errors.Is(err, chat.ErrRejected) {
			reply, err = a.withoutRejected(ctx, err)
		}
		switch {
		case err == nil:
			return a.record(ctx, req, reply)
		case errors.Is(err, chat.ErrTooLong):
			err = a.compactIfNeeded(ctx, squeezes, err)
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

func (a *Agent) request(
	ctx context.Context, purpose string, req chat.Request, onText func(string),
) (chat.Reply, error) {
	if err := a.withinBudget(ctx); err != nil {
		return chat.Reply{}, err
	}
	var spent float64
	if a.Admit != nil {
		most := func() float64 { return MostCost(a.Model, req.Tokens(), req.MaxOutput) }
		settle, err := a.Admit(ctx, req.Model, most)
		if err != nil {
			return chat.Reply{}, err
		}
		defer func() { settle(spent) }()
	}
	reply, err := a.Model.Reply(ctx, req, chat.Stream{
		Text: onText,
		Retry: func(attempt, of int, wait time.Duration, cause string) error {
			return a.Log(sessionlog.ModelRetry{Attempt: attempt, Of: of, WaitMS: wait.Milliseconds(), Cause: cause})
		},
		Broke: func(partial chat.Reply) error {
			usage := a.usage(purpose, req, partial)
			spent += usage.Charged()
			if err := a.Log(usage); err != nil {
				return err
			}
			return a.withinBudget(ctx)
		},
	})
	if Billable(reply, err) {
		spent += a.usage(purpose, req, reply).Charged()
	}
	return reply, err
}

// What a request was for.
const (
	turnPurpose    = "turn"
	summaryPurpose = "summary"
)

func (a *Agent) usage(purpose string, req chat.Request, reply chat.Reply) sessionlog.ModelUsage {
	u := Bill(a.Model, req.Tokens(), reply)
	u.Origin = a.State.Setup.Origin
	u.Purpose = purpose
	return u
}

// record logs a reply, and with it the start of its first calls, which spares the turn a wait for the disk.
func (a *Agent) record(ctx context.Context, req chat.Request, reply chat.Reply) ([]chat.Call, error) {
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
	events := []sessionlog.Body{message, a.usage(turnPurpose, req, reply)}
	calls := chat.Calls(reply.Parts)
	goesOn := len(calls) > 0 && reply.Refusal == nil && ctx.Err() == nil
	if goesOn {
		events = append(events, a.starts(calls)...)
	}
	if err := a.Log(events...); err != nil {
		return nil, err
	}
	switch {
	case goesOn:
	case reply.Refusal != nil:
		return nil, refusal(reply)
	case len(calls) > 0:
		return nil, context.Cause(ctx)
	case endingOf(reply, nil) == empty && !a.State.hasWorked():
		return nil, ErrEmptyReply
	}
	return calls, nil
}

func refusal(reply chat.Reply) error {
	r := reply.Refusal
	return fmt.Errorf("%w (%s): %s",
		ErrRefused, text.Truncate(r.Category, 80), cmp.Or(text.Truncate(r.Explanation, 600), "it gave no explanation"))
}
