// Package session wires one run together, as four steps: Open, Run, Apply, Close.
package session

import (
	"context"

	"chock/internal/agent"
	"chock/internal/agent/mcp"
	"chock/internal/agent/memory"
	"chock/internal/agent/prompt"
	"chock/internal/agent/tool"
	"chock/internal/agent/webfetch"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/export"
	"chock/internal/workspace"
)

// Model is the agent's model, and its part of every request.
type Model interface {
	agent.Model
	Setup() chat.Setup
}

// Screen is a front end.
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
	// Command, if set, is the /apply, /sync or /undo for which a session is resumed. The agent then does not run.
	Command *protocol.Input
	// Model is nil for a run that only offers a kept workspace's commits again.
	Model Model
	// FindModel returns the model that a client has chosen with /model.
	FindModel func(protocol.Model) (Model, error)

	// Import is another agent's transcript, for a new session to go on from.
	Import string
	// ExportDir and ExportSyslog, if set, get the log as it is written.
	ExportDir, ExportSyslog string
	// Instructions are more files for the prompt.
	Instructions []string
	Rules        []policy.Rule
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
	// Inbox, if set, has the person's wishes while the run lasts.
	Inbox *Inbox
	// Interactive is set if the person stays, to work beside the agent. Then the run takes wishes in place of a task.
	Interactive Interactive

	// New, if set, names a new session in advance.
	New sessionlog.Ref
	// Handover is set if the session to resume is being handed over.
	Handover *Handover
}

// Session is one run. One goroutine uses it.
type Session struct {
	Options
	sessionlog.Ref

	settings config.Project
	rules    *Rules
	// kept holds the last run's flags that may tighten this run's policy.
	kept []policy.Rule
	// role and context make the system prompt.
	role    string
	context prompt.Context
	memory  memory.Store
	decided earlyDecision
	// approved lists the commits that were stored before the run's end, as an offer shows them.
	approved []string
	log      *sessionlog.Writer
	// imported holds a transcript's turns until their event is folded, and importErr is why they are not in the context.
	imported  []chat.Message
	importErr error
	sinks     []*export.Sink
	// live says that the events now arriving are this run's.
	live bool

	// The folds of the log.
	state    agent.State
	record   record
	delivery delivery
	known    tool.KnownFiles
	gate     approval.Gate

	*Env
	tools  *tool.Executor
	trees  *recorder
	engine *webfetch.Engine
	// connected are the MCP servers whose tools are offered.
	connected []*mcp.Server
	// asked says that the servers have been asked for them.
	asked bool
	// parent is nil for the agent that the person started.
	parent *Session
	crew   crew
	// checkout and unseen are the work that goes on beside the first request.
	checkout *background[struct{}]
	unseen   *background[workspace.Unseen]
	notices  []sessionlog.Notice
	// offered is the workspace's commit when its work was settled.
	offered string
	// newRepository is set if this run is the first that Chock knows of in its repository.
	newRepository config.Repository
}

func (s *Session) fold(e sessionlog.Event) {
	if imported, ok := e.Body.(sessionlog.SessionImported); ok && s.Model != nil {
		s.importErr = s.foldImport(imported)
	}
	s.state.Fold(e)
	s.record.fold(e)
	s.delivery.fold(e)
	s.known.Fold(e)
	s.crew.count(e, s.live)
	// A promise binds the agent, and not a person who comes to take its commits.
	if _, promised := e.Body.(sessionlog.Promise); !promised || s.Model != nil {
		s.gate.Fold(e)
	}
	if end, ok := e.Body.(sessionlog.SessionEnd); ok && end.Reason != sessionlog.HandedOver {
		s.gate.Revoke()
	}
	if s.live {
		s.Screen.Event(e)
	}
}

func (s *Session) ready(ctx context.Context) error {
	_, err := s.checkout.wait(ctx)
	return err
}
