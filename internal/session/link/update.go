package link

import (
	"fmt"

	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// Update is what a session tells the laptops that follow it. Besides Standing, at most one of its fields is set.
type Update struct {
	// Standing is set if it has changed since the last update.
	Standing *Standing `json:",omitempty"`

	Notice         *protocol.Notice         `json:",omitempty"`
	Event          *event                   `json:",omitempty"`
	ReplyText      *protocol.ReplyText      `json:",omitempty"`
	CommandOutput  []byte                   `json:",omitempty"`
	Activity       *protocol.Activity       `json:",omitempty"`
	Details        *protocol.Details        `json:",omitempty"`
	Patch          *protocol.Patch          `json:",omitempty"`
	InputReturned  *protocol.InputReturned  `json:",omitempty"`
	Question       *question                `json:",omitempty"`
	QuestionClosed *protocol.QuestionClosed `json:",omitempty"`
	Idle           *protocol.Idle           `json:",omitempty"`
	InputFailed    *protocol.InputFailed    `json:",omitempty"`
	Ended          *protocol.Ended          `json:",omitempty"`
	// Progress is the newest line of a command that takes a while.
	Progress *string `json:",omitempty"`
	// Applying says whether the session now waits for a laptop to decide on its work.
	Applying *bool `json:",omitempty"`
	// Answers holds the files of saved answers that the run has changed.
	Answers Answers `json:",omitempty"`
	// CaughtUp follows the updates that tell a laptop which joins how things stand.
	CaughtUp bool `json:",omitempty"`
	// Answer, which may come with Ended, is the message with which the agent finished.
	Answer string `json:",omitempty"`
}

// Standing is what a laptop must know at any moment, without a round trip.
type Standing struct {
	// Waiting holds each input in the session's queue, and Busy says that it is dealing with another.
	Waiting []protocol.Input `json:",omitempty"`
	Busy    bool             `json:",omitempty"`
	// Taken counts the inputs that the session has had from this laptop, on this connection.
	Taken int `json:",omitempty"`
}

// event is a protocol.Event. It travels as its line of the log.
type event struct {
	Line                []byte
	Subagent, Reasoning string
	Calls               []protocol.Call
}

// question is a protocol.Question with the fields that its own JSON leaves out.
type question struct {
	protocol.Question
	Patch   string
	IsShown bool
}

// Wrap makes an update ready to send.
func Wrap(update protocol.Update) (u Update) {
	switch v := update.(type) {
	case protocol.Notice:
		u.Notice = &v
	case protocol.Event:
		u.Event = &event{Line: v.Line, Subagent: v.Subagent, Reasoning: v.Reasoning, Calls: v.Calls}
	case protocol.ReplyText:
		u.ReplyText = &v
	case protocol.CommandOutput: // a piece may end within a character
		u.CommandOutput = []byte(v)
	case protocol.Activity:
		u.Activity = &v
	case protocol.Details:
		u.Details = &v
	case protocol.Patch:
		u.Patch = &v
	case protocol.InputReturned:
		u.InputReturned = &v
	case protocol.Question:
		u.Question = &question{Question: v, Patch: v.Diff, IsShown: v.Shown}
	case protocol.QuestionClosed:
		u.QuestionClosed = &v
	case protocol.Idle:
		u.Idle = &v
	case protocol.InputFailed:
		u.InputFailed = &v
	case protocol.Ended:
		u.Ended = &v
	}
	return u
}

// Unwrap is the inverse of Wrap. It returns nil for an update that holds none of the protocol's.
func (u Update) Unwrap() (protocol.Update, error) {
	switch {
	case u.Notice != nil:
		return *u.Notice, nil
	case u.Event != nil:
		return u.Event.unwrap()
	case u.ReplyText != nil:
		return *u.ReplyText, nil
	case u.CommandOutput != nil:
		return protocol.CommandOutput(u.CommandOutput), nil
	case u.Activity != nil:
		return *u.Activity, nil
	case u.Details != nil:
		return *u.Details, nil
	case u.Patch != nil:
		return *u.Patch, nil
	case u.InputReturned != nil:
		return *u.InputReturned, nil
	case u.Question != nil:
		return u.Question.unwrap(), nil
	case u.QuestionClosed != nil:
		return *u.QuestionClosed, nil
	case u.Idle != nil:
		return *u.Idle, nil
	case u.InputFailed != nil:
		return *u.InputFailed, nil
	case u.Ended != nil:
		return *u.Ended, nil
	}
	return nil, nil
}

func (e event) unwrap() (protocol.Update, error) {
	decoded, err := sessionlog.Decode(e.Line)
	if err != nil {
		return nil, fmt.Errorf("the host sent a damaged event: %w", err)
	}
	return protocol.Event{Event: decoded, Subagent: e.Subagent, Reasoning: e.Reasoning, Calls: e.Calls}, nil
}

func (q question) unwrap() protocol.Question {
	asked := q.Question
	asked.Diff = q.Patch
	asked.Shown = q.IsShown
	if len(asked.Choices) == 0 { // clients take any list to have a first choice
		asked.Choices = nil
	}
	return asked
}
