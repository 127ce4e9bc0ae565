package session

import (
	"chock/internal/agent"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Model is the agent's model, and its part of every request.
type Model interface {
	agent.Model
	Setup() chat.Setup
}

// Screen is a client.
type Screen interface {
	agent.Screen
	// Event gets each event of this run once it is on disk.
	Event(sessionlog.Event)
	// Subagent gets each event of an agent below this one. Its label is its place in the tree, such as "2.1".
	Subagent(label string, e sessionlog.Event)
	Info(string)
	// Fail says why the run stopped short.
	Fail(string)
	// Verbose is for a person who asked to know more.
	Verbose(string)
	// Show gets a heading and its details.
	Show([]string)
}

// CheckOptions holds the flags about the check. What they leave open comes from the session's last run, or else from
// the project.
type CheckOptions struct {
	Command config.CheckCommand
	// Rounds, if set, is how many times a failure is sent back to the agent.
	Rounds *int
	// Off is set if no check is to run.
	Off bool
}

// Options are all that a run is given. A resumed run inherits only what resume.go says.
type Options struct {
	Dirs     config.Dirs
	Operator config.Operator
	Project  *workspace.Project
	// Subdir is where the person stood, from the project's root.
	Subdir string
	// Resume is the session to go on with, or nil for a new one.
	Resume *sessionlog.Ref
	// Task may be empty on a resume.
	Task string
	// Typed lists the @ paths of the task that the person typed. Only those may leave the project.
	Typed []string
	// Piped is text that came on standard input beside the task.
	Piped string
	// Schema, if set, is what the agent's last message must match.
	Schema *Schema
	// Command, if set, is the /apply, /sync or /undo for which a session is resumed. The agent then does not run.
	Command *protocol.Input
	// Model is nil for a run of a Program, and for one that only offers a kept workspace's commits again.
	Model Model
	// Program, if set, runs in the agent's place.
	Program *Program
	// FindModel returns the model that a client has chosen with /model.
	FindModel func(protocol.Model) (Model, error)

	// Delivery says where the work starts from, and how it comes back.
	Delivery Delivery
	// Home, if set, takes the work to a checkout on another machine. Project is then only a copy of that.
	Home Home
	// Check says how the work is proved before that.
	Check CheckOptions

	// Attempt is set if the session is one of several attempts at a task.
	Attempt *Attempt

	// Import is another agent's transcript, for a new session to go on from.
	Import string
	// ExportDir and ExportSyslog, if set, get the log as it is written.
	ExportDir, ExportSyslog string
	// Instructions are more files for the prompt.
	Instructions []string
	Rules        []policy.Rule
	// Added are the absolute paths of more folders that the agent may read.
	Added []string
	// Secrets and Variables come from flags, so they need no question.
	Secrets   []config.Secret
	Variables []config.EnvName
	// Servers are an editor's. One of the project's with the same name wins.
	Servers []config.MCPServer
	// DevShell names a shell of the project's flake, in place of the one in chock.zon.
	DevShell   config.NixName
	AllowDirty bool
	NoNotices  bool
	MaxTurns   int
	// Publish lists ports of the sandbox that the person may open on the host's loopback.
	Publish []int

	Screen Screen
	// Approver is nil when nobody can be asked.
	Approver approval.Approver
	// CommandOutput, if set, gets a running command's output as it comes, and must not keep the slice.
	CommandOutput func([]byte)
	// Progress, if set, gets the newest line of a command that takes a while.
	Progress func(string)
	// Inbox, if set, has the person's inputs while the run lasts.
	Inbox *Inbox
	// Interactive is set if the person stays, to work beside the agent. Then the run takes inputs in place of a task.
	Interactive Interactive

	// Away is set if the person sits at another machine.
	Away Away

	// New, if set, names a new session in advance.
	New sessionlog.Ref
	// Handover is set if the session to resume is being handed over.
	Handover *Handover
}
