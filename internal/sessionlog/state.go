package sessionlog

import (
	"cmp"
	"strings"
)

// Wait names what a running session needs from the person. Only its process knows that, and its log does not.
type Wait string

// What a session may wait for.
const (
	ForAnswer  Wait = "answer"
	ForMessage Wait = "message"
)

// StateText says where a session stands, in the words that every listing uses. Programs read State.
func (s Summary) StateText() string {
	switch {
	case s.Waits == ForAnswer:
		return "needs you"
	case s.Waits == ForMessage:
		return "idle"
	case s.State == string(Finished) && s.LeftAt != "":
		return "left at its ref"
	}
	return cmp.Or(Reason(s.State).ownWords(), strings.ReplaceAll(s.State, "_", " "))
}

// ownWords is "" for a reason whose name says it well enough.
func (r Reason) ownWords() string {
	switch r {
	case Signalled:
		return "stopped"
	case Fault:
		return "failed"
	case OverBudget:
		return "over budget"
	default:
		return ""
	}
}

// LeftAt returns the ref that holds approved work which joined no branch, or "". The event may be nil.
func (a *WorkspaceApply) LeftAt() string {
	if a == nil || a.Integrated {
		return ""
	}
	return a.Ref
}

// SpentText describes what a session cost, without its subagents.
func (s Summary) SpentText() string {
	if s.State == Damaged {
		return "unknown"
	}
	return s.CostText()
}
