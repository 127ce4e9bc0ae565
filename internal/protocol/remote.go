package protocol

import (
	"context"

	"chock/internal/sessionlog"
)

// Directory finds the sessions of every project on a machine.
type Directory interface {
	// Sessions lists the newest sessions, up to a limit if that is not 0, and all that are running.
	Sessions(ctx context.Context, limit int) ([]SessionInfo, error)
	// Session describes the session whose id starts with prefix, as Sessions would.
	Session(ctx context.Context, prefix string) (SessionInfo, error)
	// Projects lists the folders in which a session has run, the last used first.
	Projects() ([]string, error)
	// Start begins a session in one of those, in the daemon, and returns its id.
	Start(ctx context.Context, project string, task Message) (string, error)
	// Join returns the session whose id starts with prefix. It need not be running.
	Join(prefix string) (Remote, error)
}

// SessionInfo is one row of a list of sessions.
type SessionInfo struct {
	sessionlog.Summary
	Project string `json:"project"`
	// Asks is the prompt of the open question, if there is one.
	Asks string `json:"asks,omitempty"`
	// TicketBranch is set for a session that Chalk ran, which takes no input.
	TicketBranch string `json:"ticket_branch,omitempty"`
	// Subagents is what the agents below it have used, which its own totals leave out.
	Subagents sessionlog.Totals `json:"subagents,omitzero"`
}

// Remote is a client's side of a session that another process runs, or that has ended.
type Remote interface {
	// Follow passes on the events after the one with that id, each once and in order, until ctx ends.
	Follow(ctx context.Context, after int64, follower Follower) error
	// Send queues a message or a command. A session that has ended is resumed in the daemon to take it.
	Send(context.Context, Message) error
	// Answer decides a question, unless another answer came first.
	Answer(context.Context, Reply) error
	// Diff returns the change that an open question is about. With no question, it returns all the session's work.
	Diff(ctx context.Context, question string) (string, error)
	// Stop ends the run as Ctrl-C would.
	Stop(context.Context) error
}

// Follower receives what [Remote.Follow] reads. An error from either function ends the reading.
type Follower struct {
	// Attend tells the session that this client can answer questions.
	Attend bool
	// MayReturn tells the session to wait a while for this client once it has gone, as a page that reloads has.
	MayReturn bool
	// Line gets each line of the log, without its newline. Its id is its position in the log.
	Line func(id int64, line []byte) error
	// State gets the state whenever the follower has caught up with the log.
	State func(State) error
}

// State holds the facts about a running session that are not in its log.
type State struct {
	Running bool `json:"running"`
	// Detached is set if the daemon runs the session.
	Detached bool   `json:"detached"`
	Activity string `json:"doing"`
	// Idle is set while the session only waits for the next message.
	Idle bool `json:"idle"`
	// Draft is the end of the reply that is arriving, and Output is the end of the running command's output.
	Draft  string `json:"draft"`
	Output string `json:"output"`
	// Queued holds the start of each input that is waiting.
	Queued []string `json:"queued"`
	// Notices holds the last things that the session has said, once a joined client has sent it a command.
	Notices []Notice `json:"notices"`
	// NoticeCount counts all such notices of this run, so that a client can tell which are new.
	NoticeCount int `json:"notice_count"`
	// SubagentCost is what running subagents have spent, in USD. The session's own log does not have it yet.
	SubagentCost float64   `json:"below"`
	Question     *Question `json:"question"`
}
