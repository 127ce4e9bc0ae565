package console

import (
	"fmt"

	"chock/internal/sessionlog"
)

// narrateTicket describes the events of a ticket's own log.
func narrateTicket(body sessionlog.Body) (heading, more string) {
	switch b := body.(type) {
	case sessionlog.TicketStart:
		return fmt.Sprintf("ticket %s, in %s", b.Ticket, b.Project), ""
	case sessionlog.TicketSession:
		if b.Head != "" {
			return fmt.Sprintf("session %s (%s) ended", b.Session, b.Kind), ""
		}
		return fmt.Sprintf("session %s (%s) started", b.Session, b.Kind), ""
	case sessionlog.TicketRubric:
		if b.Passed {
			return "the rubric passed on " + b.Commit, ""
		}
		return fmt.Sprintf("the rubric failed on %s (exit %d)", b.Commit, b.ExitCode), ""
	case sessionlog.TicketDetention:
		return "detention, on " + b.Branch, b.Reason
	case sessionlog.TicketNote:
		return "a person's note", b.Note
	case sessionlog.TicketPush:
		return fmt.Sprintf("pushing %s to %s on %s", b.Commit, b.Ref, b.Remote), ""
	case sessionlog.TicketPushed:
		if b.Failed {
			return "the push failed", ""
		}
		return "the push went through", ""
	case sessionlog.TicketRequest:
		return "the pull request is at " + b.URL, ""
	case sessionlog.TicketEnd:
		return "the command ended, in the state " + b.Phase, ""
	}
	return "", ""
}
