package console

import (
	"cmp"
	"fmt"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// Narrate describes an event for a transcript, or returns "" for one that a reader can do without.
func Narrate(body sessionlog.Body) (heading, more string) {
	switch b := body.(type) {
	case sessionlog.SessionStart:
		if b.Parent != "" {
			return fmt.Sprintf("session %s, a subagent (%s) of %s, in %s", b.Session, b.Kind, b.Parent, b.Project), ""
		}
		return fmt.Sprintf("session %s, in %s", b.Session, b.Project), ""
	case sessionlog.SubagentStart:
		return fmt.Sprintf("subagent %s (%s) started", b.Session, b.Kind), b.Title
	case sessionlog.SubagentEnd:
		return fmt.Sprintf("subagent %s ended: %s, cost %s", b.Session, b.Outcome, b.Spent.CostText()), b.Detail
	case sessionlog.ToolProvided:
		return "provided: " + b.Program, strings.Join(b.Paths, "\n")
	case sessionlog.MCPOpen:
		return "MCP server: " + b.Server, b.URL + text.ShellWords(b.Command)
	case sessionlog.ModelSetup:
		return fmt.Sprintf("model: %s on %s", b.Model, b.Provider), ""
	case sessionlog.SessionImported:
		return fmt.Sprintf("%s imported from %s, at %s", text.Count(b.Messages, "message"), b.From, b.SourcePath), ""
	case sessionlog.SessionForked:
		return fmt.Sprintf("forked from session %s, after turn %d", b.From, b.Turn), ""
	case sessionlog.UserMessage:
		return "person", b.Text
	case sessionlog.Notice:
		return "notice: " + b.Kind, ""
	case sessionlog.AssistantMessage:
		more = strings.TrimSpace(chat.Notes(b.Parts) + "\n" + chat.Text(b.Parts))
		for _, call := range chat.Calls(b.Parts) {
			more += "\n" + call.Name + " " + text.Cut(call.Args, 2000)
		}
		return "agent", more
	case sessionlog.ToolResult:
		heading := "result"
		if b.IsError {
			heading = "result, an error"
		}
		return heading, text.Cut(b.Text, 2000)
	case sessionlog.ApprovalAnswer:
		return b.String(), ""
	case sessionlog.Compaction:
		return "the context was compacted", b.Summary
	case sessionlog.WorkspaceApply:
		if !b.Integrated {
			return fmt.Sprintf("%s was stored at %s", b.Head, b.Ref), b.Reason
		}
		return fmt.Sprintf("%s was applied to %s", b.Head, b.Destination()), ""
	case sessionlog.RemotePush:
		return fmt.Sprintf("%s was pushed to %s on %s", b.Head, b.Branch, b.Remote), ""
	case sessionlog.RemoteRequest:
		return "the pull request is at " + b.URL, ""
	default:
		return narrateConversation(body)
	}
}

// narrateConversation describes what a person did between messages, and how a run ended.
func narrateConversation(body sessionlog.Body) (heading, more string) {
	switch b := body.(type) {
	case sessionlog.PersonCommand:
		return "the person ran a command", b.Command
	case sessionlog.PersonResult:
		return "its result", text.Cut(b.Text, 2000)
	case sessionlog.HookRun:
		return fmt.Sprintf("a %s hook ran, with the verdict %s", b.On, b.Verdict), b.Command + "\n" + b.Output
	case sessionlog.SessionUndo:
		return "the last message was undone", ""
	case sessionlog.ContextClear:
		return "the context was cleared", ""
	case sessionlog.PlanMode:
		heading := "plan mode ended"
		if b.On {
			heading = "plan mode began"
		}
		return heading, ""
	case sessionlog.WorkspaceSync:
		return "the person's work was brought in, from " + cmp.Or(b.Snapshot, b.Base), strings.Join(b.Conflicts, "\n")
	case sessionlog.LogRepair:
		return "a torn line was repaired", ""
	case sessionlog.SessionEnd:
		return fmt.Sprintf("ended: %s, exit %d, cost %s", b.Reason, b.ExitCode, b.CostText()), b.Detail
	}
	return narrateTicket(body)
}
