// Package session wires one run together, as four steps: Open, Run, Apply, Close.
package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"chock/internal/agent"
	"chock/internal/approval"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/mcp"
	"chock/internal/memory"
	"chock/internal/policy"
	"chock/internal/prompt"
	"chock/internal/sessionlog"
	"chock/internal/sink"
	"chock/internal/tool"
	"chock/internal/web"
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
	Say(string)
	// Fail says why the run stopped short.
	Fail(string)
	// Aside is for a person who asked to know more.
	Aside(string)
	// Show gets a heading and its details.
	Show([]string)
}

// Options are all that a run is given. A resumed run inherits none of them.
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
	// Model is nil for a run that only offers a kept workspace's commits again.
	Model Model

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
	// Person is nil when nobody can be asked.
	Person approval.Person
	// Watch, if set, gets a running command's output as it comes, and must not keep the slice.
	Watch func([]byte)
	// Inbox, if set, has the person's wishes while the run lasts.
	Inbox *Inbox
	// Companion is set if the person stays, to work beside the agent. Then the run takes wishes in place of a task.
	Companion Companion

	// New, if set, names a new session in advance.
	New sessionlog.Ref
	// Handed is set if the session to resume is being handed over.
	Handed *Handover
}

// Session is one run. One goroutine uses it.
type Session struct {
	Options
	sessionlog.Ref

	settings config.Project
	// role and context make the system prompt.
	role    string
	context prompt.Context
	memory  memory.Store
	decided decided
	// approved lists the commits that were stored before the run's end, as an offer shows them.
	approved []string
	log      *sessionlog.Writer
	// imported holds a transcript's turns until their event is folded, and importErr is why they are not in the context.
	imported  []chat.Message
	importErr error
	sinks     []*sink.Sink
	// live says that the events now arriving are this run's.
	live bool

	// The folds of the log.
	state  agent.State
	record record
	known  tool.Known
	gate   approval.Gate

	*site
	tools  *tool.Box
	trees  *recorder
	engine *web.Engine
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
	news     []sessionlog.Notice
	// offered is the workspace's commit when its work was settled.
	offered string
}

func (s *Session) fold(e sessionlog.Event) {
	if imported, ok := e.Body.(sessionlog.SessionImported); ok && s.Model != nil {
		s.importErr = s.foldImport(imported)
	}
	s.state.Fold(e)
	s.record.fold(e)
	s.known.Fold(e)
	s.crew.count(e, s.live)
	// A promise binds the agent, and not a person who comes to take its commits.
	if _, promised := e.Body.(sessionlog.Promise); !promised || s.Model != nil {
		s.gate.Fold(e)
	}
	if s.live {
		s.Screen.Event(e)
	}
}

// Do takes a run through all its steps, and says how it ended.
func Do(ctx context.Context, o Options) (Outcome, error) {
	s, err := Open(ctx, o)
	if err != nil {
		return Outcome{}, err
	}
	if o.Model == nil {
		return s.Close(ctx, s.Apply(ctx))
	} else if o.Companion != nil {
		return s.Close(ctx, s.converse(ctx))
	}
	for again := true; again; {
		if err = s.Run(ctx); err == nil {
			err = s.applyUnlessLeaving(ctx)
		}
		// A message that came while the question was open is answered too, whatever became of that.
		_, refused := errors.AsType[*approval.Refusal](err)
		if again = (err == nil || refused) && !s.Inbox.closeIfEmpty(); again {
			err = s.hear()
			again = err == nil
		}
	}
	return s.Close(ctx, err)
}

// Run lets the agent work until it is done or must stop.
func (s *Session) Run(ctx context.Context) error {
	if err := s.setUp(ctx); err != nil {
		return err
	}
	a := s.agent()
	a.News = func(ctx context.Context) ([]sessionlog.Notice, error) {
		if err := cmp.Or(s.hear(), s.leaveIfAsked(ctx)); err != nil {
			return nil, err
		}
		return s.takeNews(ctx)
	}
	err := a.Run(ctx)
	return cmp.Or(err, s.trees.settle())
}

func (s *Session) agent() *agent.Agent {
	a := &agent.Agent{
		Model: s.Model, Screen: s.Screen, Log: s.gate.Log, State: &s.state, Now: time.Now,
		Crew: spending{s}, Tools: s.tools, News: s.takeNews, Unfinished: s.reminder, MaxTurns: s.MaxTurns, NoNotices: s.NoNotices,
	}
	if s.trees != nil {
		a.Tools = s.trees
	}
	if b := s.settings.Budget; b != nil {
		if a.MaxCost = &b.MaxCost; b.SetBy != "" {
			a.BudgetNote = "that is the ceiling in " + b.SetBy
		} else if s.parent != nil {
			a.BudgetNote = "that was its slice"
		}
	}
	return a
}

func (s *Session) ready(ctx context.Context) error {
	_, err := s.checkout.wait(ctx)
	return err
}

// background is a result that is being worked out.
type background[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func start[T any](work func() (T, error)) *background[T] {
	b := &background[T]{done: make(chan struct{})}
	go func() {
		defer close(b.done)
		b.value, b.err = work()
	}()
	return b
}

func (b *background[T]) wait(ctx context.Context) (none T, _ error) {
	select {
	case <-b.done: // a result that is there wins over a context that has ended
		return b.value, b.err
	default:
	}
	select {
	case <-b.done:
		return b.value, b.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
