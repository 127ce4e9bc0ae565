// Package acp is the client for editors. It speaks the Agent Client Protocol on stdio.
//
// It translates in both directions: an editor's prompt becomes a protocol.Input, and the session's updates and
// questions become ACP notifications and permission requests.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/protocol"
)

// Config is what the agent is given.
type Config struct {
	Version string
	// OpenProject finds the project that holds a folder. Its sessions get the editor's MCP servers too.
	OpenProject func(dir string, servers []protocol.MCPServer) (protocol.Project, error)
	Directory   protocol.Directory
	// FindKey checks that there is a key for the model. It returns a protocol.NoKeyError if a login would help.
	FindKey func() error
}

type agent struct {
	ctx    context.Context
	config Config
	editor *sdk.AgentSideConnection

	mu      sync.Mutex
	threads map[sdk.SessionId]*thread
}

// Serve answers an editor until it hangs up or ctx ends, and then closes each session in order.
func Serve(ctx context.Context, in io.Reader, out io.Writer, c Config) error {
	a := &agent{ctx: ctx, config: c, threads: map[sdk.SessionId]*thread{}}
	// The SDK starts to read before its connection is whole, so the first request must wait for that.
	connected := make(chan struct{})
	a.editor = sdk.NewAgentSideConnection(a, out, heldReader{in, connected})
	close(connected)
	select {
	case <-a.editor.Done():
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, t := range a.threads {
		t.close()
	}
	return context.Cause(ctx)
}

// heldReader gives nothing until ready is closed.
type heldReader struct {
	in    io.Reader
	ready <-chan struct{}
}

func (r heldReader) Read(p []byte) (int, error) {
	<-r.ready
	return r.in.Read(p)
}

func requestError(err error) error {
	const invalidParams, internal = -32602, -32603
	if required := authRequired(err); required != nil {
		return required
	}
	if err != nil && exit.CodeOf(err) == exit.MisuseCode {
		return sdk.NewRequestError(invalidParams, err.Error(), nil)
	} else if err != nil {
		return sdk.NewRequestError(internal, err.Error(), nil)
	}
	return nil
}

func misuse(format string, args ...any) error {
	return requestError(exit.Misuse{Err: fmt.Errorf(format, args...)})
}

func (a *agent) Initialize(_ context.Context, req sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "chock", Version: a.config.Version},
		AuthMethods:     authMethods(req.ClientCapabilities),
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true},
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List:  &sdk.SessionListCapabilities{},
				Close: &sdk.SessionCloseCapabilities{},
			},
		},
	}, nil
}

func (a *agent) openProject(dir string, given []sdk.McpServer) (protocol.Project, error) {
	if !filepath.IsAbs(dir) {
		return nil, misuse("cwd must be an absolute path, and %q is not", dir)
	}
	servers, err := serversOf(given)
	if err != nil {
		return nil, misuse("%w", err)
	}
	project, err := a.config.OpenProject(dir, servers)
	if err != nil {
		return nil, misuse("%w", err)
	}
	return project, nil
}

func serversOf(given []sdk.McpServer) (servers []protocol.MCPServer, _ error) {
	for _, g := range given {
		var s protocol.MCPServer
		switch {
		case g.Stdio != nil:
			s.Name = g.Stdio.Name
			s.Command = append([]string{g.Stdio.Command}, g.Stdio.Args...)
			for _, v := range g.Stdio.Env {
				s.Env = append(s.Env, v.Name+"="+v.Value)
			}
		case g.Http != nil:
			s.Name = g.Http.Name
			s.URL = g.Http.Url
			for _, h := range g.Http.Headers {
				s.Headers = append(s.Headers, h.Name+": "+h.Value)
			}
		default:
			return nil, errors.New("an MCP server must be on stdio or streamable HTTP")
		}
		servers = append(servers, s)
	}
	return servers, nil
}

// add makes a thread. Its session opens with the first prompt, when the editor knows its id and can be asked.
func (a *agent) add(project protocol.Project, session string, model protocol.Model) *thread {
	a.mu.Lock()
	defer a.mu.Unlock()
	id := sdk.SessionId(session)
	if a.threads[id] == nil {
		a.threads[id] = &thread{agent: a, id: id, project: project, model: model}
	}
	return a.threads[id]
}

func (a *agent) thread(id sdk.SessionId) (*thread, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.threads[id]; t != nil {
		return t, nil
	}
	return nil, misuse("session %q is not open; make or load it first", text.Truncate(string(id), 80))
}

func (a *agent) NewSession(ctx context.Context, req sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	project, err := a.openProject(req.Cwd, req.McpServers)
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	model, err := project.ChooseModel(ctx, protocol.ModelRequest{})
	if err != nil {
		return sdk.NewSessionResponse{}, misuse("%w", err)
	}
	t := a.add(project, project.NewSessionID(), model)
	time.AfterFunc(50*time.Millisecond, t.advertise) // an editor drops updates for an id that it has not been given yet
	return sdk.NewSessionResponse{SessionId: t.id}, nil
}

func (a *agent) LoadSession(ctx context.Context, req sdk.LoadSessionRequest) (none sdk.LoadSessionResponse, _ error) {
	project, err := a.openProject(req.Cwd, req.McpServers)
	if err != nil {
		return none, err
	}
	// A ticket's session can be read, and its first prompt is refused.
	id, _ := project.FindSession(string(req.SessionId))
	if id == "" || id != string(req.SessionId) {
		return none, misuse("%s has no session %q", project.Root(), text.Truncate(string(req.SessionId), 80))
	}
	model, err := project.ChooseModel(ctx, protocol.ModelRequest{Session: id})
	if err != nil {
		return none, misuse("%w", err)
	}
	t := a.add(project, id, model)
	past := &updates{recalling: true}
	if err := project.History(id, func(e protocol.Event) { t.send(past.of(e)...) }); err != nil {
		return none, requestError(err)
	}
	t.updates.plan = past.plan
	t.advertise()
	return none, nil
}

func (a *agent) ListSessions(ctx context.Context, req sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	found := sdk.ListSessionsResponse{Sessions: []sdk.SessionInfo{}}
	list := func() ([]protocol.SessionInfo, error) { return a.config.Directory.Sessions(ctx, 0) }
	if req.Cwd != nil {
		project, err := a.openProject(*req.Cwd, nil)
		if err != nil {
			return found, err
		}
		list = project.Sessions
	}
	sessions, err := list()
	for _, s := range sessions {
		if s.Project != "" && s.TicketBranch == "" {
			found.Sessions = append(found.Sessions,
				sdk.SessionInfo{SessionId: sdk.SessionId(s.ID), Cwd: s.Project, Title: new(s.Title)})
		}
	}
	return found, requestError(err)
}

func (a *agent) Prompt(ctx context.Context, req sdk.PromptRequest) (sdk.PromptResponse, error) {
	t, err := a.thread(req.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	input, err := parsePrompt(req.Prompt, t.model.Images)
	if err != nil {
		return sdk.PromptResponse{}, misuse("%w", err)
	}
	reason, err := t.prompt(ctx, input)
	return sdk.PromptResponse{StopReason: reason}, requestError(err)
}

// Cancel has nothing to do, as the connection ends the prompt's context.
func (a *agent) Cancel(context.Context, sdk.CancelNotification) error { return nil }

func (a *agent) CloseSession(_ context.Context, req sdk.CloseSessionRequest) (none sdk.CloseSessionResponse, _ error) {
	t, err := a.thread(req.SessionId)
	if err != nil {
		return none, err
	}
	t.close()
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.threads, req.SessionId)
	return none, nil
}

// These are not among its capabilities.

func (*agent) Logout(context.Context, sdk.LogoutRequest) (none sdk.LogoutResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (*agent) DeleteSession(context.Context, sdk.DeleteSessionRequest) (none sdk.DeleteSessionResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

func (*agent) ResumeSession(context.Context, sdk.ResumeSessionRequest) (none sdk.ResumeSessionResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodSessionResume)
}

func (*agent) SetSessionConfigOption(
	context.Context, sdk.SetSessionConfigOptionRequest,
) (none sdk.SetSessionConfigOptionResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetConfigOption)
}

func (*agent) SetSessionMode(context.Context, sdk.SetSessionModeRequest) (none sdk.SetSessionModeResponse, _ error) {
	return none, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetMode)
}
