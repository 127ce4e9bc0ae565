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

func (t *Held) outcome() Outcome {
	o := Outcome{Phase: t.Phase, Reason: text.Flat(t.Detail, mostReason), Machine: t.Machine, Loops: t.Count(Loop), Spent: t.Spent()}
	if t.Request != nil {
		o.RequestURL = t.Request.URL
	}
	if t.Finished() {
		// A cleanup closes any ticket that was pushed, even one whose request could not be opened.
		delivered := t.Phase == Submitted || t.Phase == Closed && (t.Request != nil || t.settings.Forge == "none")
		o.Commit = t.Green
		o.Done = delivered || !t.settings.AutoRequest
	}
	return o
}

const mostReason = 600
