package sessionlog

import (
	"os"
	"path/filepath"
	"strings"
)

// A ticket has a log of its own for what Chalk does between sessions. It is chained and sealed as a session's is.
// One machine writes it, so a ticket that moves between machines has a log on each.

// ticketMark ends the id of a ticket's log, which keeps it out of the lists of sessions.
const ticketMark = ".ticket"

// NewTicketLog names a new log for a ticket of a project.
func (s Store) NewTicketLog(project string) Ref {
	id := s.New(project).ID + ticketMark
	return Ref{id, filepath.Join(string(s), project, id+Ext)}
}

// TicketLogs returns the logs of a project's tickets. If the key is "", it returns those of every project.
func (s Store) TicketLogs(project string) (refs []Ref) {
	folders, _ := os.ReadDir(string(s)) // with none, there are no logs
	for _, folder := range folders {
		if project != "" && folder.Name() != project {
			continue
		}
		dir := filepath.Join(string(s), folder.Name())
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ticketMark+Ext) {
				refs = append(refs, RefAt(filepath.Join(dir, entry.Name())))
			}
		}
	}
	return refs
}

// IsTicketLog reports whether the name is that of a ticket's own log.
func (r Ref) IsTicketLog() bool { return strings.HasSuffix(r.ID, ticketMark) }

// TicketStart is event 0 of a ticket's log.
type TicketStart struct {
	Format int `json:"format"`
	// Log is the log's own id, which is its file's name without the extension.
	Log     string `json:"log"`
	Ticket  string `json:"ticket"`
	Project string `json:"project"`
}

// TicketRun begins the events of one command.
type TicketRun struct {
	OrgBundles []InstructionFile `json:"org_bundles,omitempty"`
}

// TicketSession is a session that ran for the ticket. Head is the SHA-256 of its log's last line, if it ended.
type TicketSession struct {
	Session string `json:"session"`
	Kind    string `json:"kind"`
	Head    string `json:"head,omitempty"`
}

// TicketRubric is one run of the rubric on a commit.
type TicketRubric struct {
	Commit   string     `json:"commit"`
	Command  string     `json:"command"`
	Passed   bool       `json:"passed"`
	ExitCode int        `json:"exit_code"`
	TimedOut bool       `json:"timed_out,omitempty"`
	Counts   TestCounts `json:"counts"`
}

// TicketDetention is work that was parked for a person.
type TicketDetention struct {
	Reason string `json:"reason"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// TicketNote is a person's note at office hours. Commit has their fix.
type TicketNote struct {
	Note   string `json:"note"`
	Author string `json:"author,omitempty"`
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// TicketPush is logged before a push, which may yet fail.
type TicketPush struct {
	Remote string `json:"remote"`
	// URL has no user name or password.
	URL    string `json:"url,omitempty"`
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
	Forced bool   `json:"forced,omitempty"`
	// Commits are the ticket's own that the push carries. For a fleet's ref, each is listed only once.
	Commits []TicketCommit `json:"commits,omitempty"`
}

// TicketCommit is a commit, with the sessions that its Chock-Session trailers name.
type TicketCommit struct {
	Commit   string   `json:"commit"`
	Sessions []string `json:"sessions,omitempty"`
}

// TicketPushed is the outcome of the TicketPush before it.
type TicketPushed struct {
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
	Failed bool   `json:"failed,omitempty"`
}

// TicketRequest is a pull request that was opened or updated.
type TicketRequest struct {
	URL    string `json:"url"`
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Commit string `json:"commit"`
	Opened bool   `json:"opened,omitempty"`
}

// TicketEnd ends the events of one command, and is sealed.
type TicketEnd struct {
	Phase string `json:"phase"`
}

func (TicketStart) Event() string     { return "ticket.start" }
func (TicketRun) Event() string       { return "ticket.run" }
func (TicketSession) Event() string   { return "ticket.session" }
func (TicketRubric) Event() string    { return "ticket.rubric" }
func (TicketDetention) Event() string { return "ticket.detention" }
func (TicketNote) Event() string      { return "ticket.note" }
func (TicketPush) Event() string      { return "ticket.push" }
func (TicketPushed) Event() string    { return "ticket.pushed" }
func (TicketRequest) Event() string   { return "ticket.request" }
func (TicketEnd) Event() string       { return "ticket.end" }

func init() {
	register[TicketStart]()
	register[TicketRun]()
	register[TicketSession]()
	register[TicketRubric]()
	register[TicketDetention]()
	register[TicketNote]()
	register[TicketPush]()
	register[TicketPushed]()
	register[TicketRequest]()
	register[TicketEnd]()
}
