package session

import (
	"cmp"
	"strings"

	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// family is what a log says of the session's parent and children.
type family struct {
	// parent is set in a subagent's log, and inherited is the workspace that it was given.
	parent    string
	inherited workspace.State
	// returned is the work that it gave back.
	returned  *sessionlog.WorkBack
	subagents []subagentRecord
	// turns counts the replies, and lastWords are those of the last that had any.
	turns     int
	lastReply string
}

// subagentRecord is what the log says of a child.
type subagentRecord struct {
	sessionlog.SubagentStart
	end *sessionlog.SubagentEnd
	// told says that the agent has heard of its end.
	told bool
}

// subagentNotice starts the kind of the notice that reports a child's end.
const subagentNotice = "subagent_"

func (r *family) subagent(id string) *subagentRecord {
	for i := range r.subagents {
		if r.subagents[i].Session == id {
			return &r.subagents[i]
		}
	}
	return &subagentRecord{}
}

func (r *family) untold() (ends []sessionlog.SubagentEnd) {
	for _, child := range r.subagents {
		if child.end != nil && !child.told {
			ends = append(ends, *child.end)
		}
	}
	return ends
}

// delegated is what the children that have ended spent.
func (r *family) delegated() (spent sessionlog.Totals) {
	for _, child := range r.subagents {
		if child.end != nil {
			spent.Merge(child.end.Spent)
		}
	}
	return spent
}

func (r *family) fold(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.SessionStart:
		r.parent = b.Parent
	case sessionlog.SubagentStart:
		r.subagents = append(r.subagents, subagentRecord{SubagentStart: b})
	case sessionlog.SubagentEnd:
		r.subagent(b.Session).end = &b
	case sessionlog.SubagentReturn:
		r.returned = &b.WorkBack
	case sessionlog.AssistantMessage:
		r.turns, r.lastReply = r.turns+1, cmp.Or(strings.TrimSpace(chat.Text(b.Parts)), r.lastReply)
	case sessionlog.Notice:
		r.subagent(strings.TrimPrefix(b.Kind, subagentNotice)).told = true
	case sessionlog.ToolResult:
		r.subagent(b.Subagent).told = true
	case sessionlog.WorkspaceTree:
		if b.Restored && r.parent != "" {
			r.inherited = stateOf(b)
		}
	}
}
