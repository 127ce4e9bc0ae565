package laptop

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/provider"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
)

// Project is the protocol.Project of a full screen whose sessions run on a host. The files, the commands, the models
// and the earlier sessions are this machine's, so only opening a session reaches the host.
type Project struct {
	protocol.Project
	client *Client
	flags  link.Flags

	mu sync.Mutex
	// shown holds the last event that History gave of each session.
	shown map[string]int64
	last  *Run
}

// Project wraps this machine's own project.
func (c *Client) Project(local protocol.Project, flags link.Flags) *Project {
	flags.Converses = true
	return &Project{Project: local, client: c, flags: flags, shown: map[string]int64{}}
}

func (p *Project) ref(id string) sessionlog.Ref {
	o := p.client.options
	return sessionlog.RefAt(filepath.Join(o.Dirs.Sessions(), config.ProjectKey(o.Project.Root), id+sessionlog.Ext))
}

// Sessions implements protocol.Project. It lists those of this host.
func (p *Project) Sessions() (here []protocol.SessionInfo, _ error) {
	all, err := p.Project.Sessions()
	for _, info := range all {
		if p.ref(info.ID).Host() == string(p.client.host) {
			here = append(here, info)
		}
	}
	return here, err
}

// FindSession implements protocol.Project.
func (p *Project) FindSession(prefix string) (string, error) {
	id, err := p.Project.FindSession(prefix)
	if err == nil && p.ref(id).Host() != string(p.client.host) {
		err = fmt.Errorf("session %s did not run on %s; leave, and run: chock --session %[1]s", id, p.client.host)
	}
	return id, err
}

// ChooseModel implements protocol.Project.
func (p *Project) ChooseModel(ctx context.Context, request protocol.ModelRequest) (protocol.Model, error) {
	if logSize(p.ref(request.Session).Path) == 0 { // its start was cut, and the record has its model
		request.Session = ""
	}
	return p.Project.ChooseModel(ctx, request)
}

// History implements protocol.Project. Opening the session then adds what happened while this machine was away.
func (p *Project) History(id string, visit func(protocol.Event)) error {
	return p.Project.History(id, func(e protocol.Event) {
		p.mu.Lock()
		p.shown[id] = e.ID
		p.mu.Unlock()
		visit(e)
	})
}

// Open implements protocol.Project.
func (p *Project) Open(
	ctx context.Context, request protocol.OpenRequest, receive func(protocol.Update),
) (protocol.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	flags := p.flags
	flags.Choice = provider.Choice{
		Provider:  request.Model.Provider,
		Model:     request.Model.Name,
		Reasoning: config.Effort(request.Model.Reasoning),
	}
	shown, isOld := p.shown[request.Session]
	if isOld {
		flags.Import = ""
	} else {
		shown = -1
	}
	opening := Request{Ref: p.ref(request.Session), Flags: &flags, Inputs: request.Inputs, Attends: true, Shown: shown}
	p.last = p.client.Open(ctx, opening, receive)
	return p.last, nil
}

// Wait returns what Run.Wait does of the last run, or nil if there was none.
func (p *Project) Wait() error {
	p.mu.Lock()
	last := p.last
	p.mu.Unlock()
	if last == nil {
		return nil
	}
	_, err := last.Wait()
	return err
}
