package session

import (
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/exit"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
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
	// tree is the workspace's last record, and goodTree the last that did not fail.
	tree, goodTree sessionlog.WorkspaceTree
	// base is where the last workspace started.
	base string
	// applied is the newest approved work, and landed the newest head that joined a branch.
	applied *sessionlog.WorkspaceApply
	landed  string
	// appliedOn is the base of the workspace that applied came from.
	appliedOn string
	// leftRunning says that the last run started a background command.
	leftRunning bool
	// allowed holds the last run's own rules, and one for each yes that it got.
	allowed []policy.Rule
	// refused holds each action that the agent tried and did not get.
	refused []string
	// devShell is the last run's, and provided holds the store paths that are on PATH.
	devShell config.NixName
	provided []string
	// published holds the ports that the last run had open.
	published []int
	// undelivered holds the messages that earlier runs left. The inbox keeps track of this run's.
	undelivered sessionlog.Queue

	family
	outsideCommits

	// exchanged is the head that was last integrated, unless the workspace was made or synced since.
	exchanged string
	// conflicts are the files that the last sync could not merge.
	conflicts []string
	// undoPoints are the person's messages that can be undone, and barrier says why no earlier one can.
	undoPoints []undoPoint
	barrier    string
}

// undoPoint is a message, and the workspace as it found it.
type undoPoint struct {
	event  int64
	tree   sessionlog.WorkspaceTree
	landed string
}

func (r *record) foldConversation(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.UserMessage:
		r.undoPoints = append(r.undoPoints, undoPoint{e.ID, r.tree, r.landed})
	case sessionlog.SessionUndo:
		r.undoPoints = r.undoPoints[:max(len(r.undoPoints)-1, 0)]
	case sessionlog.ContextClear:
		r.undoPoints = nil
		r.barrier = ""
	case sessionlog.WorkspaceOpen:
		r.undoPoints = nil
		r.barrier = "earlier messages were in another workspace"
		r.exchanged = ""
		r.conflicts = nil
	case sessionlog.WorkspaceApply:
		if b.Integrated {
			r.exchanged = b.Head
			r.conflicts = nil
		}
	case sessionlog.WorkspaceSync:
		r.undoPoints = nil
		r.barrier = "going back past your /sync would take your own changes out"
		r.exchanged = ""
		r.conflicts = append(r.conflicts, b.Conflicts...)
		if r.open != nil {
			r.open.Base, r.open.Snapshot, r.base = b.Base, b.Snapshot, b.Base
		}
	}
}

func (r *record) fold(e sessionlog.Event) {
	r.family.fold(e)
	r.outsideCommits.fold(e)
	r.foldConversation(e)
	switch b := e.Body.(type) {
	case sessionlog.ToolProvided:
		r.provided = append(r.provided, b.Paths...)
	case sessionlog.SandboxOpen:
		r.published = slices.Clone(b.Published)
	case sessionlog.SandboxPublish:
		r.published = append(r.published, b.Port)
	case sessionlog.SessionConfig:
		r.runs++
		r.leftRunning = false
		r.allowed = nil
		r.devShell = config.NixName(b.DevShell)
		for _, written := range b.PolicyRules {
			if rule, err := policy.ParseRule(written); err == nil {
				r.allowed = append(r.allowed, rule)
			}
		}
	case sessionlog.ApprovalAnswer:
		if !b.Allowed && r.replied {
			r.refused = append(r.refused, b.Action)
		}
		if b.Allowed && !strings.HasPrefix(b.Action, "net.") {
			r.allowed = append(r.allowed, policy.Rule{Action: policy.Pattern(b.Action), Decision: policy.Allow})
		}
	case sessionlog.ToolResult:
		r.leftRunning = r.leftRunning || b.Background != 0
	case sessionlog.ModelUsage:
		r.replied = true
	case sessionlog.WorkspaceOpen:
		r.open = &b
		r.used = false
		r.base = b.Base
		r.tree = sessionlog.WorkspaceTree{}
		r.goodTree = sessionlog.WorkspaceTree{}
	case sessionlog.WorkspaceTree:
		r.tree = b
		r.used = true
		if b.Error == "" {
			r.goodTree = b
		}
	case sessionlog.ToolCall, sessionlog.PersonCommand:
		r.used = true
	case sessionlog.WorkspaceClose:
		r.open = nil
	case sessionlog.WorkspaceApply:
		r.applied = &b
		r.appliedOn = r.base
		if b.Integrated {
			r.landed = b.Head
		}
	}
}

// checkProjectKind refuses a kept workspace if git has come to the project, or gone, since it was made.
func (r *record) checkProjectKind(now *workspace.Project, dirs config.Dirs, id string) error {
	ws := workspace.Workspace{Dir: filepath.Join(dirs.Workspaces(), id)}
	switch {
	case r.open == nil || !ws.Ready() || r.open.Overlay == (now.RequireGit() != nil):
		return nil
	case r.open.Overlay: // it would show the repository's settings and credentials
		return exit.Misusef("%s was put in git after session %s began; take its work with `chock workspace adopt %[2]s`, and start a new one", now.Root, id)
	}
	return exit.Misusef("%s is no longer in git; put its .git back, or take the files from %s", now.Root, ws.Files())
}

// lastRunGate returns a gate that grants what the last run was granted, asks nobody and logs nothing.
func (r *record) lastRunGate(p policy.Policy) *approval.Gate {
	p.Flags = r.allowed
	return &approval.Gate{Policy: p, Log: func(...sessionlog.Body) error { return nil }}
}

func (r *record) origin() workspace.Origin {
	return workspace.Origin{Base: r.open.Base, Branch: r.open.Branch, Snapshot: r.open.Snapshot}
}
