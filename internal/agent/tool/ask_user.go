package tool

import (
	"context"
	"fmt"
	"strings"

	"chock/internal/base/text"
	"chock/internal/protocol"
)

var askUser = define[question]("ask_user",
	"Ask the person, only if the task cannot go on without their choice. An answer grants no permission.",
	`{"type":"object","properties":{"question":{"type":"string"}},"required":["question"]}`)

type question struct{ Question string }

func (q question) subject() string { return q.Question }

func (q question) run(ctx context.Context, b *Executor) (Result, error) {
	const carryOn = " Choose what seems best, and say in your last message what you chose."
	switch {
	case text.Blank(q.Question):
		return Result{}, callError("The question is empty.")
	case !b.Gate.Attended():
		return Result{Text: "Nobody is there to answer." + carryOn}, nil
	}
	answer, err := b.Gate.Approver.Ask(ctx, protocol.Question{Prompt: text.Cut(strings.TrimSpace(q.Question), 4000)})
	if answer.Name == "" {
		return Result{Text: "The person gave no answer." + carryOn}, err
	}
	return Result{
		Text: fmt.Sprintf("The person (%s) answered, which changes no rule:\n%s", answer.Who, answer.Name),
	}, err
}
