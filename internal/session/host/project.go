package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"chock/internal/agent/skills"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/provider"
	"chock/internal/runenv"
	"chock/internal/session"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// ProjectConfig is what the command line gives to every conversation in a project.
type ProjectConfig struct {
	// Options are the options of every run. Project fills in the session, the model and the client.
	Options session.Options
	// Choice is the model that the flags name.
	Choice provider.Choice
	// ListModels lists the models of every usable provider.
	ListModels func() ([]protocol.Option, error)
	// Warn gets the providers' warnings.
	Warn func(string)
}

// Project is this machine's protocol.Project.
type Project struct {
	config ProjectConfig
	// unsurveyed is the project as it was found. A session changes its own copy while it runs.
	unsurveyed workspace.Project
	store      sessionlog.Store
	key        string

	mu sync.Mutex
	// provider names the provider of the model that was chosen last.
	provider string
	// effort is the one that was last chosen with /reasoning, or "".
	effort config.Effort
	models map[modelKey]session.Model
	// unopened holds the ids that NewSessionID has given out.
	unopened map[string]sessionlog.Ref
}

// NewProject returns a project in which nothing runs yet.
func NewProject(c ProjectConfig) *Project {
	return &Project{
		config:     c,
		unsurveyed: *c.Options.Project,
		store:      sessionlog.Store(c.Options.Dirs.Sessions()),
		key:        config.ProjectKey(c.Options.Project.Root),
		provider:   c.Choice.Provider,
		models:     map[modelKey]session.Model{},
		unopened:   map[string]sessionlog.Ref{},
	}
}

// Root implements protocol.Project.
func (p *Project) Root() string { return p.unsurveyed.Root }

// survey reads the project afresh. Its errors are left for opening a session to report.
func (p *Project) survey() (*workspace.Project, config.Project) {
	o := p.config.Options
	project := p.unsurveyed
	settings, _ := o.Operator.Project(project.Root)
	_ = runenv.Survey(o.Dirs, o.Operator, &project, settings)
	return &project, settings
}

// Files implements protocol.Project.
func (p *Project) Files() []string {
	project, _ := p.survey()
	return project.Names()
}

// StoredCommands implements protocol.Project.
func (p *Project) StoredCommands() protocol.StoredCommands {
	project, settings := p.survey()
	return session.LoadSkills(skills.Commands, p.config.Options.Dirs, settings, session.Locator(project)).Describe()
}

// Sessions implements protocol.Project.
func (p *Project) Sessions() ([]protocol.SessionInfo, error) {
	_, rows, err := listSessions(p.config.Options.Dirs, p.key, 0)
	return rows, err
}

// FindSession implements protocol.Project.
func (p *Project) FindSession(prefix string) (string, error) {
	ref, err := p.store.Find(p.key, prefix)
	if err != nil {
		return "", err
	}
	if ref.ProjectKey() != p.key {
		return "", fmt.Errorf("session %s belongs to another project; go on with it from there", ref.ID)
	}
	return ref.ID, session.RefuseTicket(ref)
}

// History implements protocol.Project.
func (p *Project) History(id string, visit func(protocol.Event)) error {
	ref, err := p.store.Find(p.key, id)
	if err != nil {
		return err
	}
	return ReadEvents(ref, visit)
}

// RecentMessages implements protocol.Project. It skips the logs that are too large or cannot be read.
func (p *Project) RecentMessages() (messages []string) {
	const sessions, largest = 10, 4 << 20
	refs, _ := p.store.List(p.key)
	for _, ref := range refs[max(len(refs)-sessions, 0):] {
		start, _ := ref.Started()
		info, err := os.Stat(ref.Path)
		if start.Parent != "" || err != nil || info.Size() > largest {
			continue
		}
		_, _ = sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) {
			if message, ok := e.Body.(sessionlog.UserMessage); ok {
				messages = append(messages, message.Text)
			}
		})
	}
	return messages
}

// NewSessionID implements protocol.Project.
func (p *Project) NewSessionID() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	ref := p.store.New(p.key)
	p.unopened[ref.ID] = ref
	return ref.ID
}

// Open implements protocol.Project.
func (p *Project) Open(
	ctx context.Context, request protocol.OpenRequest, receive func(protocol.Update),
) (protocol.Conn, error) {
	o, err := p.optionsFor(request)
	if err != nil {
		return nil, err
	}
	c := newConn(o.Dirs, *cmp.Or(o.Resume, &o.New), receive)
	for _, input := range request.Inputs {
		if err := c.Send(input); err != nil {
			return nil, err
		}
	}
	go c.run(ctx, o)
	return c, nil
}

func (p *Project) optionsFor(request protocol.OpenRequest) (o session.Options, err error) {
	o = p.config.Options
	o.FindModel = p.findModel
	o.Model, err = p.findModel(request.Model)
	if err != nil {
		return o, err
	}
	ref, err := p.store.Find(p.key, request.Session)
	if err == nil {
		o.Resume = &ref
		o.Import = ""
		return o, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	ref, isNew := p.unopened[request.Session]
	if !isNew {
		return o, err
	}
	o.New = ref
	return o, nil
}

// MCPServers checks an editor's servers, and returns them as settings.
func MCPServers(given []protocol.MCPServer) (servers []config.MCPServer, _ error) {
	for _, g := range given {
		server := config.MCPServer{
			Name:    config.ServerName(g.Name),
			Command: g.Command,
			Env:     g.Env,
			URL:     g.URL,
			Headers: g.Headers,
		}
		if err := server.Check(); err != nil {
			return nil, fmt.Errorf("the MCP server %s: %w", server.Name, err)
		}
		servers = append(servers, server)
	}
	return servers, nil
}
