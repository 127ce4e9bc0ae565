package home

import (
	"context"
	"errors"

	"chock/internal/checkout"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/session/apply"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Kind is what a session wants done with the person's checkout.
type Kind string

const (
	// Commits brings the commits of Work to a branch.
	Commits Kind = "commits"
	// Files brings the files of Work back uncommitted.
	Files Kind = "files"
	// Early stores the commits of Work at the session's ref, while the agent goes on.
	Early Kind = "early"
	// Fetch has the person's git fetch from the Target's remote.
	Fetch Kind = "fetch_remote"
	// Push has it push the commits of Work to the Target.
	Push Kind = "push_branch"
	// Propose pushes them, and opens their pull request.
	Propose Kind = "propose"
)

// Actions are those that are decided at home.
var Actions = []string{
	policy.WorkspaceApply, policy.WorkspaceIntegrate, policy.WorkspaceRewrite,
	policy.GitFetch, policy.GitPush, policy.GitForcePush,
}

// Request is what a session on a host sends home. All of it is only a claim.
type Request struct {
	Kind     Kind
	Work     workspace.Work
	Terms    apply.Terms
	Target   apply.Target
	Proposal apply.Proposal
	// Reason is why the agent makes an Early request.
	Reason string
	// Reconsider is set if the person has asked for work that they refused earlier.
	Reconsider bool
	// Evidence is the host's signed statement that the work has passed its check, or "".
	Evidence string

	// Origin is what the workspace was made from, and SnapshotTree holds the files of its snapshot.
	Origin       workspace.Origin
	SnapshotTree string
	// Copied is what the agent was given of the project's refs.
	Copied checkout.RefList
	Past   workspace.Past
	// Heard counts the arrivals that the session's log has.
	Heard int
	// Audited is set if the host has to ship its log before work is applied.
	Audited bool
	// Decisions holds what the host's policy says of each of the Actions.
	Decisions map[string]policy.Decision
}

// Host is the session that has sent a request, for as long as that is open.
type Host interface {
	workspace.Source
	// Call has the session do something, and returns any text that this gives.
	Call(context.Context, Call) (string, error)
}

// Call is what the laptop asks of a session in the middle of a request.
type Call struct {
	// Events are to be logged now, and sent to the required audit sinks before the call returns.
	Events []Event
	// Hook, if set, is to be run in the sandbox instead. The reply is its output if it refuses.
	Hook *workspace.Hook
}

// Result is the answer to a request.
type Result struct {
	// Events are for the session's log.
	Events []Event
	// Again is set if the request was not looked at, because the session had not heard of the Events yet.
	Again bool
	// Proposed answers a request to Propose, and Pushes says what the session's pushes have left on the remotes.
	Proposed apply.Proposed
	Pushes   *workspace.Pushes

	// At most one of these is set.
	Refusal          *approval.Refusal
	Blocked, Failure string
	NothingToPropose bool
}

// Err returns the error that package apply gave at home.
func (r Result) Err() error {
	switch {
	case r.Refusal != nil:
		return r.Refusal
	case r.Blocked != "":
		return apply.Blocked{Err: errors.New(r.Blocked)}
	case r.NothingToPropose:
		return apply.ErrNothingToPropose
	case r.Failure != "":
		return errors.New(r.Failure)
	}
	return nil
}

func resultOf(events []Event, err error) Result {
	result := Result{Events: events}
	if blocked, ok := errors.AsType[apply.Blocked](err); ok {
		result.Blocked = blocked.Error()
	} else if refusal, ok := errors.AsType[*approval.Refusal](err); ok {
		result.Refusal = refusal
	} else if errors.Is(err, apply.ErrNothingToPropose) {
		result.NothingToPropose = true
	} else if err != nil {
		result.Failure = err.Error()
	}
	return result
}

// Event is one thing that happened at home. Exactly one of its fields is set.
type Event struct {
	Ask     *sessionlog.ApprovalAsk    `json:",omitempty"`
	Answer  *sessionlog.ApprovalAnswer `json:",omitempty"`
	Move    *sessionlog.WorkspaceMove  `json:",omitempty"`
	Apply   *sessionlog.WorkspaceApply `json:",omitempty"`
	Pushing *sessionlog.RemotePushing  `json:",omitempty"`
	Push    *sessionlog.RemotePush     `json:",omitempty"`
	Request *sessionlog.RemoteRequest  `json:",omitempty"`
}

// Body returns the event as the log has it, or nil if it is empty.
func (e Event) Body() sessionlog.Body {
	switch {
	case e.Ask != nil:
		return *e.Ask
	case e.Answer != nil:
		return *e.Answer
	case e.Move != nil:
		return *e.Move
	case e.Apply != nil:
		return *e.Apply
	case e.Pushing != nil:
		return *e.Pushing
	case e.Push != nil:
		return *e.Push
	case e.Request != nil:
		return *e.Request
	}
	return nil
}

// eventOf reports false for a body that the session's log does not get.
func eventOf(body sessionlog.Body) (Event, bool) {
	switch b := body.(type) {
	case sessionlog.ApprovalAsk:
		return Event{Ask: &b}, true
	case sessionlog.ApprovalAnswer:
		return Event{Answer: &b}, true
	case sessionlog.WorkspaceMove:
		return Event{Move: &b}, true
	case sessionlog.WorkspaceApply:
		return Event{Apply: &b}, true
	case sessionlog.RemotePushing:
		return Event{Pushing: &b}, true
	case sessionlog.RemotePush:
		return Event{Push: &b}, true
	case sessionlog.RemoteRequest:
		return Event{Request: &b}, true
	}
	return Event{}, false
}
