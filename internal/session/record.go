package session

import (
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// record is what the log says of a session's runs and workspace.
type record struct {
	runs    int
	replied bool
	// open is the workspace that was made and not yet removed, and used says that a call ran in it.
	open *sessionlog.WorkspaceOpen
	used bool
	// base is where the last workspace started.
	base string
	// applied is the newest approved work, and landed the newest head that joined a branch.
	applied *sessionlog.WorkspaceApply
	landed  string
}

func (r *record) fold(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.SessionConfig:
		r.runs++
	case sessionlog.ModelUsage:
		r.replied = true
	case sessionlog.WorkspaceOpen:
		r.open, r.used, r.base = &b, false, b.Base
	case sessionlog.ToolCall:
		r.used = true
	case sessionlog.WorkspaceClose:
		r.open = nil
	case sessionlog.WorkspaceApply:
		if r.applied = &b; b.Integrated {
			r.landed = b.Head
		}
	}
}

func (r *record) origin() workspace.Origin {
	return workspace.Origin{Base: r.open.Base, Branch: r.open.Branch, Snapshot: r.open.Snapshot}
}
