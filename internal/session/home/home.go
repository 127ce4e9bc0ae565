// Package home is the laptop's side of a session that runs on another machine. It brings that session's work to the
// person's checkout.
//
// The host is trusted no more than an agent is. Its objects go into a review repository, and pass the checks that a
// local session's do. The question and its diff are made here from those objects, and decided by this machine's
// policy. What the host says about the past counts only as far as this machine's ledger bears it out.
package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/session/apply"
	"chock/internal/workspace"
)

// Config is what this machine knows of a session. None of it may come from the host.
type Config struct {
	// Dir is a folder for the session's records, and ID is the session's id.
	Dir, ID string
	// Project must have been surveyed, and have its granted secrets loaded.
	Project *workspace.Project
	Policy  policy.Policy
	// Model is the model that the rules are read for.
	Model string
	// Save stores a rule that allows an action in this project.
	Save func(action string)
	// Mode is the way in which commits join their branch. Base and Branch, if set, are those that the person named.
	Mode         config.ApplyMode
	Base, Branch string
	// Audited is set if the person is under a bundle. Commits then name the session, and wait for its audit sinks.
	Audited bool

	Screen apply.Screen
	// Approver is nil when nobody can be asked.
	Approver approval.Approver
}

// Home answers the requests of one session.
type Home struct {
	c      Config
	ledger ledgerFile

	// mu lets one request be answered at a time. Other processes may answer the same request meanwhile.
	mu      sync.Mutex
	gate    approval.Gate
	applier apply.Applier
}

// Open returns the Home of a session, which may be new.
func Open(c Config) (*Home, error) {
	if err := c.Project.RequireGit(); err != nil {
		return nil, err
	}
	if c.ID == "" || !text.Only(c.ID, "") { // it names a folder and some refs
		return nil, fmt.Errorf("%q is not the id of a session", text.Truncate(c.ID, 100))
	}
	h := &Home{c: c, ledger: ledgerFile(c.Dir)}
	h.gate.Model = c.Model
	h.gate.Approver = c.Approver
	h.gate.Save = c.Save
	h.gate.Reviewer = func(context.Context, approval.Question) (approval.Opinion, error) {
		return approval.Opinion{}, errors.New("no reviewer runs at home, and one on the host cannot speak for it")
	}
	h.applier.Gate = &h.gate
	h.applier.Screen = c.Screen
	return h, os.MkdirAll(h.workspace().Dir, 0o700)
}

func (h *Home) workspace() *workspace.Workspace {
	return &workspace.Workspace{
		Dir:     filepath.Join(h.c.Dir, h.c.ID),
		Project: h.c.Project,
		Traced:  h.c.Audited,
		Distant: &workspace.Distant{},
	}
}

// Sent notes what the host is given of the project. Call it first, each time that the host's copy is made or refreshed.
func (h *Home) Sent(origin workspace.Origin, refs checkout.RefList) error {
	if pinned := cmp.Or(origin.Snapshot, origin.Base); pinned != "" {
		if err := h.workspace().Git().Commits.Pin(pinned); err != nil {
			return err
		}
	}
	return h.ledger.update(func(l *ledger) error {
		for _, id := range append(refs.IDs("refs/"), origin.Base) {
			if id != "" {
				l.Sent[id] = true
			}
		}
		if origin.Snapshot == "" {
			return nil
		}
		tree, err := h.c.Project.Run("rev-parse", origin.Snapshot+"^{tree}")
		l.Snapshots = append(l.Snapshots, snapshot{Base: origin.Base, Commit: origin.Snapshot, Tree: tree})
		return err
	})
}

// Release removes the refs that only the session's workspace needed. Call it when the host has removed that.
func (h *Home) Release() error { return h.workspace().Git().Commits.Unpin() }

// Apply answers a request. It returns an error only if ctx has ended first.
// The same request may be sent again if its result was lost, and nothing is then done twice.
func (h *Home) Apply(ctx context.Context, r Request, host Host) (Result, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	v := &visit{Home: h, request: r, host: host, ws: h.workspace()}
	v.ws.Distant.Source = host
	v.ws.Traced = v.ws.Traced || r.Audited
	err := v.run(ctx)
	if err != nil && ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if errors.Is(err, errUnheard) {
		return v.catchUp(), nil
	}
	result := resultOf(v.events, err)
	result.Proposed = v.proposed
	if v.request.Kind == Push || v.request.Kind == Propose {
		result.Pushes = v.ws.Git().Remotes.Pushes()
	}
	return result, nil
}
