package sessionlog

import (
	"bufio"
	"cmp"
	"path"
	"strings"

	"chock/internal/base/text"
)

// TicketBranch names the branch of the ticket whose checkout this is, or returns "" for a session's own workspace.
// A session's folder is named by its id, and a ticket's two are NAME-agent and NAME-clean.
// The path is the only mark that every log of format 1 has.
func (w WorkspaceOpen) TicketBranch() string {
	folder := path.Base(path.Dir(w.Path))
	for _, role := range []string{"-agent", "-clean"} {
		if name, found := strings.CutSuffix(folder, role); found {
			return cmp.Or(w.Branch, name)
		}
	}
	return ""
}

// TicketBranch names the branch of the ticket for which Chalk ran the session, or returns "".
// It reads only the start of the log. A log that cannot be read gives "", and whoever opens it reports the damage.
func (r Ref) TicketBranch() string {
	f, _, err := text.Open(r.Path)
	if err != nil {
		return ""
	}
	defer f.Close()
	lines := bufio.NewReader(f)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return ""
		}
		e, err := Decode(line[:len(line)-1])
		if err != nil {
			return ""
		}
		switch b := e.Body.(type) {
		case WorkspaceOpen:
			return b.TicketBranch()
		case UserMessage: // a ticket's checkout is logged before its task
			return ""
		}
	}
}
