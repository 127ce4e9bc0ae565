package host

import (
	"context"
	"os"
	"slices"
	"time"

	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
)

// Sessions implements protocol.Directory.
func (d *Directory) Sessions(ctx context.Context, limit int) ([]protocol.SessionInfo, error) {
	refs, rows, err := listSessions(d.Dirs, "", limit)
	for i := range rows {
		rows[i].Asks = AddWait(ctx, d.Dirs, refs[i], &rows[i].Summary)
	}
	return rows, err
}

// Session implements protocol.Directory.
func (d *Directory) Session(ctx context.Context, prefix string) (protocol.SessionInfo, error) {
	store := sessionlog.Store(d.Dirs.Sessions())
	ref, err := store.Find("", prefix)
	if err != nil {
		return protocol.SessionInfo{}, err
	}
	all, err := store.List(ref.ProjectKey())
	children := subagentLogs{}
	for _, later := range all {
		if later.ID >= ref.ID {
			children.read(later)
		}
	}
	start, _ := ref.Started() // the summary says if the log is damaged
	row := children.describe(ref, start)
	row.Asks = AddWait(ctx, d.Dirs, ref, &row.Summary)
	return row, err
}

// AddWait asks a running session what it waits for, and puts that in its summary. It returns the prompt of the open
// question, if there is one.
func AddWait(ctx context.Context, dirs config.Dirs, ref sessionlog.Ref, summary *sessionlog.Summary) (prompt string) {
	if summary.State != sessionlog.Running {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second) // the process may be suspended
	defer cancel()
	state, _ := remote.NewClient(dirs, ref).State(ctx) // a ticket's session takes no clients
	if state.Question != nil {
		summary.Waits = sessionlog.ForAnswer
		return state.Question.Prompt
	}
	if state.Idle {
		summary.Waits = sessionlog.ForMessage
	}
	return ""
}

// listSessions returns a project's sessions, newest first. If projectKey is "", it returns those of every project.
func listSessions(dirs config.Dirs, projectKey string, limit int) ([]sessionlog.Ref, []protocol.SessionInfo, error) {
	all, err := sessionlog.Store(dirs.Sessions()).List(projectKey)
	var refs []sessionlog.Ref
	rows := []protocol.SessionInfo{}
	children := subagentLogs{}
	for _, ref := range slices.Backward(all) { // so each subagent comes before its parent
		start := children.read(ref)
		if start.Parent != "" || limit > 0 && len(rows) >= limit && !ref.Running() {
			continue
		}
		refs = append(refs, ref)
		rows = append(rows, children.describe(ref, start))
	}
	return refs, rows, err
}

// subagentLogs holds the logs of subagents, by the id of their parent.
type subagentLogs map[string][]sessionlog.Ref

// read returns the start of a log, and notes the log if it is a subagent's.
func (s subagentLogs) read(ref sessionlog.Ref) sessionlog.SessionStart {
	start, _ := ref.Started() // the summary says if the log is damaged
	if start.Parent != "" {
		s[start.Parent] = append(s[start.Parent], ref)
	}
	return start
}

func (s subagentLogs) describe(ref sessionlog.Ref, start sessionlog.SessionStart) protocol.SessionInfo {
	return protocol.SessionInfo{
		Summary:      ref.Summarize(),
		Project:      start.Project,
		TicketBranch: ref.TicketBranch(),
		Subagents:    s.takeTotals(ref.ID),
	}
}

// takeTotals sums the agents below a session. It forgets them, so that forged logs cannot lead it in a circle.
func (s subagentLogs) takeTotals(id string) (sum sessionlog.Totals) {
	children := s[id]
	delete(s, id)
	for _, child := range children {
		sum.Merge(child.Summarize().Totals)
		sum.Merge(s.takeTotals(child.ID))
	}
	return sum
}

// Projects implements protocol.Directory.
func (d *Directory) Projects() ([]string, error) {
	all, err := sessionlog.Store(d.Dirs.Sessions()).List("")
	roots := []string{}
	seen := map[string]bool{}
	for _, ref := range slices.Backward(all) {
		if seen[ref.ProjectKey()] {
			continue
		}
		start, damaged := ref.Started()
		seen[ref.ProjectKey()] = damaged == nil
		if info, err := os.Stat(start.Project); err == nil && info.IsDir() && !slices.Contains(roots, start.Project) {
			roots = append(roots, start.Project)
		}
	}
	return roots, err
}
