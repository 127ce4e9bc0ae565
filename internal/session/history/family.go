package history

import (
	"cmp"
	"strings"

	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// family is what a log says of the session's parent and children.
type family struct {
	// Parent is set in a subagent's log, and inherited is the workspace that it was given.
	Parent    string
	Inherited workspace.State
	// Returned is the work that it gave back.
	Returned  *sessionlog.ReturnedWork
	Subagents []subagentRecord
	// Turns counts the model's replies, and LastReply is the text of the last one that had any.
	Turns     int
	LastReply string
}

// subagentRecord is what the log says of a child.
type subagentRecord struct {
	sessionlog.SubagentStart
	End *sessionlog.SubagentEnd
	// told is set if the agent has heard of its end.
	told bool
}

// SubagentNotice starts the kind of the notice that reports a child's end.
const SubagentNotice = "subagent_"

func (r *family) Subagent(id string) *subagentRecord {
	for i := range r.Subagents {
		if r.Subagents[i].Session == id {
			return &r.Subagents[i]
		}
	}
	return &subagentRecord{}
}

func (r *family) Untold() (ends []sessionlog.SubagentEnd) {
	for _, child := range r.Subagents {
		if child.End != nil && !child.told {
			ends = append(ends, *child.End)
		}
	}
	return ends
}

// Delegated is what the children that have ended spent.
func (r *family) Delegated() (spent sessionlog.Totals) {
	for _, child := range r.Subagents {
		if child.End != nil {
			spent.Merge(child.End.Spent)
		}
	}
	return spent
}

func (r *family) foldFamily(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.SessionStart:
		r.Parent = b.Parent
	case sessionlog.SubagentStart:
		r.Subagents = append(r.Subagents, subagentRecord{SubagentStart: b})
	case sessionlog.SubagentEnd:
		r.Subagent(b.Session).End = &b
	case sessionlog.SubagentReturn:
		r.Returned = &b.ReturnedWork
	case sessionlog.AssistantMessage:
		r.Turns++
		r.LastReply = cmp.Or(strings.TrimSpace(chat.Text(b.Parts)), r.LastReply)
	case sessionlog.Notice:
		r.Subagent(strings.TrimPrefix(b.Kind, SubagentNotice)).told = true
	case sessionlog.ToolResult:
		r.Subagent(b.Subagent).told = true
	case sessionlog.WorkspaceTree:
		if b.Restored && r.Parent != "" {
			r.Inherited = StateOf(b)
		}
	}
}
