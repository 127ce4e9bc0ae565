package approval

import (
	"context"

	"chock/internal/protocol"
)

// Approver is a user who can be asked.
type Approver interface {
	// Present reports whether a question would reach anyone now.
	Present() bool
	// Ask waits for the name of one of the question's choices. With no choices, it waits for free text.
	Ask(context.Context, protocol.Question) (protocol.Answer, error)
}

// Question is an act that wants to happen.
type Question struct {
	Action, Tool string
	// These are as in a policy.Request.
	Host, Serves, TrustKey string
	Private                bool
	// Logged has a rule's yes logged too, for an act with no event of its own.
	Logged bool
	// Detail is what a person needs to judge it. Each item is one line.
	Detail []string
	// Diff, if set, returns the change itself, for a client with room to show it.
	Diff func() string
	// Prompt is by default whether to allow the action.
	Prompt string
	// Shown is set if the detail is already before the person.
	Shown bool
	// NeedsUser, if set, is why no rule or earlier answer may say yes.
	NeedsUser string
}

// forUser returns the part of the question that a client is sent.
func (q Question) forUser(choices []protocol.Choice) protocol.Question {
	asked := protocol.Question{Action: q.Action, Prompt: q.Prompt, Detail: q.Detail, Choices: choices, Shown: q.Shown}
	if q.Diff != nil {
		asked.Diff = q.Diff()
		asked.HasDiff = true
	}
	return asked
}
