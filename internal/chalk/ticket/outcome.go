package ticket

import (
	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// Outcome is how a ticket stands once a fleet has done what it can.
type Outcome struct {
	Phase Phase `json:"phase"`
	// Commit is the finished work, from which others may start. Done says that it has been delivered too.
	Commit string `json:"commit,omitempty"`
	Done   bool   `json:"done,omitempty"`
	Reason string `json:"reason,omitempty"`

	RequestURL string            `json:"request_url,omitempty"`
	Machine    string            `json:"machine,omitempty"`
	Loops      int               `json:"loops,omitempty"`
	Spent      sessionlog.Totals `json:"spent"`
}

// Failure is the outcome of a ticket that could not be run.
func Failure(err error) Outcome {
	return Outcome{Phase: phaseAfter(ExitCode(err)), Reason: text.Flat(err.Error(), mostReason)}
}

func (t *LockedTicket) outcome() Outcome {
	o := Outcome{Phase: t.State.Phase, Reason: text.Flat(t.State.Detail, mostReason), Machine: t.State.Machine, Loops: t.State.Count(Loop), Spent: t.State.Spent()}
	if t.State.Request != nil {
		o.RequestURL = t.State.Request.URL
	}
	if t.State.Finished() {
		// A cleanup closes any ticket that was pushed, even one whose request could not be opened.
		delivered := t.State.Phase == Submitted || t.State.Phase == Closed && (t.State.Request != nil || t.settings.Forge == "none")
		o.Commit = t.State.Green
		o.Done = delivered || !t.settings.AutoRequest
	}
	return o
}

const mostReason = 600
