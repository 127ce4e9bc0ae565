package approval

import (
	"context"
	"errors"

	"chock/internal/base/text"
	"chock/internal/protocol"
)

// Opinion is a reviewer's answer.
type Opinion struct {
	Allow  bool
	Reason string
}

// Check implements tool.Answer.
func (Opinion) Check() error { return nil }

// review asks the reviewer. Its failure is a no.
func (g *Gate) review(ctx context.Context, q Question, rule string) error {
	opinion := Opinion{}
	err := errors.New("this run has no model")
	if g.Reviewer != nil {
		opinion, err = g.Reviewer(ctx, q)
	}
	switch reason := text.Flatten(opinion.Reason, 400); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		reason = "it failed: " + text.Flatten(err.Error(), 400)
		return g.logAnswer(q, protocol.No.Name, "reviewer", reason, rule+" asks a reviewer, and "+reason)
	case !opinion.Allow:
		return g.logAnswer(q, protocol.No.Name, "reviewer", reason, rule+" asks a reviewer, which said no: "+reason)
	}
	return g.logAnswer(q, protocol.Yes.Name, "reviewer", text.Flatten(opinion.Reason, 400), "")
}

func (g *Gate) reviewThenAsk(ctx context.Context, q Question, rule string) error {
	if err := g.review(ctx, q, rule); err != nil {
		return err
	}
	return g.ask(ctx, q, []protocol.Choice{protocol.No, protocol.Yes}, "")
}
