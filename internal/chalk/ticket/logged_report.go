package ticket

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"chock/internal/agent/claudecode"
	"chock/internal/agent/tool"
	"chock/internal/chat"
	"chock/internal/session/workbench"
	"chock/internal/sessionlog"
)

// A kill can come after a model has answered, and before the run files have that answer. The session's log has it,
// so the next run reads it there, and does not pay for it again.

// giveLoggedReport gives a report what a session's last message answered, and reports whether there was an answer.
// The message's other calls must have succeeded, since the report may be of their work.
func (r *Repo) giveLoggedReport(session string, report *tool.Report) bool {
	var unfinished, reports []*chat.Call
	// A log that is lost or damaged has no answer.
	_, err := sessionlog.ScanFile(r.logOf(session).Path, func(e sessionlog.Event) {
		switch body := e.Body.(type) {
		case sessionlog.AssistantMessage:
			reports, unfinished = splitCalls(body, report)
		case sessionlog.ToolResult:
			unfinished = slices.DeleteFunc(unfinished,
				func(call *chat.Call) bool { return call.ID == body.CallID && !body.IsError })
		}
	})
	if err != nil || len(unfinished) > 0 {
		return false
	}
	for _, call := range slices.Backward(reports) {
		if !call.Cut && report.Give(call.Args) == nil {
			return true
		}
	}
	return false
}

func splitCalls(message sessionlog.AssistantMessage, report *tool.Report) (reports, others []*chat.Call) {
	for _, part := range message.Parts {
		switch {
		case part.Call == nil:
		case part.Call.Name == report.Name || part.Call.Name == claudecode.ReportTool:
			reports = append(reports, part.Call)
		default:
			others = append(others, part.Call)
		}
	}
	return reports, others
}

// questionOf tells what a read-only session is asked from anything else. It is "" for a session that changes files.
func (ag agents) questionOf(job workbench.Attempt) string {
	if job.Commit == "" {
		return ""
	}
	// The tip stands for the job's commit, which for a judge is made anew each time.
	asked := fmt.Appendf(nil, "%q %q %q %q", job.Name(), ag.t.State.Tip, job.Role, job.Task)
	return fmt.Sprintf("%x", sha256.Sum256(asked))
}

// answeredBefore reports whether the ticket's last session had the same question, and its answer was never used.
// The report then has that answer.
func (ag agents) answeredBefore(question string, report *tool.Report) bool {
	return question != "" && len(ag.t.State.Sessions) > 0 && ag.t.last().Pending == question &&
		ag.t.Repo.giveLoggedReport(ag.t.last().ID, report)
}
