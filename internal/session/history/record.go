package history

import (
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Record is what the log says of a session's runs and workspace.
type Record struct {
	Runs    int
	Replied bool
	// Workspace is the workspace that was made and not yet removed, and used says that a call ran in it.
	Workspace     *sessionlog.WorkspaceOpen
	WorkspaceUsed bool
	// Tree is the workspace's last record, and GoodTree the last that did not fail.
	Tree, GoodTree sessionlog.WorkspaceTree
	// Base is where the last workspace started.
	Base string
	// Applied is the newest approved work, and landed the newest head that joined a branch.
	Applied *sessionlog.WorkspaceApply
	Landed  string
	// appliedOn is the base of the workspace that applied came from.
	appliedOn string
	// LeftRunning is set if the last run started a background command.
	LeftRunning bool
	// Added are the folders that the newest sandbox showed beside the project.
	Added []string
	// allowed holds the last run's own rules, and one for each yes that it got.
	allowed []policy.Rule
	// Refused holds each action that the agent tried and did not get.
	Refused []string
	// DevShell is the last run's, and provided holds the store paths that are on PATH.
	DevShell config.NixName
	Provided []string
	// Images holds the digest that each image was pinned at, by its reference.
	Images map[string]string
	// Toolchain is the reference of the image that was the last run's system, or "".
	Toolchain string
	// Published holds the ports that the last run had open.
	Published []int
	// Undelivered holds the messages that earlier runs left. The inbox keeps track of this run's.
	Undelivered sessionlog.Queue

	family
	delivery
	outsideCommits
	proofs

	// Exchanged and Applies are as in a workspace.Past.
	Exchanged string
	Applies   []sessionlog.WorkspaceApply
	// Arrivals counts the applies that reached a branch or the person's files, in all of the session's workspaces.
	Arrivals int
	// Conflicts are the files that the last sync could not merge.
	Conflicts []string
	// UndoPoints are the person's messages that can be undone, and barrier says why no earlier one can.
	UndoPoints []undoPoint
	Barrier    string
}

// undoPoint is a message, and the workspace as it found it.
type undoPoint struct {
	Event  int64
	Tree   sessionlog.WorkspaceTree
	Landed string
}

func (r *Record) foldConversation(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.UserMessage:
		r.UndoPoints = append(r.UndoPoints, undoPoint{e.ID, r.Tree, r.Landed})
	case sessionlog.SessionUndo:
		r.UndoPoints = r.UndoPoints[:max(len(r.UndoPoints)-1, 0)]
	case sessionlog.ContextClear:
		r.UndoPoints = nil
		r.Barrier = ""
	case sessionlog.WorkspaceOpen:
		r.UndoPoints = nil
		r.Barrier = "earlier messages were in another workspace"
		r.Exchanged = ""
		r.Applies = nil
		r.Conflicts = nil
	case sessionlog.WorkspaceApply:
		if b.Integrated {
			r.foldArrival(b)
		}
	case sessionlog.WorkspaceSync:
		r.UndoPoints = nil
		r.Barrier = "going back past your /sync would take your own changes out"
		r.Exchanged = ""
		here := func(a sessionlog.WorkspaceApply) bool { return !a.Elsewhere }
		r.Applies = slices.DeleteFunc(slices.Clone(r.Applies), here)
		r.Conflicts = append(r.Conflicts, b.Conflicts...)
		if r.Workspace != nil {
			r.Workspace.Base = b.Base
			r.Workspace.Snapshot = b.Snapshot
			r.Base = b.Base
		}
	}
}

// foldArrival takes in work that has reached a branch, or the user's files.
func (r *Record) foldArrival(a sessionlog.WorkspaceApply) {
	r.Arrivals++
	r.Conflicts = nil
	if a.Snapshot != "" {
		r.Exchanged = ""
		if r.Workspace != nil {
			r.Workspace.Snapshot = a.Snapshot
		}
		return
	}
	r.Applies = append(r.Applies, a)
	if !a.Elsewhere {
		r.Exchanged = a.Head
		r.Landed = a.Head
	}
}

// Past returns what has already reached the project.
func (r *Record) Past() workspace.Past {
	return workspace.Past{Landed: r.Landed, Exchanged: r.Exchanged, Applies: r.Applies}
}

// Delivered reports whether a commit of the agent's was applied to a branch from this workspace.
func (r *Record) Delivered(commit string) bool {
	return slices.ContainsFunc(r.Applies, func(a sessionlog.WorkspaceApply) bool { return a.Head == commit })
}

func (r *Record) Fold(e sessionlog.Event) {
	r.foldFamily(e)
	r.foldDelivery(e)
	r.foldOutsideCommits(e)
	r.foldProofs(e)
	r.foldConversation(e)
	switch b := e.Body.(type) {
	case sessionlog.ToolProvided:
		r.Provided = append(r.Provided, b.Paths...)
	case sessionlog.ImageUse:
		r.pinImage(b)
	case sessionlog.SandboxOpen:
		r.Added = b.Added
		r.Published = slices.Clone(b.Published)
	case sessionlog.SandboxPublish:
		r.Published = append(r.Published, b.Port)
	case sessionlog.SessionConfig:
		r.Runs++
		r.LeftRunning = false
		r.allowed = nil
		r.Toolchain = ""
		r.DevShell = config.NixName(b.DevShell)
		for _, written := range b.PolicyRules {
			if rule, err := policy.ParseRule(written); err == nil {
				r.allowed = append(r.allowed, rule)
			}
		}
	case sessionlog.ApprovalAnswer:
		if !b.Allowed && r.Replied {
			r.Refused = append(r.Refused, b.Action)
		}
		if b.Allowed && !strings.HasPrefix(b.Action, "net.") {
			r.allowed = append(r.allowed, policy.Rule{Action: policy.Pattern(b.Action), Decision: policy.Allow})
		}
	case sessionlog.ToolResult:
		r.LeftRunning = r.LeftRunning || b.Background != 0
	case sessionlog.ModelUsage:
		r.Replied = true
	case sessionlog.WorkspaceOpen:
		r.Workspace = &b
		r.WorkspaceUsed = false
		r.Base = b.Base
		r.Tree = sessionlog.WorkspaceTree{}
		r.GoodTree = sessionlog.WorkspaceTree{}
	case sessionlog.WorkspaceTree:
		r.Tree = b
		r.WorkspaceUsed = true
		if b.Error == "" {
			r.GoodTree = b
		}
	case sessionlog.ToolCall, sessionlog.PersonCommand:
		r.WorkspaceUsed = true
	case sessionlog.WorkspaceClose:
		r.Workspace = nil
	case sessionlog.WorkspaceApply:
		r.Applied = &b
		r.appliedOn = r.Base
	}
}

func (r *Record) pinImage(use sessionlog.ImageUse) {
	if r.Images == nil {
		r.Images = map[string]string{}
	}
	r.Images[use.Reference] = use.Digest
	if use.For == sessionlog.ForToolchain {
		r.Toolchain = use.Reference
	}
}

// LastRunGate returns a gate that grants what the last run was granted, asks nobody and logs nothing.
func (r *Record) LastRunGate(p policy.Policy) *approval.Gate {
	p.Flags = r.allowed
	return &approval.Gate{Policy: p, Log: func(...sessionlog.Body) error { return nil }}
}

// delivery is what the log says of the work's way to the user.
type delivery struct {
	// Moving is a move of the branch that the log does not say was completed.
	Moving *sessionlog.WorkspaceMove
	// Written lists the paths that the agent's file tools wrote in this workspace.
	Written []string
}

func (d *delivery) foldDelivery(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.WorkspaceOpen:
		d.Written = nil
	case sessionlog.ToolResult:
		if b.File != nil && b.File.Written && filepath.IsLocal(b.File.Path) &&
			!slices.Contains(d.Written, b.File.Path) {
			d.Written = append(d.Written, b.File.Path)
		}
	case sessionlog.WorkspaceMove:
		d.Moving = &b
	case sessionlog.WorkspaceApply:
		if b.Integrated {
			d.Moving = nil
		}
	}
}

// Read folds a session's log. If the log is damaged, it returns what came before the damage too.
func Read(ref sessionlog.Ref) (*Record, error) {
	r := &Record{}
	_, err := sessionlog.ScanFile(ref.Path, r.Fold)
	return r, err
}
